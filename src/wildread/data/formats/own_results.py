"""The JSONL that `wildread read` writes for photos, once a user has corrected it."""

from collections import Counter
from difflib import SequenceMatcher
from typing import Any

from wildread.errors import LabelError

_UNREAD = "\ufffd"


def is_scene(record: dict[str, Any]) -> bool:
    parts = [record.get("words"), record.get("lines")]
    return all(isinstance(part, list) and all(isinstance(each, dict) for each in part) for part in parts)


def corrected_words(scene: dict[str, Any]) -> list[dict[str, Any]]:
    """A row has its text three times, in `words`, `lines` and `text`. A correction to any one of them counts."""
    words, lines = scene["words"], scene["lines"]
    in_words, in_lines = (_tokens(" ".join(str(each.get("text")) for each in part)) for part in (words, lines))
    versions = [in_words, in_lines, _tokens(str(scene["text"])) if "text" in scene else in_lines]
    try:
        as_read = _tokens(" ".join("".join(char["text"] for char in line["chars"]) for line in lines))
    except KeyError, TypeError:
        [(as_read, _)] = Counter(versions).most_common(1)
    corrections = set(versions) - {as_read}
    if len(corrections) > 1 and in_words == as_read:
        raise LabelError("its text and its lines were corrected in different ways; make the correction in its words")
    if corrections and in_words == as_read:
        words = _with_texts(words, corrections.pop())
    unread = [{"polygon": polygon, "ignore": True} for polygon in scene.get("unread") or []]
    return [word | {"ignore": True} if _UNREAD in str(word.get("text")) else word for word in words] + unread


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(token for token in text.split() if token != _UNREAD)


def _with_texts(words: list[dict[str, Any]], tokens: tuple[str, ...]) -> list[dict[str, Any]]:
    kept = [word for word in words if word.get("text") == _UNREAD]
    words = [word for word in words if word.get("text") != _UNREAD]
    matcher = SequenceMatcher(None, [str(word.get("text")) for word in words], tokens, autojunk=False)
    corrected = []
    for _, start, end, first, last in matcher.get_opcodes():
        old, new = words[start:end], tokens[first:last]
        if len(old) == 1 and new:
            new = (" ".join(new),)
        if new and len(new) != len(old):
            raise LabelError(f"{' '.join(new)!r} in its corrected text has no outline of its own; put it in its words")
        corrected += [word | {"text": text} for word, text in zip(old, new, strict=False)]
    return corrected + kept
