"""Notices that a duration has moved for good, by a two-sided CUSUM on its logarithm, and moves the baseline along."""

from math import log

from workflow_memory.core.times import format_duration, from_ms
from workflow_memory.memory.bands import WORSE
from workflow_memory.memory.robust import median
from workflow_memory.memory.series import DURATION, WINDOW, Drift, Finding, Track

CLIP = 2  # sigmas that one run can add, so that no spike or two confirm a shift
SLACK = 0.5  # sigmas of each run that are put down to noise
LIMIT = 7  # with the clip and the slack, this takes five runs at least
MIN_SIGMA = 0.05  # or a very steady job would gather evidence from changes that nobody cares about
MIN_CHANGE = 1.2
SAME_SLOWDOWN_RUNS = 20  # a further shift this soon is the same creep, or the first one was measured too low
SLOW_CREEP = 1.5  # the window follows a creep that is slow enough, so its median is also held against an old one


def follow_level(track: Track, started_at: int, usual: float, log_sigma: float, least_ms: float) -> Finding | None:
    """Weigh the value that was just added. A slowdown is reported; a speed-up moves the baseline quietly."""
    step = max(-CLIP, min(CLIP, log((track.values[-1] + 1) / (usual + 1)) / max(log_sigma, MIN_SIGMA)))
    for drift, sign in ((track.up, 1), (track.down, -1)):
        if _gather(drift, sign * step, started_at) and (shift := _confirm(track, drift, sign, least_ms)):
            return _move(track, *shift)
    return _slow_creep(track, started_at, usual, least_ms) if len(track.values) == WINDOW else None


def _gather(drift: Drift, step: float, started_at: int) -> bool:
    drift.evidence += step - SLACK
    if drift.evidence <= 0:
        drift.evidence, drift.starts = 0, []
        return False
    drift.starts.append(started_at)
    del drift.starts[: -WINDOW // 2]
    return drift.evidence > LIMIT


def _confirm(track: Track, drift: Drift, sign: int, least_ms: float) -> tuple[float, float, list[int]] | None:
    """The old level, the new one, and the starts of the runs at the new one, if the change is large enough."""
    drift.evidence = LIMIT  # a change that is too small must not bank evidence for the next spike to cash in
    values = track.values
    count = _runs_since_change(values, min(len(drift.starts), len(values) - 1), sign)
    old, new = median(values[:-count]), median(values[-count:])
    low, high = (old, new)[::sign]
    lasts = count * (CLIP - SLACK) > LIMIT and sign * (values[-1] - (old + new) / 2) > 0
    return (old, new, drift.starts[-count:]) if lasts and high >= max(low * MIN_CHANGE, low + least_ms) else None


def _runs_since_change(values: list[float], count: int, sign: int) -> int:
    """Evidence may have begun to gather by chance, in runs that are still nearer the old level than the new."""
    halfway = (median(values[:-count]) + median(values[-count:][-5:])) / 2
    return max(range(1, count + 1), key=lambda n: (sum(1 if sign * (v - halfway) > 0 else -1 for v in values[-n:]), -n))


def _move(track: Track, old: float, new: float, starts: list[int]) -> Finding | None:
    """The window is rescaled rather than emptied: how much the job varies is still known."""
    count = len(starts)
    track.values[:-count] = [round(value * new / old if old else value + new, 1) for value in track.values[:-count]]
    track.up, track.down = Drift(), Drift()
    if new < old:
        track.settled, track.settled_at = new, starts[-1]
        return None
    finding = _slowdown(old, new, starts[0])
    finding.is_repeat = track.since_shift <= SAME_SLOWDOWN_RUNS and new < old * WORSE
    track.since_shift, track.settled, track.settled_at = 0, new, starts[-1]
    return finding


def _slow_creep(track: Track, started_at: int, usual: float, least_ms: float) -> Finding | None:
    crept = track.settled and usual >= max(track.settled * SLOW_CREEP, track.settled + least_ms)
    finding = _slowdown(track.settled, usual, track.settled_at) if crept else None
    if finding:
        track.since_shift = 0
    if finding or not 0 < track.settled <= usual:
        track.settled, track.settled_at = usual, started_at
    return finding


def _slowdown(old: float, new: float, since: int) -> Finding:
    change = f", +{new / old - 1:.0%}" if old else ""
    message = (
        f"has been slower since {from_ms(since):%Y-%m-%d %H:%M} UTC: "
        f"{format_duration(new)} (was {format_duration(old)}{change}); the baseline has moved"
    )
    return Finding(kind="duration_shift", severity="warning", message=message, metric=DURATION, value=new, baseline=old)
