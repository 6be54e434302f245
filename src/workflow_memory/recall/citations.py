"""What a note rests on, and whether that is still as it was."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from workflow_memory.core.records import Run
from workflow_memory.core.times import to_ms

Freshness = Literal["fresh", "stale", "unknown"]
MAX_BYTES = 64 * 1024 * 1024  # a cited file is hashed at the start of every run


class Citation(Struct):
    """`path` is relative to the run's folder or the project's root, so that it holds on another machine too.

    A personal task has no project, so its files are `host` paths. A run without a folder is cited by its `record`.
    """

    place: Literal["run", "project", "host", "record"]
    path: str
    sha256: str


def hash_file(path: Path) -> str | None:
    """None unless it is a regular file of a size that can be cited."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return None


def hash_record(run: Run) -> str:
    facts = (run.run_id, run.task, run.status, to_ms(run.started_at), run.duration_ms)
    return hashlib.sha256("\0".join(map(str, facts)).encode()).hexdigest()


def check_file(citation: Citation, root: Path | None) -> Freshness:
    """A note may come from another machine, so its path is followed only inside `root`."""
    if root is None or not citation.path.isprintable() or not os.path.isdir(root):
        return "unknown"
    path = Path(os.path.realpath(root / citation.path))
    if not path.is_relative_to(os.path.realpath(root)):
        return "unknown"
    if found := hash_file(path):
        return "fresh" if found == citation.sha256 else "stale"
    return "unknown" if citation.place == "run" or os.path.exists(path) else "stale"


def worst(findings: Iterable[Freshness]) -> Freshness:
    found = set(findings)
    return "stale" if "stale" in found else "fresh" if found == {"fresh"} else "unknown"
