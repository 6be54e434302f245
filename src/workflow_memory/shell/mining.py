"""Finds the sequences that a person repeats.

Every pair of neighbouring steps is a seed, which grows at both ends for as long as enough of its repeats go on alike.
The one that saves most claims its commands, and the others grow again from what is left. So a command counts once, a
sequence may have any length, and the work grows in step with the history.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from workflow_memory.shell.records import UNTIMED
from workflow_memory.shell.templates import Slot, find_slots
from workflow_memory.shell.timeline import Line, Step

MIN_REPEATS, MIN_SESSIONS = 3, 2
CALL_KEYSTROKES = 6  # what it takes to call a task, with an alias and completion
LONGER_SHARE = 0.25  # a longer sequence wins, unless it is only a rare sequel to the shorter one
_NARROWING_GAIN = 1.4  # leaving out repeats to be rid of a variable must save clearly more than it costs
_TRIES_PER_SEED = 8  # one pair starts few habits, and each try reads all its repeats again
_MAX_NARROWED_SLOTS = 12  # each is a trial over all the repeats


class Habit(NamedTuple):
    repeats: list[list[Step]]
    loops: bool


class _Run(NamedTuple):
    """Repeats of equal length, by where they start in the timeline."""

    starts: list[int]
    length: int

    @property
    def loops(self) -> bool:
        """Whether one repeat runs straight into the next."""
        return any(later - earlier == self.length for earlier, later in pairwise(self.starts))


class _Bid(NamedTuple):
    """What a seed could save when it was last looked at. Claims made since can only have lowered that."""

    cost: int  # keystrokes saved, negated for the heap
    seed: list[int]  # no two seeds are equal, so comparing stops here
    tries: int
    run: _Run | None = None


def find_habits(timeline: list[Step | None]) -> Iterator[Habit]:
    """No step is in two habits."""
    miner = _Miner(timeline)
    queue = list(miner.first_bids())
    heapq.heapify(queue)
    while queue:
        bid = heapq.heappop(queue)
        if bid.run and miner.is_unclaimed(bid.run):
            yield Habit(miner.claim(bid.run), bid.run.loops)
        if bid.tries < _TRIES_PER_SEED and (next_bid := miner.bid(bid.seed, bid.tries + 1)):
            heapq.heappush(queue, next_bid)


def sessions_of(firsts: Iterable[Step]) -> Iterator[Hashable]:
    """The different sessions of the repeats that begin with these steps. Where none is known, each counts as one."""
    seen = set()
    for step in firsts:
        if step.typed.session not in seen or step.typed.session.endswith(UNTIMED):
            seen.add(step.typed.session)
            yield step.typed.session


def keystrokes_saved(repeats: list[list[Step]], slots: list[Slot]) -> int:
    typed = sum(len(step.typed.command) + 1 for repeat in repeats for step in repeat)
    return typed - _argument_keystrokes(slots) - CALL_KEYSTROKES * len(repeats)


class _Miner:
    def __init__(self, timeline: list[Step | None]) -> None:
        self._steps = {place: step for place, step in enumerate(timeline) if step}
        numbers: dict[tuple[str, ...], int] = {}
        self._typed_before = [0, *accumulate(len(step.typed.command) + 1 if step else 0 for step in timeline)]
        self._lines = [step.line if step else Line("", [], ()) for step in timeline]
        # A number for each shape, and 0 for a break or a step that is claimed.
        self._shapes = [numbers.setdefault(step.line.shape, len(numbers) + 1) if step else 0 for step in timeline]

    def first_bids(self) -> Iterator[_Bid]:
        """Upper bounds, which are cheap. Many seeds lose their commands before they need a closer look."""
        pairs = (start for start in self._steps if self._shapes[start + 1])
        covered: dict[int, _Bid] = {}
        for seed in filter(self._is_frequent, _grouped(pairs, self._pair)):
            bid = covered.get(seed[0])
            if bid and all(covered.get(start) is bid for start in seed):  # it would only grow into the same
                yield _Bid(0, seed, 0)
            else:
                run = self._grown(_Run(seed, 2))
                bid = _Bid(-self._spared(run), seed, 0)
                covered.update((start + n, bid) for start in run.starts for n in range(run.length - 1))
                yield bid

    def bid(self, seed: list[int], tries: int) -> _Bid | None:
        """The best habit that grows from what is unclaimed of a pair's repeats, if there is one."""
        free = [start for start in seed if self._shapes[start] and self._shapes[start + 1]]
        if not self._is_frequent(free):
            return None
        worth, run = self._narrowed(self._grown(_Run(free, 2)))
        return _Bid(-worth, free, tries, run) if worth else None

    def is_unclaimed(self, run: _Run) -> bool:
        return all(all(self._shapes[start : start + run.length]) for start in run.starts)

    def claim(self, run: _Run) -> list[list[Step]]:
        for start in run.starts:
            self._shapes[start : start + run.length] = [0] * run.length
        return [[self._steps[place] for place in range(start, start + run.length)] for start in run.starts]

    def _is_frequent(self, starts: list[int]) -> bool:
        if len(starts) < MIN_REPEATS:
            return False
        return len(list(islice(sessions_of(map(self._steps.__getitem__, starts)), MIN_SESSIONS))) == MIN_SESSIONS

    def _pair(self, start: int) -> Hashable:
        """Two steps of one shape, such as `sh a` and `sh b`, are told apart by the first words that differ."""
        one, other = self._shapes[start : start + 2]
        if one != other:
            return one, other
        words = zip(self._steps[start].line.words, self._steps[start + 1].line.words, strict=True)
        return one, next((pair for pair in words if pair[0] != pair[1]), -start)

    def _grown(self, run: _Run) -> _Run:
        needed = LONGER_SHARE * len(run.starts)
        while True:
            longer = max(self._extended(run, 0), self._extended(run, -1), key=lambda run: len(run.starts))
            if len(longer.starts) < max(needed, MIN_REPEATS):
                return run
            run = longer

    def _extended(self, run: _Run, shift: int) -> _Run:
        """With the commonest step that follows, or for a shift of -1 the commonest that comes before."""
        beside = shift or run.length
        restart = self._shapes[run.starts[0] + beside % run.length]  # going on with this would begin a loop again
        barred = (0, restart if run.loops else 0)
        going_on = (start for start in run.starts if self._shapes[start + beside] not in barred)
        fitting = _grouped(going_on, lambda start: self._shapes[start + beside])
        return _Run([start + shift for start in self._commonest(fitting)], run.length + 1)

    def _commonest(self, groups: Iterable[list[int]]) -> list[int]:
        return next(filter(self._is_frequent, sorted(groups, key=len, reverse=True)), [])

    def _narrowed(self, run: _Run) -> tuple[int, _Run]:
        """Without the odd repeats that would turn a constant into a variable, or one variable into two."""
        worth, slots = self._appraise(run)
        while self._spared(run) > (needed := worth * _NARROWING_GAIN):
            options = [each for each in self._subsets(run, slots) if each != run and self._spared(each) > needed]
            appraised = ((*self._appraise(option), option) for option in options)
            best = max(appraised, key=lambda appraisal: appraisal[0], default=None)
            if not best or best[0] <= needed:
                break
            worth, slots, run = best
        return worth, run

    def _subsets(self, run: _Run, slots: list[Slot]) -> Iterator[_Run]:
        """The repeats with a variable's commonest value, and those in which the same variables agree."""
        columns = [slot.values for slot in slots if not slot.follows][:_MAX_NARROWED_SLOTS]
        groupings: list[Sequence[Hashable]] = [*columns]
        if len(columns) > 1:
            stems = ([value.rpartition("/")[2].partition(".")[0] for value in column] for column in columns)
            groupings.append([tuple(map(row.index, row)) for row in zip(*stems, strict=True)])
        for keys in groupings:
            key_of = dict(zip(run.starts, keys, strict=True))
            yield _Run(self._commonest(_grouped(run.starts, key_of.__getitem__)), run.length)

    def _appraise(self, run: _Run) -> tuple[int, list[Slot]]:
        """The keystrokes saved, at least 1; or 0 if there are no two different steps."""
        repeats = [self._lines[start : start + run.length] for start in run.starts]
        slots = find_slots(repeats)
        varying = {(slot.step, slot.place) for slot in slots}
        different = {
            (line.shape, *(word for place, word in enumerate(line.words) if (step, place) not in varying))
            for step, line in enumerate(repeats[0])
        }
        return max(1, self._spared(run) - _argument_keystrokes(slots)) if len(different) > 1 else 0, slots

    def _spared(self, run: _Run) -> int:
        typed = sum([self._typed_before[start + run.length] - self._typed_before[start] for start in run.starts])
        return typed - CALL_KEYSTROKES * len(run.starts)


def _argument_keystrokes(slots: list[Slot]) -> int:
    return sum(sum(map(len, slot.values)) + len(slot.values) for slot in slots if not slot.follows)


def _grouped(starts: Iterable[int], key: Callable[[int], Hashable]) -> Iterable[list[int]]:
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for start in starts:
        groups[key(start)].append(start)
    return groups.values()
