"""Judges runs by the ones before them."""

from collections.abc import Sequence

from workflow_memory.app.workspace import Workspace
from workflow_memory.core.records import Anomaly, Run, TaskKey
from workflow_memory.definitions.model import Definition


def usual_durations(workspace: Workspace, run: Run, definition: Definition) -> dict[str, float]:
    """The median duration, by step id, of each step that has a baseline."""
    return {}


def analyse(workspace: Workspace, run: Run) -> list[Anomaly]:
    """Judge a run that has just been inserted, inside the same transaction."""
    return []


def attach_anomalies(workspace: Workspace, runs: Sequence[Run]) -> None:
    """Fill in each run's `anomalies`."""


def recompute(workspace: Workspace, key: TaskKey | None = None) -> None:
    """Rebuild everything that is derived from the runs of one task, or of all."""
