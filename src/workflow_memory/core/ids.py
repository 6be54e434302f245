"""Identifiers that can be made on any host without asking a server."""

import os
from datetime import datetime

from workflow_memory.core.times import to_ms


def new_run_id(started_at: datetime, entropy: bytes | None = None) -> str:
    """A version 7 UUID, which sorts by time. Ten bytes of `entropy` make it repeatable."""
    raw = bytearray(max(0, to_ms(started_at)).to_bytes(6) + (entropy or os.urandom(10))[:10])
    raw[6] = 0x70 | raw[6] & 0x0F
    raw[8] = 0x80 | raw[8] & 0x3F
    text = raw.hex()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"


def short_id(run_id: str) -> str:
    """What listings show: the end of an id, since its start is only the time."""
    return run_id if len(run_id) <= 12 else run_id[-8:]


def digest(*parts: object, length: int = 12) -> str:
    """An id that follows from its parts, and so comes out the same after a rebuild and on every host."""
    import hashlib  # loads OpenSSL, which an ordinary run has no other use for

    text = "\0".join(map(str, parts))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:length]
