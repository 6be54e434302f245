"""Finds out whether `history.db` is sound, and gets what it can out of one that is not."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from workflow_memory.core.files import locked
from workflow_memory.core.records import Run
from workflow_memory.store import decisions, runs
from workflow_memory.store.database import Store
from workflow_memory.store.journal import Decision

_MOST_ROWS = 50_000_000  # in case the damage hit the count of rows itself
_UNREADABLE = (sqlite3.Error, msgspec.DecodeError, ValueError, TypeError, OverflowError)
_PASSING = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
)


def damage(store: Store) -> str | None:
    """What is wrong with the file's content. A lock, a full disk or a lack of rights is no damage, and is raised."""
    try:
        verdict: str = store.db.execute("PRAGMA integrity_check(1)").fetchone()[0]
        runs.latest(store, None, 1)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _PASSING:
            raise
        return str(error)
    return None if verdict == "ok" else verdict.rpartition("\n")[2]


def set_aside(store: Store) -> Path:
    """Rename the database, so that the next use starts a new one. Nothing is deleted."""
    store.close()
    aside = store.path.with_name(f"history.db.corrupt-{time.strftime('%Y%m%d-%H%M%S')}")
    while aside.exists():
        aside = aside.with_name(f"{aside.name}-again")
    with locked(store.root / "history.lock"):
        with suppress(FileNotFoundError):  # SQLite would play it back into the new file
            Path(f"{store.path}-journal").rename(f"{aside}-journal")
        store.path.rename(aside)
    return aside


class Wreck:
    """A damaged database, read a row at a time, so that a bad page costs only the rows on it."""

    def __init__(self, root: Path, path: Path) -> None:
        self.complete = True  # until something turns out to be unreadable
        self._store = Store(root)
        self._store.db = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
        with suppress(sqlite3.Error):
            self._store.db.execute("PRAGMA writable_schema = ON")  # or SQLite refuses a file that was cut short

    def runs(self) -> Iterator[Run]:
        for seq in self._numbers("runs"):
            with self._trying():
                yield from runs.select(self._store, "WHERE seq = ?", seq)

    def decisions(self) -> Iterator[Decision]:
        for seq in self._numbers("decisions"):
            with self._trying():
                yield from decisions.select(self._store, "seq = ?", seq)

    def copy_table(self, table: str, store: Store) -> int:
        """Add a table's readable rows to the same table of a sound database."""
        rows = []
        for number in self._numbers(table):
            with self._trying():
                rows += self._store.db.execute(f"SELECT * FROM {table} WHERE rowid = ?", (number,)).fetchall()
        with store.transaction() as db:
            return sum(db.execute(f"INSERT OR IGNORE INTO {table} VALUES ({runs.marks(r)})", r).rowcount for r in rows)

    def close(self) -> None:
        self._store.close()

    def _numbers(self, table: str) -> range:
        """Every row number that there may be. The end of a table is lost first, so its counter is asked first."""
        for query in (f"SELECT seq FROM sqlite_sequence WHERE name = '{table}'", f"SELECT max(rowid) FROM {table}"):
            with self._trying():
                if last := self._store.db.execute(query).fetchone():
                    return range(1, min(last[0] or 0, _MOST_ROWS) + 1)
        return range(0)

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE:
            self.complete = False
