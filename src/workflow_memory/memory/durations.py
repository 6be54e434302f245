"""Judges a duration by the ones before it: a spike, a success that was too fast, or a lasting shift."""

from math import exp, log

from workflow_memory.core.times import format_duration
from workflow_memory.memory.bands import WARNING_Z, is_repeat, severity_of
from workflow_memory.memory.robust import MAD_PER_SIGMA, mad, median, textbook_spread
from workflow_memory.memory.series import DURATION, MIN_HISTORY, Finding, Track
from workflow_memory.memory.shifts import follow_level

# Guarded, a duration is worth a warning only above all of these.
MIN_RATIO = 1.4  # to the median: less is rarely worth anyone's time, however steady the job
MIN_EXCESS_MS = 100  # scheduling alone moves a short command this much
MIN_EXCESS_COARSE_MS = 2000  # where the data is in whole seconds, one second is rounding
LOG_SIGMAS = 2.5  # durations have a long right tail, which a log scale evens out
FEW_RUNS_WIDENING = 6  # a spread taken from n runs is widened by 1 + 6/n
ABOVE_SLOWEST = 1.15  # what has happened twice lately, such as a cache miss, is usual
ONE_OUTLIER_FROM = 15  # with this many runs, the very slowest is taken for an outlier

TOO_FAST_OF_MEDIAN, TOO_FAST_OF_MINIMUM, TOO_FAST_BY_MS = 1 / 3, 1 / 2, 2000


def judge_duration(track: Track, ms: float, started_at: int, *, guarded: bool) -> Finding | None:
    """Judge a duration, and add it to the track."""
    finding = None
    if len(track.values) < MIN_HISTORY:
        track.add(ms)
    elif guarded:
        finding = _guarded(track, ms, started_at)
    else:
        usual = median(track.values)
        spread = textbook_spread(track.values, usual) or 1  # all alike: one millisecond is the resolution
        finding = _spike(ms, usual, spread) or _too_fast(ms, usual, min(track.values))
        track.add(ms)
    track.whole_seconds = 0 if ms % 1000 else track.whole_seconds + 1
    return finding


def _guarded(track: Track, ms: float, started_at: int) -> Finding | None:
    ordered = sorted(track.values)
    count, usual = len(ordered), median(ordered)
    least_excess = MIN_EXCESS_COARSE_MS if track.whole_seconds >= count else MIN_EXCESS_MS
    log_usual = log(usual + 1)  # a duration may be zero
    log_sigma = median([abs(log(value + 1) - log_usual) for value in ordered]) / MAD_PER_SIGMA
    log_sigma *= 1 + FEW_RUNS_WIDENING / count
    if ms > usual:
        warning_above = max(
            usual * MIN_RATIO,
            usual + least_excess,
            usual * exp(LOG_SIGMAS * log_sigma),
            ordered[-2 if count >= ONE_OUTLIER_FROM else -1] * ABOVE_SLOWEST,
        )
        finding = _spike(ms, usual, (warning_above - usual) / WARNING_Z)
        if finding:  # the guards only ever widen the textbook's spread, which is seldom worth computing
            finding = _spike(ms, usual, max((warning_above - usual) / WARNING_Z, mad(ordered, usual) / MAD_PER_SIGMA))
        if finding:
            finding.is_repeat = is_repeat(track, finding.severity, ms)
    else:
        finding = _too_fast(ms, usual, ordered[0])
    track.add(ms)
    return follow_level(track, started_at, usual, log_sigma, least_excess) or finding


def _spike(ms: float, usual: float, spread: float) -> Finding | None:
    z = (ms - usual) / spread
    if not (severity := severity_of(z)):
        return None
    message = f"{format_duration(ms)} (baseline {format_duration(usual)} +/-{format_duration(spread)}, z={z:.1f})"
    return Finding(
        kind="duration_spike", severity=severity, message=message, metric=DURATION, value=ms, baseline=usual, z=z
    )


def _too_fast(ms: float, usual: float, fastest: float) -> Finding | None:
    if not (ms < usual * TOO_FAST_OF_MEDIAN and ms < fastest * TOO_FAST_OF_MINIMUM and usual - ms >= TOO_FAST_BY_MS):
        return None
    message = f"succeeded in only {format_duration(ms)} (baseline {format_duration(usual)}); did it do its work?"
    return Finding(kind="too_fast", severity="warning", message=message, metric=DURATION, value=ms, baseline=usual)
