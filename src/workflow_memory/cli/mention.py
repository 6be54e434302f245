"""The one line, after any command on a terminal, that mentions a new suggestion."""

from argparse import Namespace

from workflow_memory.app.workspace import Workspace


def mention_new_suggestion(workspace: Workspace, command: str, args: Namespace) -> None:
    """Called after every command whose stderr is a terminal."""
