"""All the SQL of long-term memory. Whoever writes holds the transaction."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import msgspec

from workflow_memory.core.records import Anomaly, Run, Severity, TaskKey
from workflow_memory.core.times import from_ms
from workflow_memory.memory.series import Glance, Memory, Series
from workflow_memory.store import runs
from workflow_memory.store.database import Store

Period = Literal["day", "week"]
PRESENT = 0  # the slot of a series' memory as it is now
ACK = "ack"  # the kind of decision whose subject is an anomaly's id
DAY_MS = 86_400_000

_SERIES = "task = ? AND project = ? AND scope = ? AND variant = ?"
_SCOPE = "iif(pool <> '', 'pool:' || pool, 'host:' || host_id)"
_RUNS_OF_SERIES = f"task = ? AND project = ? AND {_SCOPE} = ? AND variant = ?"
_LISTED = "IN (SELECT value FROM json_each(?))"
_ACKNOWLEDGED = f"EXISTS (SELECT 1 FROM decisions WHERE kind = '{ACK}' AND subject = a.id)"
# A missed run is over once the task has run again on that host or, unless one host's silence was measured, in its pool.
_RESOLVED = """(a.resolved OR a.kind = 'missed_run' AND EXISTS (
    SELECT 1 FROM runs later WHERE later.task = r.task AND later.project = r.project
    AND later.started_at > r.started_at AND NOT later.side_branch
    AND (later.host_id = r.host_id OR a.metric IS NULL AND later.pool = r.pool)))"""
_ANOMALY_FIELDS = ("id", "task", "step", "kind", "severity", "message", "metric", "value", "baseline", "z")
_CITED = """run_id IN (SELECT json_extract(body, '$.run_id') FROM decisions
    WHERE kind = 'note' AND json_extract(body, '$.run_id') IS NOT NULL)"""


# Baselines


def load(store: Store, series: Series) -> Memory:
    row = store.db.execute(
        f"SELECT memory FROM memory_baselines WHERE {_SERIES} AND slot = {PRESENT}", series
    ).fetchone()
    return msgspec.msgpack.decode(row[0], type=Memory) if row else Memory()


def frozen(memory: Memory) -> tuple[int, int, bytes]:
    return memory.last_at, memory.last_seq, msgspec.msgpack.encode(memory)


def save(store: Store, series: Series, slots: dict[int, tuple[int, int, bytes]]) -> None:
    statement = """INSERT INTO memory_baselines (task, project, scope, variant, slot, last_at, last_seq, memory)
        VALUES (?,?,?,?,?,?,?,?) ON CONFLICT DO UPDATE
        SET last_at = excluded.last_at, last_seq = excluded.last_seq, memory = excluded.memory"""
    store.db.executemany(statement, [(*series, slot, *row) for slot, row in slots.items()])


def judged_until(store: Store, series: Series) -> int | None:
    query = f"SELECT last_at FROM memory_baselines WHERE {_SERIES} AND slot = {PRESENT}"
    return next((last_at for (last_at,) in store.db.execute(query, series).fetchall()), None)


def checkpoint_before(store: Store, series: Series, started_at: int) -> Memory:
    query = f"SELECT memory FROM memory_baselines WHERE {_SERIES} AND last_at <= ? ORDER BY last_at DESC, last_seq DESC"
    row = store.db.execute(f"{query} LIMIT 1", (*series, started_at)).fetchone()
    return msgspec.msgpack.decode(row[0], type=Memory) if row else Memory()


def drop_memories(store: Store, series: Series, after: int = -(2**62)) -> None:
    store.db.execute(f"DELETE FROM memory_baselines WHERE {_SERIES} AND last_at > ?", (*series, after))


def memories(store: Store, key: TaskKey | None) -> dict[Series, Memory]:
    return {series: msgspec.msgpack.decode(data, type=Memory) for series, data in _present(store, key)}


def glances(store: Store, key: TaskKey | None) -> list[tuple[TaskKey, Glance]]:
    decode = msgspec.msgpack.Decoder(Glance).decode
    return [(series.key, decode(data)) for series, data in _present(store, key)]


def _present(store: Store, key: TaskKey | None) -> list[tuple[Series, bytes]]:
    condition, values = runs.of_task(key)
    query = f"""SELECT task, project, scope, variant, memory FROM memory_baselines WHERE {condition}
        AND slot = {PRESENT} ORDER BY task, project, scope, variant"""
    return [(Series(*row[:4]), row[4]) for row in store.db.execute(query, values).fetchall()]


# The runs that are judged


def widen_cache(store: Store) -> None:
    """With SQLite's 2 MB, a large import writes the same index pages again and again."""
    store.db.execute("PRAGMA cache_size = -64000")


