"""Shared history."""

from collections.abc import Sequence

from workflow_memory.app.workspace import Workspace
from workflow_memory.core.records import Run
from workflow_memory.fleet import ledger


def pull_before(workspace: Workspace, run: Run) -> None:
    """Fetch the recent history of the task that is about to run."""


def push_after(workspace: Workspace, run: Run) -> None:
    """Send what has not been sent."""


def unsent(workspace: Workspace, runs: Sequence[Run]) -> set[str]:
    """The ids of those that still wait to be sent. With no server, none do."""
    return ledger.unsent_among(workspace.store, [run.run_id for run in runs]) if workspace.config.sync.url else set()
