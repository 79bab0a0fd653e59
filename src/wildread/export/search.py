"""Fit settings that have no gradient, by trying their neighbours on the validation sets."""

from collections.abc import Callable, Mapping

Settings = dict[str, float]
_MOST_STEPS = 3


def climb(
    score: Callable[[Settings], float], start: Settings, steps: Mapping[str, float], least_gain: float
) -> Settings:
    """Move one setting at a time, for as long as a step gains `least_gain`. A smaller gain is likely to be noise."""
    best, best_score = start, score(start)
    for name, step in steps.items():
        for way in (-step, step):
            for _ in range(_MOST_STEPS):
                tried = best | {name: round(best[name] + way, 4)}
                if (tried_score := score(tried)) < best_score + least_gain:
                    break
                best, best_score = tried, tried_score
            if best[name] != start[name]:
                break
    return best