def waiting(store: Store, series: Series, memory: Memory, limit: int, at_hand: Mapping[str, Run]) -> dict[int, Run]:
    """The series' next runs after those that the memory holds, by `seq`. Those at hand are not read again."""
    query = f"SELECT seq, run_id FROM runs WHERE {_RUNS_OF_SERIES} AND (started_at, seq) > (?, ?)"
    values = (*series, memory.last_at, memory.last_seq, limit)
    rows = store.db.execute(f"{query} ORDER BY started_at, seq LIMIT ?", values).fetchall()
    others = [seq for seq, run_id in rows if run_id not in at_hand]
    read = runs.numbered(store, f"WHERE seq {_LISTED}", _json(others)) if others else {}
    return {seq: at_hand.get(run_id) or read[seq] for seq, run_id in rows}


def numbered_run(store: Store, run_id: str) -> dict[int, Run]:
    return runs.numbered(store, "WHERE run_id = ?", run_id)


def count_runs(store: Store, series: Series, at_most: int) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 FROM runs WHERE {_RUNS_OF_SERIES} LIMIT ?)"
    return int(store.db.execute(query, (*series, at_most)).fetchone()[0])


def series_with_runs(store: Store, key: TaskKey) -> list[Series]:
    condition, values = runs.of_task(key)
    query = f"SELECT DISTINCT task, project, {_SCOPE}, variant FROM runs WHERE {condition}"
    return [Series(*row) for row in store.db.execute(query, values).fetchall()]


def ids_by_start(store: Store, key: TaskKey, starts: Sequence[int]) -> dict[int, str]:
    condition, values = runs.of_task(key)
    query = f"SELECT started_at, run_id FROM runs WHERE {condition} AND started_at {_LISTED}"
    return dict(store.db.execute(query, (*values, _json(starts))).fetchall())


def clear(store: Store, key: TaskKey) -> None:
    """Remove what can be rebuilt for a task. A missed run cannot: only the clock saw it."""
    condition, values = runs.of_task(key)
    for statement in (
        f"DELETE FROM memory_baselines WHERE {condition}",
        f"DELETE FROM memory_metrics WHERE run_seq IN (SELECT seq FROM runs WHERE {condition})",
        f"DELETE FROM memory_anomalies WHERE {condition} AND kind <> 'missed_run'",
        f"DELETE FROM memory_trends WHERE period IN ('day', 'week') AND {condition}",
    ):
        store.db.execute(statement, values)
    _tally(store, condition, values, 1)


def remembered_tasks(store: Store) -> list[TaskKey]:
    rows = store.db.execute("SELECT DISTINCT project, task FROM memory_baselines").fetchall()
    return [TaskKey(project or None, task) for project, task in rows]


# Measurements and rollups


def add_measurements(store: Store, rows: Iterable[tuple[int, str, str, float]]) -> None:
    store.db.executemany("INSERT OR REPLACE INTO memory_metrics (run_seq, step, metric, value) VALUES (?,?,?,?)", rows)


def measurements(store: Store, key: TaskKey, step: str, metric: str, since: int) -> list[tuple[int, float]]:
    condition, values = runs.of_task(key)
    query = f"""SELECT started_at, value FROM runs JOIN memory_metrics ON run_seq = seq
        WHERE {condition} AND started_at >= ? AND step = ? AND metric = ?"""
    return store.db.execute(query, (*values, since, step, metric)).fetchall()


def measured(store: Store, key: TaskKey, last_runs: int) -> list[tuple[str, str]]:
    """Each step and metric that a task's last runs have a value for."""
    condition, values = runs.of_task(key)
    query = f"""SELECT DISTINCT step, metric FROM memory_metrics WHERE run_seq IN
        (SELECT seq FROM runs WHERE {condition} ORDER BY started_at DESC LIMIT ?) ORDER BY step, metric"""
    return store.db.execute(query, (*values, last_runs)).fetchall()


def tally(store: Store, run_ids: Sequence[str], sign: int = 1) -> None:
    """Count stored runs into the rollups, or with a sign of -1 out of them."""
    _tally(store, f"run_id {_LISTED}", (_json(run_ids),), sign)


