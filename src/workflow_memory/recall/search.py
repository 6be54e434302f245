"""Finds the best documents for some terms, at a cost that hardly grows with the index."""

from collections.abc import Iterator, Sequence

from workflow_memory.recall.index import Index, Match

MAX_TERMS = 24  # the rarest: they carry the meaning, and the common ones carry the cost
MAX_COMMON_TERMS = 4  # BM25 reads all of a term's entries once, however few documents it scores
MAX_SCORED = 4000  # documents for one expression
_SAMPLE = 200  # entries read to judge how common a term is


def find_matches(index: Index, terms: Sequence[str], scopes: Sequence[str], limit: int) -> list[Match]:
    """Best first, one for each thing said. No `scopes` means everywhere, and a limit of 0 means all."""
    spread = {term: count for term in terms if (count := index.spread(term, _SAMPLE))}
    rarest = sorted(spread, key=spread.__getitem__)[:MAX_TERMS]
    within = f" AND scope: {_any_of(scopes)}" if scopes else ""
    if not limit:
        return index.best(_any_of(rarest) + within, -1, -1) if rarest else []
    found: dict[str, Match] = {}
    for expression in _expressions(rarest, spread):
        for match in index.best(expression + within, MAX_SCORED, limit):
            found.setdefault(match.memory_id, match)
        if len(found) >= limit and " AND " not in expression:
            break
    return sorted(found.values(), key=lambda match: -match.score)[:limit]


def _expressions(terms: list[str], spread: dict[str, int]) -> Iterator[str]:
    """Narrowest first. Rare terms choose the documents; common ones add to the score, and choose only at need."""
    total = 0
    rare = [term for term in terms if (total := total + spread[term]) <= MAX_SCORED]
    common = terms[len(rare) :][:MAX_COMMON_TERMS]
    if rare and common:
        yield f"{_any_of(rare)} AND {_any_of(common)}"
    if rare:
        yield _any_of(rare)
    if len(common) > 1:
        yield " AND ".join(common)
    if common:
        yield _any_of(common)


def _any_of(terms: Sequence[str]) -> str:
    return f"({' OR '.join(terms)})"
