"""Typographic marks as the models write them."""

_PLAIN = {"'": "‘’‚‛′ʼ", '"': "“”„‟″", "-": "‐‑‒–—―−", "...": "…"}
_TABLE = str.maketrans({mark: plain for plain, marks in _PLAIN.items() for mark in marks})


def plain_punctuation(text: str) -> str:
    """Quotation marks, apostrophes, dashes and ellipses in ASCII. Guillemets stay."""
    return text.translate(_TABLE)
