"""`eval --report`: one page that says how far to trust a model on each set, and where it fails."""

from collections.abc import Iterator
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from wildread.escaping import markup
from wildread.evaluation.attack import AttackScore, magnified
from wildread.evaluation.corruption import CORRUPTIONS, Robustness, corrupt, shrunk
from wildread.evaluation.details import PRECISIONS, SURE, Details, Mistake
from wildread.evaluation.markup import card, cards, picture, table, write_page
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.run import Report
from wildread.evaluation.tables import Table, attack_table, score_tables

_MOST_CONFUSIONS = 12


def write_report(path: Path, report: Report, model: str) -> None:
    write_page(
        path, f"wildread: {Path(model).name} on {len(report.sets)} set{'s' * (len(report.sets) > 1)}", _parts(report)
    )


def _parts(report: Report) -> Iterator[str]:
    yield from map(_plain, score_tables(report))
    for name, score in report.sets.items():
        details = report.details[name]
        yield f"<h2>{markup(name)}</h2>"
        if score.errors:
            yield f"<p><strong>Images that couldn't be read, and count as wrong: {len(score.errors):,}.</strong></p>"
        yield from _acceptance(details, "found words" if name in report.photos else "crops")
        yield f'<div class="beside"><div>{_lengths(details)}</div><div>{_confusions(details)}</div></div>'
        if name in report.corrupted:
            yield from _corruptions(report.corrupted[name])
        if name in report.attacked:
            yield from _attacks(name, report.attacked[name], details.protocol)
        yield "<h3>Worst mistakes</h3>"
        if mistakes := details.mistakes:
            yield "<p>The surest come first, as they would pass unchecked. Some may be faults in the labels.</p>"
            yield cards(_mistake(mistake, details.protocol) for mistake in mistakes)
        else:
            yield "<p>None.</p>"


def _plain(rows: Table) -> str:
    return table(rows[0], ([markup(cell) for cell in row] for row in rows[1:]))


def _acceptance(details: Details, answers: str) -> Iterator[str]:
    rows = []
    for precision in PRECISIONS:
        if found := details.acceptance(precision):
            figures = (f"{figure:.1f}%" for figure in (found.share, found.precision, found.at_least))
            rows.append([f"{precision}%", f"<samp>--min-confidence {found.threshold:g}</samp>", *figures])
        else:
            rows.append([f"{precision}%", "none reaches it", "0.0%", "", ""])
    yield "<h3>What can be accepted unchecked</h3>"
    yield table(["precision wanted", "threshold", f"{answers} accepted", "of which right", "at least"], rows)
    yield (
        "<p><small>The threshold was chosen on these very labels, so expect a little less on new images. "
        "“At least” is the lower 95% bound that so many labels allow.</small></p>"
    )


def _lengths(details: Details) -> str:
    rows = (
        [name, f"{count:,}", f'{accuracy:.1f}% <meter aria-hidden="true" max="100" value="{accuracy:.1f}"></meter>']
        for name, count, accuracy in details.by_length()
    )
    return "<h3>Accuracy by length</h3>" + table(["characters", "labels", "accuracy"], rows)


def _confusions(details: Details) -> str:
    def shown(character: str) -> str:
        return {"": "<em>nothing</em>", " ": "<em>space</em>"}.get(character, f"<samp>{markup(character)}</samp>")

    rows = [[*map(shown, pair), f"{count:,}"] for pair, count in details.confusions.most_common(_MOST_CONFUSIONS)]
    return "<h3>Confused characters</h3>" + (table(["label", "read as", "times"], rows) if rows else "<p>None.</p>")


def _corruptions(result: Robustness) -> Iterator[str]:
    def cell(accuracy: float, kind: str, level: int | None) -> str:
        figure = f"{accuracy:.1f}%" + ("" if level is None else f" <small>at {level}</small>")
        if (pixels := result.example) is None:
            return figure
        return picture(pixels if level is None else corrupt(pixels, kind, level, 0), "an example") + figure

    rows = [
        [f"{kind}<br><small>{markup(unit)}</small>", cell(result.clean, kind, None)]
        + [cell(accuracy, kind, level) for accuracy, level in zip(result.accuracy[kind], levels, strict=True)]
        for kind, (_, levels, unit) in CORRUPTIONS.items()
    ]
    yield f"<h3>Accuracy on worse images</h3><p>On {result.count:,} of the set's crops.</p>"
    yield table(["damage", "clean", *(f"level {step}" for step in range(1, len(rows[0]) - 1))], rows)


def _attacks(name: str, scores: dict[int, AttackScore], protocol: Protocol) -> Iterator[str]:
    yield f"<h3>Adversarial images</h3><p>Changes are in grey levels. “Sure” is a confidence of {SURE} or more.</p>"
    yield _plain(attack_table(name, scores))
    for budget, score in scores.items():
        if score.examples:
            yield f"<p>Under an attack of {budget}: each crop, the change to it magnified, and the result.</p>"
        for label, origin, clean, _, attack in score.examples:
            before, after = (
                _mistake(Mistake(reading.confidence, origin, label, reading.text, shrunk(pixels)), protocol)
                for pixels, reading, _ in (clean, attack)
            )
            yield cards([before, card(shrunk(magnified(clean.pixels, attack.pixels)), "the change", ""), after])


def _mistake(mistake: Mistake, protocol: Protocol) -> str:
    label = "<em>no word</em>" if mistake.label is None else _marked(mistake.label, mistake.text, protocol)
    read = _marked(mistake.text, mistake.label or "", protocol)
    caption = f"label {label}<br>read {read}<small>confidence {mistake.confidence:.3f}</small>"
    return card(mistake.picture, caption, mistake.origin)


def _marked(one: str, other: str, protocol: Protocol) -> str:
    """One text, with the characters marked where it differs from the other in a way that the protocol counts."""
    keys = [[protocol.normalise(character) for character in each] for each in (one, other)]
    differing = {edit.src_pos for edit in Levenshtein.editops(*keys) if edit.tag != "insert" and keys[0][edit.src_pos]}
    shown = "".join(f"<mark>{markup(c)}</mark>" if n in differing else markup(c) for n, c in enumerate(one))
    return f"<samp>{shown}</samp>" if one else "<em>nothing</em>"
