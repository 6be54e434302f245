"""The state of the history index, and remaking it."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from workflow_memory.app.indexing import PATIENT_SECONDS, index_new_runs, index_path
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.text import counted
from workflow_memory.recall import index_file, queries
from workflow_memory.recall.index import IndexDamaged, NoFullTextSearch, has_full_text_search

State = Literal["fresh", "stale", "missing", "damaged", "unavailable"]
_MEND = "the next search mends that, or `workflow history rebuild` does now"


class IndexStatus(Struct, kw_only=True):
    fresh: bool = False
    state: State
    message: str
    path: str
    runs: int = 0
    documents: int = 0  # runs with the same text share one
    waiting: int = 0  # runs that are stored but not indexed yet


def index_status(workspace: Workspace) -> IndexStatus:
    """It only looks."""
    store, path = workspace.store, index_path(workspace)
    if not has_full_text_search():
        return IndexStatus(state="unavailable", message=str(NoFullTextSearch()), path=str(path))
    if not path.exists():
        if waiting := queries.count_arrivals_with_text(store, 0):
            return IndexStatus(state="missing", message=f"there is no index; {_MEND}", path=str(path), waiting=waiting)
        return IndexStatus(fresh=True, state="fresh", message="there is nothing to index yet", path=str(path))
    try:
        with index_file.reading(path.parent, PATIENT_SECONDS) as index:
            index.check()
            progress, (runs, documents) = index.progress(), index.size()
    except IndexDamaged as damage:
        return IndexStatus(state="damaged", message=f"{damage}; {_MEND}", path=str(path))
    if not queries.arrived_as(store, *progress):
        return IndexStatus(state="stale", message=f"it was made from an earlier database; {_MEND}", path=str(path))
    waiting = queries.count_arrivals_with_text(store, progress.seq)
    return IndexStatus(
        fresh=not waiting,
        state="stale" if waiting else "fresh",
        message=f"{counted(runs, 'run')} indexed" + (f", {waiting:,} waiting; {_MEND}" if waiting else ""),
        path=str(path),
        runs=runs,
        documents=documents,
        waiting=waiting,
    )


def rebuild_index(workspace: Workspace, advance: Callable[[int], None] = lambda _: None) -> IndexStatus:
    if not has_full_text_search():
        raise NoFullTextSearch
    index_file.discard(workspace.store.folder("index"), PATIENT_SECONDS)
    index_new_runs(workspace, advance)
    return index_status(workspace)
