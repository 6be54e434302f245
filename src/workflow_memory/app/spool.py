"""Takes in what the prompt hooks have spooled."""

from workflow_memory.app.workspace import Workspace


def take_in_spool(workspace: Workspace) -> None:
    """Store the spooled commands, redacted, and clear the spool."""
