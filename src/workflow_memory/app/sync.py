"""Shared history."""

from workflow_memory.app.workspace import Workspace
from workflow_memory.core.records import Run


def pull_before(workspace: Workspace, run: Run) -> None:
    """Fetch the recent history of the task that is about to run."""


def push_after(workspace: Workspace, run: Run) -> None:
    """Send what has not been sent."""