def _tally(store: Store, condition: str, values: Sequence[object], sign: int) -> None:
    day = f"started_at / {DAY_MS}"
    for period, first_day in (("day", day), ("week", f"{day} - ({day} + 3) % 7")):  # 1970 began on a Thursday
        statement = f"""INSERT INTO memory_trends (period, task, project, first_day, count, failures)
            SELECT '{period}', task, project, {first_day}, {sign} * count(*),
                {sign} * sum(status IN ('failed', 'timedout'))
            FROM runs WHERE {condition} GROUP BY 2, 3, 4
            ON CONFLICT DO UPDATE SET count = count + excluded.count, failures = failures + excluded.failures"""
        store.db.execute(statement, values)


def drop_empty_rollups(store: Store, key: TaskKey) -> None:
    condition, values = runs.of_task(key)
    store.db.execute(
        f"DELETE FROM memory_trends WHERE period IN ('day', 'week') AND {condition} AND count <= 0", values
    )


def rollups(store: Store, key: TaskKey, period: Period, first_day: int) -> list[tuple[int, int, int]]:
    """The first day, runs and failures of each period that has runs."""
    condition, values = runs.of_task(key)
    query = f"SELECT first_day, count, failures FROM memory_trends WHERE period = ? AND {condition} AND first_day >= ?"
    return store.db.execute(f"{query} ORDER BY first_day", (period, *values, first_day)).fetchall()


def run_counts(store: Store, key: TaskKey | None) -> dict[TaskKey, int]:
    condition, values = runs.of_task(key)
    query = f"SELECT task, project, sum(count) FROM memory_trends WHERE period = 'week' AND {condition} GROUP BY 1, 2"
    return {
        TaskKey(project or None, task): count for task, project, count in store.db.execute(query, values).fetchall()
    }


# Anomalies


def add_anomalies(store: Store, anomalies: Iterable[Anomaly]) -> int:
    """Store those that are new and whose run is stored, and return how many they were."""
    statement = f"""INSERT OR IGNORE INTO memory_anomalies
        (run_seq, project, started_at, resolved, details, {",".join(_ANOMALY_FIELDS)})
        SELECT seq, project, started_at, ?, ?, {runs.marks(_ANOMALY_FIELDS)} FROM runs WHERE run_id = ?"""
    rows = [
        (a.resolved, _json(a.details), *(getattr(a, name) for name in _ANOMALY_FIELDS), a.run_id) for a in anomalies
    ]
    return store.db.executemany(statement, rows).rowcount if rows else 0


def reword(store: Store, anomaly: Anomaly) -> None:
    store.db.execute("UPDATE memory_anomalies SET message = ? WHERE id = ?", (anomaly.message, anomaly.id))


def drop_anomalies(store: Store, seqs: Sequence[int]) -> None:
    store.db.execute(f"DELETE FROM memory_anomalies WHERE run_seq {_LISTED} AND kind <> 'missed_run'", (_json(seqs),))


def set_resolved(store: Store, ids: Sequence[str], resolved: bool) -> None:
    if ids:
        store.db.execute(f"UPDATE memory_anomalies SET resolved = ? WHERE id {_LISTED}", (resolved, _json(ids)))


def anomalies(
    store: Store, key: TaskKey | None, severities: Sequence[Severity], *, acknowledged: bool, limit: int
) -> list[Anomaly]:
    """Newest first. With `acknowledged`, those are included."""
    condition, values = _of_task(key)
    condition += f" AND a.severity {_LISTED}" + ("" if acknowledged else f" AND NOT {_ACKNOWLEDGED}")
    return _anomalies(store, condition, *values, _json(severities), limit=limit)


def open_anomalies(store: Store, key: TaskKey | None = None) -> list[Anomaly]:
    condition, values = _of_task(key)
    return _anomalies(store, f"{condition} AND NOT a.resolved AND NOT {_RESOLVED} AND NOT {_ACKNOWLEDGED}", *values)


def anomalies_of_runs(store: Store, run_ids: Sequence[str]) -> list[Anomaly]:
    return _anomalies(store, f"a.run_seq IN (SELECT seq FROM runs WHERE run_id {_LISTED})", _json(run_ids))


