"""Tells the configured endpoints about a run."""

from workflow_memory.app.workspace import Workspace
from workflow_memory.core.records import Run


def notify(workspace: Workspace, run: Run, *, recorded: bool) -> None:
    """Called after every outermost run, if any URL is configured."""
