"""Regular expressions as automata over a model's alphabet."""

import re
import sys
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from wildread.errors import ConstraintError
from wildread.text.alphabet import Alphabet

COMPILE_SECONDS = 5

# One piece of a pattern: a group's opening, a count, a class, an escape, or any other character.
_PIECE = re.compile(
    r"\(\?(?:P<\w+>|<?[=!]|[a-zA-Z-]*[:)])|\{\d*,?\d*\}|\[\^?\]?(?:\\.|[^\]\\])*\]"
    r"|\\(?:x..|u....|U.{8}|N\{.*?\}|[0-7]{3}|.)|.",
    re.DOTALL,
)
_FLAGS = re.compile(r"\(\?[a-zA-Z]+\)")


class Automaton(NamedTuple):
    """Deterministic. It starts in state 0, and every move leads towards a final state."""

    moves: list[dict[str, int]]
    finals: frozenset[int]


def allowing(characters: str) -> Automaton:
    return Automaton([dict.fromkeys(characters, 0)], frozenset([0]))


def compile_pattern(pattern: str, alphabet: Alphabet, usable: str) -> Automaton:
    """The automaton of the whole texts, made of `usable` characters, that `pattern` matches."""
    try:
        re.compile(pattern)
        spelt_out = _spell_out(unicodedata.normalize("NFC", pattern), alphabet)
        with ThreadPoolExecutor(1) as pool:
            machine = pool.submit(_to_machine, spelt_out).result()
    except Exception as error:  # interegular has no one base class for its errors
        raise ConstraintError(f"pattern {pattern!r} can't be compiled: {str(error) or 'unsupported syntax'}") from None

    moves = {
        state: {c: row[machine.alphabet[c]] for c in usable if machine.alphabet[c] in row}
        for state, row in machine.map.items()
    }
    live = set(machine.finals)
    while more := {state for state, row in moves.items() if state not in live and not live.isdisjoint(row.values())}:
        live |= more
    if machine.initial not in live:
        raise ConstraintError(f"pattern {pattern!r} matches no text made of the allowed characters")
    numbers = {state: n for n, state in enumerate([machine.initial, *sorted(live - {machine.initial})])}
    return Automaton(
        [{c: numbers[to] for c, to in moves.get(state, {}).items() if to in live} for state in numbers],
        frozenset(numbers[state] for state in machine.finals),
    )


def _spell_out(pattern: str, alphabet: Alphabet) -> str:
    """Have `re` list the characters of each class, as interegular's own classes differ from Python's."""
    pieces = _PIECE.findall(pattern)
    flags = ""
    while pieces and _FLAGS.fullmatch(pieces[0]):
        flags += pieces.pop(0)
    if "x" in flags:
        raise ValueError("verbose patterns aren't supported")
    spelt = []
    for place, piece in enumerate(pieces):
        before, after = pieces[place - 1] if place else "|", "".join(pieces[place + 1 : place + 2]) or "|"
        if (piece in ("^", r"\A") and before[0] in "|(") or (piece in ("$", r"\Z") and after in "|)"):
            continue  # a pattern matches the whole text anyway
        if re.fullmatch(r"[$^]|\\[AZbB1-9]|\(\?<?[=!]|\(\?[a-zA-Z-]+:", piece) or (piece, after) == ("(", "?"):
            raise ValueError(f"{piece} isn't supported here")
        if piece[0] in "()|*+?" or re.fullmatch(r"\{(\d+,?\d*|,\d+)\}", piece):
            spelt.append(piece)
            continue
        matches = re.compile(flags + piece).fullmatch
        members = "".join(filter(matches, alphabet.characters))
        named = "" if piece.startswith("[^") else alphabet.missing(re.sub(r"\\.|[][.^-]", "", piece))
        if not members or any(matches(c) and c.swapcase() not in members for c in named):
            raise ValueError(f"{piece} has characters outside the model's alphabet")
        spelt.append("[" + "".join(c if c.isalnum() else "\\" + c for c in members) + "]")
    return "".join(spelt)


def _to_machine(pattern: str) -> Any:
    """Run this in a thread of its own. A short pattern can need millions of states, so it is timed."""
    import interegular

    deadline = time.thread_time() + COMPILE_SECONDS

    def check(*_: object) -> None:
        if time.thread_time() > deadline:
            raise TimeoutError("it is too complex; for a long list of texts, use a lexicon")

    sys.settrace(check)
    return interegular.parse_pattern(pattern).to_fsm()
