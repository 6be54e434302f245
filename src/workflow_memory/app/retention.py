"""Removes what has outlived `log_retention_days`."""

from workflow_memory.app.workspace import Workspace


def rotate(workspace: Workspace) -> None:
    """The last stage of every run."""
