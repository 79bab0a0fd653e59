"""Reading CTC frames: the best path, a beam search, exact scores and alignment.

`frames` is always (frame, class) probabilities, with the blank in class 0.
"""

import heapq
from collections.abc import Hashable, Sequence
from operator import itemgetter
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wildread.text.alphabet import BLANK, Alphabet

Table: TypeAlias = NDArray[Any]

IMPOSSIBLE = -700.0
"""The log-probability of a text that the frames can't hold."""


class Guide(Protocol):
    """An automaton that says which texts a search may spell."""

    @property
    def start(self) -> Hashable: ...

    def step(self, state: Any, character: str) -> Hashable | None:
        """The state after `character`, or None if it can't come next."""

    def accepts(self, state: Any) -> bool: ...


def best_path(frames: Table) -> tuple[list[int], list[int]]:
    """The classes that the likeliest path spells, and the frame at which each peaks."""
    classes: list[int] = []
    peaks: list[int] = []
    previous, strengths = BLANK, frames.max(1).tolist()
    for frame, best in enumerate(frames.argmax(1).tolist()):
        if best != BLANK and best != previous:
            classes.append(best)
            peaks.append(frame)
        elif best != BLANK and strengths[frame] > strengths[peaks[-1]]:
            peaks[-1] = frame
        previous = best
    return classes, peaks


def beam_search(frames: Table, alphabet: Alphabet, width: int, floor: float, guide: Guide | None = None) -> list[str]:
    """Up to `width` likely texts, best first. A class under `floor` in a frame is not tried there."""
    options: list[list[tuple[str, float]]] = [[] for _ in frames]
    rows, columns = np.nonzero(frames[:, 1:] > floor)
    for row, column, chance in zip(rows.tolist(), columns.tolist(), frames[rows, columns + 1].tolist(), strict=True):
        options[row].append((alphabet.characters[column], chance))

    # For each text so far: its chance in all, its chance with a blank last, and the guide's state.
    beam: dict[str, list[Any]] = {"": [1.0, 1.0, guide.start if guide else True]}
    for blank, choices in zip(frames[:, BLANK].tolist(), options, strict=True):
        if not choices:
            for entry in beam.values():
                entry[1] = entry[0]
            continue
        choices.sort(key=itemgetter(1), reverse=True)
        grown = {text: [total * blank, total * blank, state] for text, (total, _, state) in beam.items()}
        cut = 0.0 if guide else floor * max(blank, choices[0][1])
        for text, (total, after_blank, state) in beam.items():
            last, tries = text[-1:], width
            for character, chance in choices:
                if total * chance < cut or not tries:
                    break
                mass = total * chance
                if character == last:
                    grown[text][0] += (total - after_blank) * chance
                    mass = after_blank * chance
                if known := grown.get(longer := text + character):
                    known[0] += mass
                elif (following := guide.step(state, character) if guide else state) is not None:
                    grown[longer] = [mass, 0.0, following]
                    tries -= 1
        kept = heapq.nlargest(width, grown.items(), key=lambda item: item[1][0])
        scale = 1 / (kept[0][1][0] or 1)  # keeps a long line from underflowing
        beam = {
            text: [total * scale, after_blank * scale, state]
            for text, (total, after_blank, state) in kept
            if total * scale > (0 if guide else floor)
        }
    return [text for text, (_, _, state) in beam.items() if not guide or guide.accepts(state)]


def _lattice(texts: Sequence[Sequence[int]]) -> tuple[Table, Table]:
    """Each text's states, blanks between its classes; and whether a state may be jumped to past a blank."""
    states = np.zeros((len(texts), 2 * max(map(len, texts)) + 1), np.intp)
    for row, classes in zip(states, texts, strict=True):
        row[1 : 2 * len(classes) : 2] = classes
    return states, states[:, 2:] != states[:, :-2]


def log_likelihoods(frames: Table, texts: Sequence[Sequence[int]]) -> Table:
    """The log-probability of each text over all its paths: CTC's forward algorithm."""
    states, may_jump = _lattice(texts)
    ends = 2 * np.array([len(classes) for classes in texts])
    # All texts run as one row, each behind a dead state that stops paths from leaking into it.
    count, size = len(texts), states.shape[1] + 1
    inside = np.arange(size)[None] <= ends[:, None] + 1
    inside[:, 0] = False
    classes = np.full((count, size), frames.shape[1])
    classes[:, 1:] = states
    classes = np.where(inside, classes, frames.shape[1]).ravel()
    jumps = np.zeros((count, size))
    jumps[:, 3:] = may_jump
    jumps = jumps.ravel()[2:]
    padded = np.zeros((len(frames), frames.shape[1] + 1))
    padded[:, :-1] = frames

    alpha, logs = np.zeros(count * size), np.zeros(count)
    alpha[1::size] = 1
    for number, frame in enumerate(padded, 1):
        jumped = alpha[:-2] * jumps
        alpha[1:] += alpha[:-1]
        alpha[2:] += jumped
        alpha *= frame[classes]
        if number % 16 == 0:
            rows = alpha.reshape(count, size)
            highest = rows.max(1) + 1e-300
            rows /= highest[:, None]
            logs += np.log(highest)
    last = np.arange(count) * size + ends + 1
    return np.maximum(np.log(alpha[last] + alpha[last - 1] + 1e-300) + logs, IMPOSSIBLE)


def align(frames: Table, classes: Sequence[int]) -> list[int]:
    """The frame at which each character of a text peaks, on the text's likeliest path."""
    spelt, peaks = best_path(frames)
    if spelt == list(classes):
        return peaks
    (states,), (may_jump,) = _lattice([classes])
    logs = np.log(frames[:, states] + 1e-30)
    penalty = np.where(may_jump, 0, -np.inf)
    score, arrivals = np.full(len(states), -np.inf), np.full((3, len(states)), -np.inf)
    score[0] = 0
    moves = np.empty(logs.shape, np.int8)
    for frame, row in enumerate(logs):
        arrivals[0], arrivals[1, 1:], arrivals[2, 2:] = score, score[:-1], score[:-2] + penalty
        moves[frame] = arrivals.argmax(0)
        score = arrivals.max(0) + row
    state = len(states) - 1 - int(len(states) > 1 and score[-2] > score[-1])
    if score[state] == -np.inf:  # more characters than frames
        return [(2 * position + 1) * len(frames) // (2 * len(classes)) for position in range(len(classes))]
    peaks = [-1] * len(classes)
    for frame in reversed(range(len(frames))):
        if state % 2 and (peaks[state // 2] < 0 or logs[frame, state] > logs[peaks[state // 2], state]):
            peaks[state // 2] = frame
        state -= int(moves[frame, state])
    return peaks
