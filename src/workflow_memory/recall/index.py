"""The history index: an SQLite FTS5 file of its own, derived from the runs. All of its SQL is here."""

import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from workflow_memory.core.records import Run, TaskKey
from workflow_memory.core.times import to_ms
from workflow_memory.recall.documents import Document
from workflow_memory.recall.marks import mark, name_parts

VERSION = 1
_TOKENIZER = "tokenize = 'porter unicode61 remove_diacritics 2'"
_SCHEMA = (
    "CREATE TABLE progress (seq INTEGER NOT NULL, run_id TEXT NOT NULL)",
    "INSERT INTO progress VALUES (0, '')",
    "CREATE TABLE documents (id INTEGER PRIMARY KEY, identity TEXT NOT NULL UNIQUE, memory_id TEXT NOT NULL)",
    "CREATE TABLE runs (run_id TEXT PRIMARY KEY, document INTEGER NOT NULL, started_at INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE INDEX runs_by_document ON runs (document, started_at)",
    f"CREATE VIRTUAL TABLE words USING fts5(goal, body, parts, about, scope, {_TOKENIZER})",
    f"PRAGMA user_version = {VERSION}",
)
_SCORE = "-bm25(words, 3, 1, 0.5, 0.5, 0)"  # by column: a goal is a person's own summary, so it counts most


class Progress(NamedTuple):
    """The last run that was looked at. Its id shows whether `seq` still counts in the same database."""

    seq: int
    run_id: str


class Match(NamedTuple):
    document: int
    memory_id: str
    score: float


class Index:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path)

    def version(self) -> int:
        """0 for a file that is still empty."""
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def begin(self) -> None:
        self._db.execute("PRAGMA synchronous = OFF")  # what a power cut damages is rebuilt
        self._db.execute("PRAGMA secure_delete = ON")
        self._db.execute("BEGIN IMMEDIATE")
        if not self.version():
            for statement in _SCHEMA:
                self._db.execute(statement)

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def progress(self) -> Progress:
        return Progress(*self._db.execute("SELECT seq, run_id FROM progress").fetchone())

    def advance(self, progress: Progress) -> None:
        self._db.execute("UPDATE progress SET seq = ?, run_id = ?", progress)

    def add(self, run: Run, document: Document) -> None:
        """Runs with the same text share one document."""
        goal, body, about, identity, memory_id = document
        db = self._db
        added = db.execute("INSERT OR IGNORE INTO documents (identity, memory_id) VALUES (?, ?)", (identity, memory_id))
        if added.rowcount:
            parts, scope = " ".join(name_parts(f"{goal} {body}")), f"{project_scope(run.project)} {task_scope(run.key)}"
            row = (added.lastrowid, goal, body, parts, about, scope)
            db.execute("INSERT INTO words (rowid, goal, body, parts, about, scope) VALUES (?, ?, ?, ?, ?, ?)", row)
        statement = "INSERT OR IGNORE INTO runs SELECT ?, id, ? FROM documents WHERE identity = ?"
        db.execute(statement, (run.run_id, to_ms(run.started_at), identity))

    def remove(self, run_ids: Iterable[str]) -> bool:
        """Returns whether any text went with them."""
        db, removed = self._db, False
        for run_id in run_ids:
            document = db.execute("SELECT document FROM runs WHERE run_id = ?", (run_id,)).fetchone()
            db.execute("DELETE FROM runs WHERE run_id = ?", (run_id,))
            if document and not db.execute("SELECT 1 FROM runs WHERE document = ?", document).fetchone():
                db.execute("DELETE FROM documents WHERE id = ?", document)
                db.execute("DELETE FROM words WHERE rowid = ?", document)
                removed = True
        return removed

    def scrub(self) -> None:
        """FTS5 only marks words as deleted, until their segments are merged."""
        self._db.execute("INSERT INTO words (words) VALUES ('optimize')")

    def check(self) -> None:
        if (finding := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(finding)

    def size(self) -> tuple[int, int]:
        """How many runs, and how many different texts."""
        runs, documents = self._db.execute("SELECT count(*), count(DISTINCT document) FROM runs").fetchone()
        return runs, documents

    def spread(self, expression: str, sample: int) -> int:
        """How many documents match. Past `sample` it is estimated, from how soon the newest ones came."""
        newest = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?"
        query = f"SELECT count(*), min(rowid), (SELECT max(id) FROM documents) FROM ({newest})"
        count, oldest, last = self._db.execute(query, (expression, sample)).fetchone()
        return int(count if count < sample else count * last // (last - oldest + 1))

    def best(self, expression: str, among_newest: int, limit: int) -> list[Match]:
        """The best document of each kind that says the same thing, and the newest among equals. -1 is no limit."""
        scored = f"SELECT rowid AS id, {_SCORE} AS score FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?"
        query = f"""
            SELECT id, memory_id, max(score + id * 1e-15) AS best FROM ({scored}) JOIN documents USING (id)
            GROUP BY memory_id ORDER BY best DESC LIMIT ?"""
        return [Match(*row) for row in self._db.execute(query, (expression, among_newest, limit)).fetchall()]

    def count_matched(self, document: int, expressions: Sequence[str]) -> int:
        """How many of the expressions its goal or its body matches."""
        query = "SELECT 1 FROM words WHERE words MATCH '{goal body parts}: ' || ? AND rowid = ?"
        return sum(bool(self._db.execute(query, (each, document)).fetchall()) for each in expressions)

    def read(self, document: int) -> tuple[str, Document]:
        """Its newest run's id, and its text."""
        query = """
            SELECT (SELECT run_id FROM runs WHERE document = id ORDER BY started_at DESC LIMIT 1),
                goal, body, about, identity, memory_id
            FROM documents JOIN words ON words.rowid = id WHERE id = ?"""
        if not (row := self._db.execute(query, (document,)).fetchone()):
            raise sqlite3.DatabaseError(f"document {document} is missing")
        return row[0], Document(*row[1:])


def project_scope(project: str | None) -> str:
    """A made-up word that every document of the project holds, so that FTS5 itself skips the others."""
    return f"p{mark(project)}0"  # the last digit keeps the stemmer off it


def task_scope(key: TaskKey) -> str:
    return f"t{mark(*key)}0"


def count_matches(texts: Sequence[str], expressions: Sequence[str]) -> list[int]:
    """How many of the expressions each text matches, with the index's own stemming. Notes are not in the index."""
    counts = [0] * len(texts)
    if not (texts and expressions):
        return counts
    # Without FTS5 nothing matches, and notes keep their filed order.
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, {_TOKENIZER})")
        db.executemany(
            "INSERT INTO texts (rowid, text) VALUES (?, ?)",
            enumerate(" ".join([text, *name_parts(text)]) for text in texts),
        )
        for expression in expressions:
            for (place,) in db.execute("SELECT rowid FROM texts WHERE texts MATCH ?", (expression,)):
                counts[place] += 1
    return counts


def has_full_text_search() -> bool:
    return count_matches(["word"], ["word"]) == [1]
