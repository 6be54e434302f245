"""Keeps the history index in step with the stored runs."""

from collections.abc import Sequence

from workflow_memory.app.workspace import Workspace


def index_new_runs(workspace: Workspace) -> None:
    """Index the runs that have arrived since the last time: after a run, an import or a sync."""


def unindex(workspace: Workspace, run_ids: Sequence[str]) -> None:
    """Forget runs that were purged, or whose output was rotated away."""
