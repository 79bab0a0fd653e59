"""Regular expressions as automata over a model's alphabet: Thompson's construction, then the subset construction."""

import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

from wildread.errors import ConstraintError
from wildread.text.alphabet import Alphabet

MOST_STATES = 5000
"""Of the deterministic automaton. A short pattern, such as `.*a.{30}`, can need billions."""
_MOST_NODES, _MOST_STEPS = 4 * MOST_STATES, 400 * MOST_STATES
"""Of the other automaton, and of the work between them."""
_TOO_COMPLEX = f"it is too complex (the limit is {MOST_STATES:,} states); for a long list of texts, use a lexicon"

# One piece of a pattern: a group's opening, a count, a class, an escape, or any other character.
_PIECE = re.compile(
    r"\(\?(?:P<\w+>|<?[=!]|[a-zA-Z-]*[:)])|(?:[*+?]|\{(?:\d+|\d*,\d*)\})[?+]?|\[\^?\]?(?:\\.|[^\]\\])*\]"
    r"|\\(?:x..|u....|U.{8}|N\{.*?\}|[0-7]{3}|.)|.",
    re.DOTALL,
)
_FLAGS = re.compile(r"\(\?[a-zA-Z]+\)")
_COUNT = re.compile(r"([*+?])\??|\{([\d,]+)\}\??")
_SIGNS = {"*": "0,", "+": "1,", "?": "0,1"}
_UNSUPPORTED = re.compile(r"[$^]|\\[AZzbB1-9]|\(\?<?[=!]|\(\?[a-zA-Z-]+:|[*+?]\+|\{.*\}\+")

_Part = Callable[[int], int]
"""Adds the nodes of a part of the pattern, given the node that follows it, and returns its first."""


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
        moves, finals = _Nondeterministic(unicodedata.normalize("NFC", pattern), alphabet).determinised(usable)
    except (re.error, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ConstraintError(f"pattern {pattern!r} can't be compiled: {error}") from None
    if not moves:
        raise ConstraintError(f"pattern {pattern!r} matches no text made of the allowed characters")
    return Automaton(moves, finals)


def _members(flags: str, alphabet: Alphabet, piece: str) -> str:
    """The characters that a class, an escape or a literal stands for, as `re` itself lists them."""
    matches = re.compile(flags + piece).fullmatch
    members = "".join(filter(matches, alphabet.characters))
    named = "" if piece.startswith("[^") else alphabet.missing(re.sub(r"\\.|[][.^-]", "", piece))
    if not members or any(matches(c) and c.swapcase() not in members for c in named):
        raise ValueError(f"{piece} has characters outside the model's alphabet")
    return members


class _Nondeterministic:
    """A node takes one of its characters, or nothing if it has none, and leads to its successors. Node 0 is final."""

    def __init__(self, pattern: str, alphabet: Alphabet) -> None:
        self._pieces, flags = deque(_PIECE.findall(pattern)), ""
        while self._pieces and _FLAGS.fullmatch(self._pieces[0]):
            flags += self._pieces.popleft()
        if "x" in flags:
            raise ValueError("verbose patterns aren't supported")
        self._members, self._steps = cache(partial(_members, flags, alphabet)), 0
        self._nodes: list[tuple[str, list[int]]] = [("", [])]
        self._start = self._group()(0)

    def _node(self, characters: str, *successors: int) -> int:
        if len(self._nodes) > _MOST_NODES:
            raise ValueError(_TOO_COMPLEX)
        self._nodes.append((characters, list(successors)))
        return len(self._nodes) - 1

    def _group(self) -> _Part:
        """Parse up to the closing bracket, or the end."""
        pieces, branches = self._pieces, [list[_Part]()]
        while pieces and (piece := pieces.popleft()) != ")":
            parts, after = branches[-1], pieces[0] if pieces else "|"
            if (piece in ("^", r"\A") and not parts) or (piece in ("$", r"\Z") and after in "|)"):
                continue  # a pattern matches the whole text anyway
            if _UNSUPPORTED.fullmatch(piece) or (piece, after[0]) == ("(", "?"):
                raise ValueError(f"{piece} isn't supported here")
            if piece == "|":
                branches.append([])
            elif count := _COUNT.fullmatch(piece):
                least, comma, most = _SIGNS.get(count[1], count[2] or "").partition(",")
                limit = int(most) if most else None if comma else int(least)
                parts[-1] = partial(self._repeat, parts[-1], int(least or 0), limit)
            else:
                parts.append(self._group() if piece[0] == "(" else partial(self._node, self._members(piece)))
        return lambda after: self._node("", *(_chain(parts, after) for parts in branches))

    def _repeat(self, part: _Part, least: int, most: int | None, after: int) -> int:
        first = self._node("", after)
        if most is None:
            self._nodes[first][1].append(part(first))
        for _ in range((most or least) - least):
            first = self._node("", part(first), after)
        for _ in range(least):
            first = part(first)
        return first

    def _closure(self, nodes: Iterable[int]) -> frozenset[int]:
        """The nodes that take a character, or are final, and can be reached without one."""
        reached = set(waiting := list(nodes))
        self._steps += len(waiting)
        while waiting:
            characters, successors = self._nodes[waiting.pop()]
            if not characters:
                waiting += [node for node in successors if node not in reached]
                reached.update(successors)
                self._steps += len(successors)
        return frozenset(node for node in reached if self._nodes[node][0] or not node)

    def determinised(self, usable: str) -> Automaton:
        """It has no states if nothing matches."""
        classes, alike = {characters for characters, _ in self._nodes}, defaultdict(list)
        for character in usable:
            alike[tuple(character in each for each in classes)].append(character)
        states = [self._closure([self._start])]
        numbers, rows, sources = {states[0]: 0}, list[list[int]](), defaultdict(set)
        for state in states:
            rows.append([])
            for character, *_ in alike.values():
                after = self._closure(self._nodes[n][1][0] for n in state if character in self._nodes[n][0])
                if numbers.setdefault(after, len(states)) == len(states):
                    states.append(after)
                rows[-1].append(numbers[after])
                sources[numbers[after]].add(numbers[state])
                self._steps += len(state)
                if len(states) > MOST_STATES or self._steps > _MOST_STEPS:
                    raise ValueError(_TOO_COMPLEX)

        finals = [number for number, state in enumerate(states) if 0 in state]
        live = set(waiting := list(finals))
        while waiting:
            waiting += (more := sources[waiting.pop()] - live)
            live |= more
        kept = {old: new for new, old in enumerate(sorted(live))}
        moves = [
            {c: kept[to] for group, to in zip(alike.values(), rows[old], strict=True) if to in kept for c in group}
            for old in kept
        ]
        return Automaton(moves, frozenset(kept[final] for final in finals))


def _chain(parts: list[_Part], after: int) -> int:
    for part in reversed(parts):
        after = part(after)
    return after
