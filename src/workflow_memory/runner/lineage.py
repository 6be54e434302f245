"""What identifies a step's processes, also after the first of them has gone."""

from msgspec import Struct

MARK_VARIABLE = "WORKFLOW_PROCESS_MARK"


class Lineage(Struct):
    pid: int
    session: int  # the step's own, or ours where it shares our terminal
    mark: str  # inherited through the environment: it tells an orphan of this step from a stranger in the session
    running: bool = True  # until it is reaped, `pid` cannot have been given to another process
