"""A typed command, and a habit made of such commands."""

from datetime import datetime

from msgspec import Struct

HOOK = "hook"
UNTIMED = "/untimed"  # ends the name of a session that is a whole history file, since nothing says where to split it


class ShellCommand(Struct, gc=False):
    command: str
    session: str = ""
    cwd: str | None = None  # where it started
    exit_code: int | None = None
    started_at: datetime | None = None
    duration_ms: int | None = None
    expanded: str | None = None  # with its aliases spelled out, if it had any
    shell: str | None = None
    origin: str = HOOK  # or the format that it was imported from


class Variable(Struct):
    name: str
    examples: list[str]  # the latest first
    default: str | None = None
    is_code: bool = False  # it has stood for a glob, `~`, `$NAME` or several words, which only a shell can expand


class Suggestion(Struct, kw_only=True):
    id: str
    label: str
    steps: list[str]  # command templates
    variables: list[str]
    count: int
    sessions: int
    project_root: str | None
    keystrokes_saved: int
    last_run_at: datetime | None
    lapsed: bool  # the user seems to have given it up
    details: list[Variable]
    start_dir: str | None  # where the first step was typed, if that was always one place
    wanders: bool  # the user changed directory between the steps, and not always alike
    shell: str | None
    loops: bool
    outline: list[str]  # of its real steps, in digests that hold none of their text
