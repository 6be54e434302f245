"""A short mark of a step's output, which changes when the output does."""

from fnv_hash_fast import fnv1a_32


def fingerprint(text: str) -> str:
    return f"{fnv1a_32(text.encode()):08x}"
