"""What a run would do, found out without executing anything."""

from collections.abc import Callable

from msgspec import Struct

from workflow_memory.core.records import StepKind
from workflow_memory.core.redaction import redact
from workflow_memory.core.times import format_duration
from workflow_memory.definitions.model import Definition, Step, Template
from workflow_memory.definitions.rendering import preview
from workflow_memory.runner.execution import in_order


class StepPreview(Struct):
    id: str
    kind: StepKind
    command: str
    needs: list[str]
    cleanup: bool
    notes: list[str]


def preview_steps(definition: Definition, values: dict[str, str], secrets: list[str]) -> list[StepPreview]:
    """The steps in the order in which they would run, with the values that are known filled in."""

    def shown(template: Template) -> str:
        return redact(preview(template, values), secrets).strip()

    return [
        StepPreview(step.id, step.kind, shown(step.body), step.needs, step.cleanup, _notes(step, shown))
        for step in (*in_order(definition.steps), *in_order(definition.cleanup))
    ]


def _notes(step: Step, shown: Callable[[Template], str]) -> list[str]:
    items = step.for_each if isinstance(step.for_each, list) else filter(None, [step.for_each])
    notes = {
        "needs": ", ".join(dict.fromkeys(step.needs)),
        "in": step.workdir and shown(step.workdir),
        "run if": step.run_if and shown(step.run_if),
        "skip if": step.skip_if and shown(step.skip_if),
        "for each of": ", ".join(map(shown, items)),
        "for each line of": step.for_each_cmd and shown(step.for_each_cmd),
        "timeout": step.timeout and format_duration(step.timeout * 1000),
        "retries": step.retry,
        "captures": ", ".join(step.outputs),
        "choices": ", ".join(step.choices),
    }
    flags = {"interactive": step.interactive, "may fail": step.continue_on_error, "cleanup": step.cleanup}
    return [f"{label}: {value}" for label, value in notes.items() if value] + [flag for flag in flags if flags[flag]]
