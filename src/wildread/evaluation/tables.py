"""A report's figures as rows of text, for the terminal and for the page."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from wildread.evaluation.attack import AttackScore
from wildread.evaluation.corruption import CORRUPTIONS, Robustness
from wildread.evaluation.run import Report

Table = list[list[str]]
"""The first row is the header."""


def score_tables(report: Report) -> list[Table]:
    """One for the sets of crops and two for those of photos, where there are any."""
    tables = []
    if crops := report.crops:
        header = [f"protocol {next(iter(crops.values())).protocol}", "crops", "skipped", "accuracy", "1 - NED"]
        tables.append(_with_mean(header, {n: (s.count, s.skipped, s.accuracy, s.similarity) for n, s in crops.items()}))
    if photos := report.photos:
        header = [f"protocol {next(iter(photos.values())).protocol}", "photos", "words"]
        header += ["detection F", "end-to-end F", "word F1", "exact word F1", "phrases found"]
        figures = {
            n: (s.count, s.detection.wanted, s.detection_f, s.end_to_end_f, s.word_f1, s.exact_word_f1, s.phrases_found)
            for n, s in photos.items()
        }
        tables += [_with_mean(header, figures), _line_table(report)]
    return tables


def _line_table(report: Report) -> Table:
    protocol = next(iter(report.photos.values())).lines.protocol
    rows = [[f"protocol {protocol}", "lines", "right", "at 0.9 or more", "of those right", "calibration error"]]
    for name, score in report.photos.items():
        count, *figures = score.lines.to_dict().values()
        rows.append([name, str(count), *("-" if figure is None else f"{figure:.1f}" for figure in figures)])
    return rows


def _with_mean(header: list[str], sets: Mapping[str, Sequence[float]]) -> Table:
    """Each set has two counts, then its figures."""
    rows = [[name, *map(str, row[:2]), *(f"{figure:.1f}" for figure in row[2:])] for name, row in sets.items()]
    means = [f"{fmean(column):.1f}" for column in zip(*sets.values(), strict=True)][2:]
    return [header, *rows, ["mean", "", "", *means]]


def attack_table(name: str, scores: Mapping[int, AttackScore]) -> Table:
    first = next(iter(scores.values()))
    rows = {"clean": first.figures("clean")}
    rows |= {f"{kind} of {n}": score.figures(kind) for n, score in scores.items() for kind in ("noise", "attack")}
    cells = ([change, *(f"{figure:.1f}" for figure in figures.values())] for change, figures in rows.items())
    return [[f"{name}, {first.count} crops", "accuracy", "sure and wrong"], *cells]


def corruption_table(name: str, result: Robustness) -> Table:
    rows = [
        [kind, *(f"{figure:.1f}" for figure in (result.clean, *accuracy))] for kind, accuracy in result.accuracy.items()
    ]
    steps = range(1, max(len(corruption.levels) for corruption in CORRUPTIONS.values()) + 1)
    return [[f"{name}, {result.count} crops", "clean", *(f"level {step}" for step in steps)], *rows]
