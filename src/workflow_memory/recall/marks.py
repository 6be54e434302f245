"""Forms of a text that show when two are the same, or say the same thing."""

import re
import zlib

# What differs between two tellings of one event: temporary names, ids, times, counts and dates.
_VOLATILE = (
    r"(?P<code>\b(?:http(?:/[\d.]+)?|status|code|error|errno|port)[ :=]+\d{1,5}\b(?![.:-]\d))"  # but 404 is not 500
    r"|\btmp[./][\w.-]+|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-f]{0,12}\d)[0-9a-f]{7,}\b"
    r"|(?<![a-z\d])\d\w*(?:[.,:]\d\w*)*"
    r"|\b(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|am|pm)\b"
)
_NAME_PART = "[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]{2,}"
_LONGEST_NAME = 60  # a longer one is encoded data


def shape(text: str) -> str:
    """The text without what changes from run to run."""
    return " ".join(re.sub(_VOLATILE, lambda found: found["code"] or "#", text.lower()).split())


def name_parts(text: str) -> list[str]:
    """The words inside names such as `FileNotFoundError`, which people quote as "file not found"."""
    names = (word for word in re.findall("[A-Za-z0-9]+", text) if not (word.isupper() or word[1:] == word[1:].lower()))
    return [part for name in names if len(name) <= _LONGEST_NAME for part in re.findall(_NAME_PART, name)]


def mark(*parts: str | None) -> str:
    """Sixty-four bits that follow from the parts. Every run needs some, and hashlib is slow to load."""
    data = "\0".join(part or "" for part in parts).encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"
