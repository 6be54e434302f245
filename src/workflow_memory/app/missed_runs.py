"""Finds the tasks that should have run by now: by their `overdue` limit, or else by their rhythm."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from statistics import median
from typing import NamedTuple

from workflow_memory.alerts import queries, rhythm
from workflow_memory.alerts.queries import Owner
from workflow_memory.alerts.watches import Watch, watches
from workflow_memory.app.anomalies import anomaly_id
from workflow_memory.app.history import pending_runs
from workflow_memory.app.listing import defined_tasks, key_of
from workflow_memory.app.sync import last_synced
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.records import Anomaly, Run
from workflow_memory.core.times import format_duration, format_instant, from_ms, now, to_ms

FRESH_SYNC = timedelta(minutes=5)  # after this, other hosts may have run without our knowing
MEMBER_METRIC = "host_silence_ms"  # marks one silent host of a pool, which its neighbours' runs do not resolve


class _Lateness(NamedTuple):
    expected_ms: float
    reason: str


def find_missed_runs(workspace: Workspace) -> list[tuple[Run, Anomaly]]:
    """Each with the last run before the silence."""
    lookout = _Lookout(workspace)
    return [missed for watch in watches(queries.attendance(workspace.store)) for missed in lookout.inspect(watch)]


def _others_known_until(workspace: Workspace) -> datetime | None:
    """Other hosts are judged as of this moment, or not at all if nothing has been heard of them in full."""
    synced_at = last_synced(workspace)
    if synced_at is None:
        return None if workspace.config.sync.url else now()  # without a server, a shared home is all there is
    return now() if now() - synced_at < FRESH_SYNC else synced_at


class _Lookout:
    def __init__(self, workspace: Workspace) -> None:
        self._store = workspace.store
        self._others_known_until = _others_known_until(workspace)
        self._limits = {key_of(task): task.overdue_ms for task in defined_tasks(workspace) if not task.error}
        self._running = pending_runs(workspace)

    def inspect(self, watch: Watch) -> Iterator[tuple[Run, Anomaly]]:
        """A pool that fell silent is one event, so its members are judged only up to its last run."""
        whole = self._missed(watch.owner, now())
        yield from [whole] if whole else []
        for host in watch.members:
            member = self._missed(Owner(host.key, host.host_id), whole[0].started_at if whole else now())
            # A host that was not there for even one period was a throwaway.
            if member and host.last_ms - host.first_ms >= (member[1].baseline or 0):
                yield member

    def _missed(self, owner: Owner, moment: datetime) -> tuple[Run, Anomaly] | None:
        if (stored := queries.last_run(self._store, owner)) is None:
            return None
        last = max([stored, *(run for run in self._running if owner.owns(run))], key=lambda run: run.started_at)
        if not (is_ours := last.host_id == self._store.host_id):
            moment = min(moment, self._others_known_until or last.started_at)
        if limit_ms := self._limit(last, is_ours=is_ours):
            late = _past_limit(last, limit_ms, moment)
        else:
            late = self._off_rhythm(owner, last, moment) if last is stored else None
        return (stored, _anomaly(owner, stored, late, moment)) if late else None

    def _limit(self, last: Run, *, is_ours: bool) -> int | None:
        """The file as it is now has the last word, unless the run came from `exec` or from another host's own file."""
        if last.key not in self._limits or not (is_ours or last.project):
            return last.overdue_ms
        return self._limits[last.key] or (last.overdue_ms if last.origin == "exec" or not is_ours else None)

    def _off_rhythm(self, owner: Owner, last: Run, moment: datetime) -> _Lateness | None:
        starts, durations = zip(*queries.timings(self._store, owner, limit=rhythm.RECENT_RUNS), strict=True)
        period = rhythm.beat(starts, median(durations))
        if period is None or moment.timestamp() < starts[-1] + period:
            return None
        history = queries.timings(self._store, owner, since_ms=to_ms(last.started_at) - rhythm.LOOK_BACK * 1000)
        due = rhythm.due([start for start, _ in history], period)
        if moment.timestamp() <= due.missed_at + median(durations):  # another host's run is heard of when it ends
            return None
        expected_at = format_instant(from_ms(round(due.expected_at * 1000)))
        return _Lateness(period * 1000, f"by its rhythm, the next run was due at {expected_at}")


def _anomaly(owner: Owner, last: Run, late: _Lateness, moment: datetime) -> Anomaly:
    metric = MEMBER_METRIC if last.pool and owner.host_id else None
    place = f" in pool {owner.pool}" if owner.pool else ""
    host = f" on {last.host}" if last.host else ""
    return Anomaly(
        id=anomaly_id(last.run_id, None, "missed_run", metric),
        task=last.task,
        project=last.project,
        run_id=last.run_id,
        started_at=last.started_at,
        kind="missed_run",
        severity="warning",
        message=f"overdue{place}: last ran{host} at {format_instant(last.started_at)}; {late.reason}",
        metric=metric,
        value=to_ms(moment) - to_ms(last.started_at),
        baseline=late.expected_ms,
    )


def _past_limit(last: Run, limit_ms: int, moment: datetime) -> _Lateness | None:
    """The limit counts from the end of the last run, or from the start of one that is still going and may hang."""
    hanging = last.status == "running"
    if to_ms(moment) <= to_ms(last.started_at) + (0 if hanging else last.duration_ms) + limit_ms:
        return None
    reason = f"its limit is {format_duration(limit_ms)}"
    return _Lateness(limit_ms, reason + ("; a later run has not ended" if hanging else ""))
