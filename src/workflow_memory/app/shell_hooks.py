"""Hands out the prompt hooks."""

from contextlib import suppress
from pathlib import Path

from workflow_memory.app.spool import SPOOL, spool_folder
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.files import replace_file
from workflow_memory.shell.hooks import hook_script


def hook(workspace: Workspace, shell: str) -> bytes:
    with suppress(OSError):  # a new shell must start whatever the state of the disk
        workspace.store.folder(SPOOL).chmod(0o700)
    return hook_script(shell, spool_folder(workspace))


def save_hook(workspace: Workspace, shell: str) -> Path:
    """A file to source, which spares each new shell the start of Python."""
    path = workspace.store.folder() / f"hook.{shell}"
    replace_file(path, hook(workspace, shell))
    return path
