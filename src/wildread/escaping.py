"""Keep a file's name, or text read from an image, plain text wherever it is shown."""

import html
import re

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
"""Controls, line breaks, direction overrides, the bytes of a name that aren't UTF-8, and what XML forbids."""


def printable(text: str) -> str:
    """Spell out anything that a terminal would obey, or that would break a line."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def markup(text: str) -> str:
    """For HTML or XML, as content or as a quoted attribute."""
    return html.escape(printable(text))


def encodable(name: str) -> str:
    """Spell out only the bytes of a file's name that aren't UTF-8."""
    return name.encode(errors="backslashreplace").decode()
