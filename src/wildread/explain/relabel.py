"""Fit an explanation to a text that was read already.

A result also weighs its line, the word prior and any constraint, so it can differ from what the network's head reads.
"""

from dataclasses import replace

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from wildread.explain.explainer import Explanation, Pass

_LOOKALIKES = str.maketrans("01i|582", "olllsbz")


def relabelled(explanation: Explanation, text: str) -> Explanation:
    """Each map takes the character of `text` that it stands for. Maps of anything else are left out, with a note."""
    if not explanation.passes:
        return explanation
    parts = [text if len(explanation.passes) == 1 else _part_of(text, each.text) for each in explanation.passes]
    pairs = list(zip(explanation.passes, parts, strict=True))
    passes = [fitted for each, part in pairs if (fitted := _fitted(each, part))]
    notes = [explanation.note]
    if any(each.text.lower() != part.lower() for each, part in pairs):
        own = " ".join(each.text for each in explanation.passes)
        outcome = "only the maps that fit this word are shown" if passes else "its maps would not explain this word"
        notes.append(f'the network\'s head alone reads "{own}" here, so {outcome}')
    return replace(explanation, passes=passes, note="; ".join(filter(None, notes)) or None)


def _shapes(text: str) -> list[str]:
    return [character.lower().translate(_LOOKALIKES) for character in text]


def _part_of(text: str, window: str) -> str:
    """The stretch of a long text that one pass saw."""
    match = fuzz.partial_ratio_alignment(_shapes(window), _shapes(text))
    return text[match.dest_start : match.dest_end] if match else ""


def _fitted(each: Pass, text: str) -> Pass | None:
    """None if the two texts have less than half in common."""
    if not text or Levenshtein.normalized_similarity(_shapes(each.text), _shapes(text)) < 0.5:
        return None
    slots, label = list[int](), ""
    for step in Levenshtein.opcodes(_shapes(each.text), _shapes(text)):
        if step.tag in ("equal", "replace"):
            slots += range(step.src_start, step.src_end)
            label += text[step.dest_start : step.dest_end]
    slots.append(len(each.text))  # the end mark, which a text that fills every slot lacks
    attention = {name: maps[[slot for slot in slots if slot < len(maps)]] for name, maps in each.attention.items()}
    return replace(each, text=label, attention=attention)
