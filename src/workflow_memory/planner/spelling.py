"""Spells a command out with its values, quoted as the shell will receive them. For reading and judging only."""

import re
import shlex
from collections.abc import Mapping

from workflow_memory.definitions.model import Slot, Template


def spell(template: Template, values: Mapping[str, str], *, unknown: str | None = None) -> str:
    """A placeholder whose value is not known yet becomes `unknown`, or keeps its braces."""
    return "".join(part if isinstance(part, str) else _spelled(part, values, unknown) for part in template.parts)


def _spelled(slot: Slot, values: Mapping[str, str], unknown: str | None) -> str:
    value = values.get(slot.name)
    if not value and slot.default is not None and "." not in slot.name:
        value = slot.default
    if value is None:
        return unknown or f"{{{{{slot.name}}}}}"
    if slot.quote:
        value = shlex.quote(value)
    if slot.raw:
        return value
    if slot.quoting == "bare":
        return shlex.quote(value)
    if slot.quoting == "single":
        return value.replace("'", r"'\''")
    return re.sub(r'[\\"$`]' if slot.quoting == "double" else r"[\\']", r"\\\g<0>", value)
