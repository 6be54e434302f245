"""Recall around a run: the hints it starts with, what an agent is told, and what its ending teaches."""

from workflow_memory.app.workspace import Workspace
from workflow_memory.core.records import Hint, Run
from workflow_memory.definitions.model import Definition
from workflow_memory.store.folders import RunFolder


def recall(workspace: Workspace, run: Run, definition: Definition, folder: RunFolder | None) -> list[Hint]:
    """The hints for a run that is about to start."""
    return []


def agent_prompt(run: Run, text: str) -> str:
    """What a `prompt` step hands to its agent. It may be called from any thread."""
    return text


def conclude(workspace: Workspace, run: Run) -> list[str]:
    """After the run is stored: note how it ended, and return the short form of `why` if it failed."""
    return []