def count_anomalies(store: Store, run_ids: Sequence[str]) -> int:
    query = f"SELECT count(*) FROM memory_anomalies WHERE run_seq IN (SELECT seq FROM runs WHERE run_id {_LISTED})"
    return int(store.db.execute(query, (_json(run_ids),)).fetchone()[0])


def anomalies_with_id(store: Store, part: str, key: TaskKey | None) -> list[Anomaly]:
    """Up to two of those whose id contains `part`, which is enough to tell whether it is unique."""
    condition, values = _of_task(key)
    return _anomalies(store, f"{condition} AND instr(a.id, ?)", *values, part, limit=2)


def _of_task(key: TaskKey | None) -> tuple[str, tuple[str, ...]]:
    return ("a.task = ? AND a.project = ?", (key.task, key.project or "")) if key else ("TRUE", ())


def _anomalies(store: Store, condition: str, *values: object, limit: int = 0) -> list[Anomaly]:
    query = f"""SELECT a.project, r.run_id, a.started_at, a.details, {_ACKNOWLEDGED}, {_RESOLVED},
        {",".join(f"a.{name}" for name in _ANOMALY_FIELDS)}
        FROM memory_anomalies a CROSS JOIN runs r ON r.seq = a.run_seq
        WHERE {condition} ORDER BY a.started_at DESC, a.task, a.step, a.id LIMIT ?"""
    return [_anomaly(row) for row in store.db.execute(query, (*values, limit or -1)).fetchall()]


def _anomaly(row: Sequence[Any]) -> Anomaly:
    project, run_id, started_at, details, acknowledged, resolved, *plain = row
    return Anomaly(
        project=project or None,
        run_id=run_id,
        started_at=from_ms(started_at),
        details=msgspec.json.decode(details),
        acknowledged=bool(acknowledged),
        resolved=bool(resolved),
        **dict(zip(_ANOMALY_FIELDS, plain, strict=True)),
    )


# Rotation. A run that a note cites is never offered.


def expired(store: Store, cutoff: int) -> list[Run]:
    """A page of the old runs that have not been looked at yet."""
    clause = f"INDEXED BY runs_untrimmed WHERE NOT trimmed AND started_at < ? AND NOT {_CITED}"
    return runs.select(store, f"{clause} ORDER BY started_at LIMIT {runs.PAGE}", cutoff)


def displaced(store: Store, key: TaskKey, cutoff: int, keep: int) -> list[Run]:
    """A page of a task's old runs that are not among its last `keep`."""
    condition, values = runs.of_task(key)
    query = f"SELECT started_at, seq FROM runs WHERE {condition} ORDER BY started_at DESC, seq DESC LIMIT 1 OFFSET ?"
    if not (newest := store.db.execute(query, (*values, keep)).fetchone()):
        return []
    clause = f"WHERE {condition} AND (started_at, seq) <= (?, ?) AND NOT {_CITED} ORDER BY started_at LIMIT {runs.PAGE}"
    return runs.select(store, clause, *values, *min(newest, (cutoff, 0)))


def latest_task_with_old_runs(store: Store, cutoff: int) -> TaskKey | None:
    """The task of the run that arrived last, if that run may have displaced one."""
    query = """SELECT project, task FROM runs last WHERE seq = (SELECT max(seq) FROM runs)
        AND EXISTS (SELECT 1 FROM runs WHERE task = last.task AND project = last.project AND started_at < ?)"""
    row = store.db.execute(query, (cutoff,)).fetchone()
    return TaskKey(row[0] or None, row[1]) if row else None


def count_displaced(store: Store, key: TaskKey, cutoff: int, keep: int) -> int:
    condition, values = runs.of_task(key)
    query = f"SELECT count(*), total(started_at < ?) FROM runs WHERE {condition}"
    count, old = store.db.execute(query, (cutoff, *values)).fetchone()
    return max(0, int(min(old, count - keep)))


def trim(store: Store, run_ids: Sequence[str]) -> None:
    """Remove the runs' output, and every quotation of it."""
    seqs = f"(SELECT seq FROM runs WHERE run_id {_LISTED})"
    for statement in (
        f"UPDATE steps SET output_tail = '', log = NULL WHERE run_seq IN {seqs}",
        f"UPDATE memory_anomalies SET details = '[]' WHERE run_seq IN {seqs}",
        f"UPDATE runs SET output = '', hints = '[]', has_folder = 0, trimmed = 1 WHERE seq IN {seqs}",
    ):
        store.db.execute(statement, (_json(run_ids),))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
