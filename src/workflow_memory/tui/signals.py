"""Signals end the app as they end `workflow run`: the task is stopped and recorded first."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from workflow_memory.runner.stopping import by_signal

if TYPE_CHECKING:
    from workflow_memory.tui.app import WorkflowApp

_KEYS = (signal.SIGINT, signal.SIGQUIT)  # they belong to whatever the terminal is lent to
_CLOSING_SECONDS = 3.0


@contextmanager
def closing_on_signals(app: "WorkflowApp") -> Iterator[None]:
    def handle(number: int, _frame: object) -> None:
        if number in _KEYS and app.terminal_is_lent:
            return
        reason = by_signal(number)
        if app.live and not (
            number == signal.SIGHUP and app.live.stop.reason
        ):  # the kernel and the shell send one each
            app.live.stop.request(reason)
        app.close_soon(reason.exit_code)
        threading.Thread(target=_leave_anyway, args=(app, reason.exit_code), daemon=True).start()

    numbers = (*_KEYS, signal.SIGTERM, signal.SIGHUP)
    earlier = {n: signal.signal(n, handle) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _leave_anyway(app: "WorkflowApp", status: int) -> None:
    """Textual may wait for ever to write to a terminal that has gone."""
    if app.live:
        app.live.abandon()
        app.live.ended.wait()
    time.sleep(_CLOSING_SECONDS)
    os._exit(status)
