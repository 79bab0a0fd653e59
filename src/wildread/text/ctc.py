"""Reading CTC frames: the best path, a beam search, exact scores and alignment.

`frames` is always (frame, class) probabilities, with the blank in class 0.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from wildread.text.alphabet import BLANK, Alphabet

type Table = NDArray[Any]

IMPOSSIBLE = -700.0
"""The log-probability of a text that the frames can't hold."""
_RESCALE_EVERY = 40


class Guide(Protocol):
    """An automaton that steers a search towards some texts, or bars the rest."""

    @property
    def start(self) -> object: ...

    @property
    def least(self) -> float:
        """How much less likely than a search's floor a character may be, and yet be worth trying."""

    def step(self, state: Any, character: str) -> tuple[Any, float]:
        """The state after `character`, and a factor from 0 to 1 on the text's weight."""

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
    """Up to `width` likely texts, best first. A text is dropped once it weighs under `floor` of the best."""
    options: list[list[tuple[float, str]]] = [[] for _ in frames]
    rows, columns = np.nonzero(frames[:, 1:] > (floor * guide.least if guide else floor))
    for row, column, chance in zip(rows.tolist(), columns.tolist(), frames[rows, columns + 1].tolist(), strict=True):
        options[row].append((chance, alphabet.characters[column]))

    # For each text so far: its chance in all and with a blank last, the guide's state and its favour.
    beam: dict[str, list[Any]] = {"": [1.0, 1.0, guide.start if guide else None, 1.0]}
    for blank, choices in zip(frames[:, BLANK].tolist(), options, strict=True):
        if not choices:
            for entry in beam.values():
                entry[1] = entry[0]
            continue
        choices.sort(reverse=True)
        grown = {
            text: [total * blank, total * blank, state, favour] for text, (total, _, state, favour) in beam.items()
        }
        cut = floor * blank  # the best text weighs 1, and will weigh at least this blank
        for text, (total, after_blank, state, favour) in beam.items():
            last = text[-1:]
            for chance, character in choices:
                if (mass := total * chance) * favour < cut:
                    break
                if character == last:
                    grown[text][0] += (total - after_blank) * chance
                    mass = after_blank * chance
                if (longer := text + character) in grown:
                    entry = grown[longer]
                    entry[0] += mass
                else:
                    following, factor = guide.step(state, character) if guide else (None, 1.0)
                    if mass * favour * factor <= cut:
                        continue
                    entry = grown[longer] = [mass, 0.0, following, favour * factor]
                if (level := floor * entry[0] * entry[3]) > cut:
                    cut = level
        kept = sorted([(entry[0] * entry[3], text, entry) for text, entry in grown.items()], reverse=True)[:width]
        if not (best := kept[0][0]):
            return []
        beam = {text: entry for weight, text, entry in kept if weight >= floor * best}
        for entry in beam.values():  # keeps a long line from underflowing
            entry[0] /= best
            entry[1] /= best
    return [text for text, entry in beam.items() if not guide or guide.accepts(entry[2])]


def log_likelihoods(frames: Table, texts: Sequence[Sequence[int]]) -> Table:
    """The log-probability of each text over all its paths: CTC's forward algorithm."""
    # All texts run as one row of states, each behind two dead states that keep its paths apart.
    dead, starts = -1, []
    classes: list[int] = []
    for text in texts:
        starts.append(len(classes))
        states = [BLANK] * (2 * len(text) + 1)
        states[1::2] = text
        classes += [dead, dead, *states]
    row, firsts = np.array(classes), np.array(starts)
    lasts = np.array([*starts[1:], len(row)]) - 1
    may_jump = (row[2:] != row[:-2]).astype(float)
    alive = (row[2:] != dead).astype(float)

    alpha, logs = np.zeros(len(row)), np.zeros(len(texts))
    alpha[firsts + 2] = 1
    same, one_back, two_back = alpha[2:], alpha[1:-1], alpha[:-2]
    for first in range(0, len(frames), _RESCALE_EVERY):
        if first:
            highest = np.maximum.reduceat(alpha, firsts) + 1e-300
            alpha /= np.repeat(highest, lasts - firsts + 1)
            logs += np.log(highest)
        for chances in frames[first : first + _RESCALE_EVERY].take(row[2:], 1) * alive:
            arriving = two_back * may_jump
            arriving += one_back
            arriving += same
            np.multiply(arriving, chances, same)
    return np.maximum(np.log(alpha[lasts] + alpha[lasts - 1] + 1e-300) + logs, IMPOSSIBLE)


def align(frames: Table, texts: Sequence[Sequence[int]]) -> list[list[int]]:
    """For each text, the frame at which each of its characters peaks, on that text's likeliest path."""
    states = np.zeros((len(texts), 2 * max(map(len, texts)) + 1), np.intp)  # classes, with blanks between
    for row, classes in zip(states, texts, strict=True):
        row[1 : 2 * len(classes) : 2] = classes
    logs = np.log(frames[:, states] + 1e-30)  # frame, text, state
    penalty = np.where(states[:, 2:] != states[:, :-2], 0, -np.inf)
    score, arrivals = np.full(states.shape, -np.inf), np.full((3, *states.shape), -np.inf)
    score[:, 0] = 0
    moves = np.empty(logs.shape, np.int8)
    for frame, row in enumerate(logs):
        arrivals[0], arrivals[1, :, 1:], arrivals[2, :, 2:] = score, score[:, :-1], score[:, :-2] + penalty
        moves[frame] = arrivals.argmax(0)
        score = arrivals.max(0) + row

    def trace(number: int, length: int) -> list[int]:
        state = 2 * length - int(length > 0 and score[number, 2 * length - 1] > score[number, 2 * length])
        if score[number, state] == -np.inf:  # more characters than frames
            return [(2 * position + 1) * len(frames) // (2 * length) for position in range(length)]
        peaks = [(-np.inf, 0)] * length
        for frame in reversed(range(len(frames))):
            if state % 2:
                peaks[state // 2] = max(peaks[state // 2], (logs.item(frame, number, state), frame))
            state -= moves.item(frame, number, state)
        return [frame for _, frame in peaks]

    return [trace(number, len(classes)) for number, classes in enumerate(texts)]
