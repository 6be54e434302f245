"""Ranks workflows by their likeness to an intent, and says whether the best is close enough to choose."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from workflow_memory.definitions.catalog import Summary
from workflow_memory.planner.index import VIEW_WEIGHTS, Index, products
from workflow_memory.planner.terms import corrected, rejoined, term_of, words_of

BM25_SHARE = 0.4  # whole words tell near neighbours apart; grams forgive typos and compounds
# Scores are raw, never scaled to the best one, so this holds when nothing fits. Lower, and more than one in ten of the
# intents that have no answer would get one.
CLOSE = 0.6
# An intent that opens with a whole name, as "lint the code" does, uses it as its verb, and gains this much of the gap.
NAME_BONUS = 0.25
TIE = 0.01  # a smaller lead comes from the lengths of the files, and not from the intent


class Candidate(NamedTuple):
    workflow: Summary
    score: float  # from 0 to 1


def rank(intent: str, workflows: Sequence[Summary], index: Index, limit: int) -> list[Candidate]:
    """Best first. `index` is that of `workflows`."""
    words = [corrected(word, index.terms) for word in rejoined(words_of(intent), index.terms)]
    views = len(VIEW_WEIGHTS)
    cosines = products(index.gram_vector(words), index.grams, views * index.size)
    bm25 = products(index.term_vector(words), index.terms, index.size)

    scores = [
        (1 - BM25_SHARE) * max(cosines[views * place : views * (place + 1)]) + BM25_SHARE * min(bm25[place], 1)
        for place in range(index.size)
    ]
    terms = list(map(term_of, words))
    for length in range(1, len(terms) + 1):
        for place in index.names.get(" ".join(terms[:length]), ()):
            scores[place] = 1 if workflows[place].task == intent else scores[place] + NAME_BONUS * (1 - scores[place])
    best = heapq.nlargest(limit, range(index.size), key=scores.__getitem__)
    return [Candidate(workflows[place], round(scores[place], 3)) for place in best]


def close_ones(ranked: Sequence[Candidate]) -> list[Summary]:
    return [workflow for workflow, score in ranked if score >= CLOSE]


def choose(ranked: Sequence[Candidate]) -> Summary | None:
    """The best, if it is close and no workflow with other steps is as good."""
    if not close_ones(ranked):
        return None
    best, *others = ranked
    tied = any(best.score - score < TIE and workflow.steps != best.workflow.steps for workflow, score in others)
    return None if tied else best.workflow
