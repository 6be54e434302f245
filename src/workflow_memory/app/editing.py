"""Starts the user's editor."""

import os
import subprocess
import sys
from pathlib import Path

from workflow_memory.core.errors import InvalidInput, WorkflowError


def open_editor(path: Path) -> None:
    """`$VISUAL` or `$EDITOR` is a shell command, as it is for git. The path is never parsed."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor and not sys.stdin.isatty():
        raise InvalidInput(f"there is no terminal and no $EDITOR to edit {path} with")
    stdout = None if sys.stdout.isatty() else 2  # stdout may be waiting for JSON
    done = subprocess.run(["/bin/sh", "-c", f'{editor or "vi"} "$1"', "editor", path], stdout=stdout, check=False)
    if done.returncode:
        raise WorkflowError(f"the editor ({editor or 'vi'}) exited with status {done.returncode}; the file is {path}")
