"""Whether a prompt hook is at work."""

from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from workflow_memory.app.spool import spool_folder, waiting_files
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.times import from_ms, now
from workflow_memory.shell import sql
from workflow_memory.shell.hooks import SHELLS, hook_script

_RECORDING_DAYS = 7  # a hook that has been silent for longer is probably no longer loaded


class HookStatus(Struct):
    recording: bool
    last_recorded_at: datetime | None
    spool: str
    spool_private: bool
    outdated_files: list[str]  # saved hooks that differ from this release's


def hook_status(workspace: Workspace) -> HookStatus:
    """It counts what is still in the spool, and takes nothing in."""
    spool = spool_folder(workspace)
    stored = sql.last_recorded(workspace.store)
    times = [stored.started_at] if stored and stored.started_at else []
    for name in waiting_files(workspace):
        with suppress(FileNotFoundError):
            times.append(from_ms(int((spool / name).stat().st_mtime * 1000)))
    last = max(times, default=None)
    saved = {shell: workspace.places.state / f"hook.{shell}" for shell in SHELLS}
    return HookStatus(
        recording=last is not None and (now() - last).days < _RECORDING_DAYS,
        last_recorded_at=last,
        spool=str(spool),
        spool_private=not (spool.exists() and spool.stat().st_mode & 0o077),
        outdated_files=[
            str(path)
            for shell, path in saved.items()
            if path.exists() and path.read_bytes() != hook_script(shell, spool)
        ],
    )
