"""What the user has typed in a shell."""

from datetime import datetime
from functools import cache
from pathlib import Path

from workflow_memory.app.workspace import Workspace
from workflow_memory.core.text import encodable
from workflow_memory.shell import sql
from workflow_memory.shell.looking import LookAround
from workflow_memory.shell.records import ShellCommand
from workflow_memory.shell.words import split

MAX_BETWEEN = 1000  # of a longer stretch, the end says most about what came next


def recent_commands(workspace: Workspace, limit: int, under: Path | None = None) -> list[ShellCommand]:
    """Newest first: those typed anywhere, or at or below `under`. A limit of 0 means all."""
    return sql.newest(workspace.store, limit, encodable(str(under)) if under else None)


def commands_between(workspace: Workspace, root: Path, start: datetime, end: datetime) -> list[ShellCommand]:
    """Those typed at or below `root`, oldest first."""
    return sql.between(workspace.store, encodable(str(root)), start, end, MAX_BETWEEN)


def is_look_around(workspace: Workspace, command: str) -> bool:
    return _look_around(*workspace.config.shell.look_around).covers(split(command))


@cache
def _look_around(*configured: str) -> LookAround:
    return LookAround(configured)
