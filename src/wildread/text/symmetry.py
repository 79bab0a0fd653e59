"""Some text is other text when upside down, and then no image can say which way is up."""

_SYMMETRIC = frozenset("0125689HIMNOSWXZbdlmnopqsuwxz")
"""Characters that, turned, are or resemble characters again."""


def shows_its_way_up(text: str) -> bool:
    telling = any(character.isalnum() and character not in _SYMMETRIC for character in text)
    return (len(text) > 1 and telling) or (len(text) > 3 and text.isalpha())
