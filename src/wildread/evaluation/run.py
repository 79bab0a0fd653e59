"""`wildread eval`: score a reader on sets of crops and of photos."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from wildread.data.label_options import BY_CONTENT, LabelOptions
from wildread.data.labels import LabelledCrop, LabelSet, crops_of, cut, strictly
from wildread.data.photos import LabelledPhoto, photos_of
from wildread.errors import ImageError, LabelError
from wildread.evaluation.attack import STEPS, AttackScore, attack_crop, attack_figures, open_attacker
from wildread.evaluation.corruption import MOST_CROPS, Robustness, robustness, shrunk, try_crop
from wildread.evaluation.details import Details
from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scores import SetScore, open_sets
from wildread.evaluation.stats import Reservoir
from wildread.imaging.prepare import Pixels
from wildread.parallel import ordered_map
from wildread.reader import Reader
from wildread.results import Reading, Scene
from wildread.sources.document import Document

if TYPE_CHECKING:
    from wildread.attack.pgd import Attacker
    from wildread.evaluation.scenes import SceneScore

Track = Callable[[Iterator[Any], str, int], Iterable[Any]]
"""Passes on a job's results, given its name and their count, so that it can show progress."""


@dataclass
class Report:
    crops: dict[str, SetScore] = field(default_factory=dict)
    photos: dict[str, SceneScore] = field(default_factory=dict)
    details: dict[str, Details] = field(default_factory=dict)
    corrupted: dict[str, Robustness] = field(default_factory=dict)
    attacked: dict[str, dict[int, AttackScore]] = field(default_factory=dict)
    """For each set, by budget."""

    @property
    def sets(self) -> dict[str, SetScore | SceneScore]:
        return {**self.crops, **self.photos}

    @property
    def mean(self) -> float:
        """Over sets: accuracy for crops, and word F1 for photos."""
        return fmean([*(s.accuracy for s in self.crops.values()), *(s.word_f1 for s in self.photos.values())])

    @property
    def errors(self) -> list[str]:
        return [error for score in self.sets.values() for error in score.errors]

    def to_dict(self) -> dict[str, Any]:
        sets: dict[str, dict[str, Any]] = {
            name: {"protocol": score.protocol} | score.to_dict() | self.details[name].to_dict()
            for name, score in self.sets.items()
        }
        for name, corrupted in self.corrupted.items():
            sets[name]["corrupted"] = corrupted.to_dict()
        budgets = defaultdict(list)
        for name, scores in self.attacked.items():
            sets[name]["attack"] = {str(budget): attack_figures([score]) for budget, score in scores.items()}
            for budget, score in scores.items():
                budgets[str(budget)].append(score)
        means: dict[str, Any] = {
            f"mean_{figure}": fmean(each[figure] for each in sets.values() if figure in each)
            for figure in ["one_minus_ned"] * bool(self.crops)
            + ["detection_f", "end_to_end_f", "word_f1", "exact_word_f1"] * bool(self.photos)
        }
        means |= {"attack": {budget: attack_figures(each) for budget, each in budgets.items()}} if budgets else {}
        return {"protocol": next(iter(self.sets.values())).protocol, "mean": self.mean, **means, "sets": sets}


class Evaluation:
    def __init__(
        self,
        reader: Reader,
        protocol: Protocol | None = None,
        track: Track = lambda results, name, count: results,
        **constraints: Any,
    ) -> None:
        """Without a protocol, crops are scored `exact` and photos under 36, but for their lines."""
        self.reader, self.protocol, self.track, self.constraints = reader, protocol, track, constraints
        self.read_crop = reader.crop_reader(**constraints)

    def run(
        self,
        paths: Iterable[Path],
        options: LabelOptions = BY_CONTENT,
        as_crops: bool = False,
        corrupt: bool = False,
        attack: Iterable[int] = (),
        attack_steps: int = STEPS,
    ) -> Report:
        """`as_crops` scores the words of photos cut out along their outlines, with no detector.

        `attack` has budgets in grey levels.
        """
        report, budgets = Report(), sorted(set(attack))
        attacker = open_attacker(self.reader, attack_steps, **self.constraints) if budgets else None
        for name, labels in open_sets(paths, options).items():
            whole = labels.has_photos and not as_crops
            protocol = self.protocol or (Protocol.P36 if whole else Protocol.EXACT)
            details = report.details[name] = Details(protocol)
            if whole:
                report.photos[name] = self._photos(name, labels, details)
            else:
                report.crops[name] = self._crops(name, labels, details)
            score = report.sets[name]
            if not score.count:
                raise LabelError(f"{labels.path}: no label to score under protocol {protocol}")
            if len(score.errors) == score.count:
                hint = "if they lie in another folder, give --image-root"
                raise LabelError(f"none of the set's images can be read ({hint}); {score.errors[0]}")
            if corrupt and (sample := _sample(labels, protocol)):
                report.corrupted[name] = self._corrupted(name, sample, protocol)
            if attacker and next(_scored_crops(labels, protocol), None):
                report.attacked[name] = {n: self._attacked(name, labels, protocol, attacker, n) for n in budgets}
        return report

    def _crops(self, name: str, labels: LabelSet, details: Details) -> SetScore:
        score = SetScore(details.protocol)

        def attempt(crop: LabelledCrop) -> tuple[LabelledCrop, Reading | ImageError | None]:
            try:
                return crop, None if score.protocol.skips(crop.text) else self.read_crop(crop.load(), crop.name)
            except ImageError as error:
                return crop, error

        results = ordered_map(attempt, strictly(crops_of(labels)), self.reader.threads)
        for crop, result in self.track(results, name, labels.crop_count):
            reading = result if isinstance(result, Reading) else None
            score.add(crop.text, reading.text if reading else None)
            if reading:
                details.add(crop.text, reading, crop.name, partial(_picture, crop))
            elif result:
                score.errors.append(str(result))
                details.add_miss(crop.text)
        return score

    def _photos(self, name: str, labels: LabelSet, details: Details) -> SceneScore:
        from wildread.evaluation.scenes import SceneScore

        score, read = SceneScore(details.protocol), self.reader.scene_reader(**self.constraints)
        score.lines.protocol = self.protocol or Protocol.EXACT

        def attempt(photo: LabelledPhoto) -> tuple[LabelledPhoto, tuple[Scene, list[Pixels]] | ImageError]:
            try:
                with self.reader.budget.holding(Document(photo.source, photo.name).size()):
                    scene = read(pixels := photo.load(), photo.name)
                    return photo, (scene, [cut(pixels, word.polygon) for word in scene.words])
            except ImageError as error:
                return photo, error

        results = ordered_map(attempt, photos_of(labels), self.reader.threads, batched=False)
        for photo, result in self.track(results, name, len(labels.rows)):
            if isinstance(result, ImageError):
                score.errors.append(str(result))
                found, crops = [], []
            else:
                found, crops = result[0].words, result[1]
                score.lines.add(photo.words, result[0].lines)
            for number, word in score.add(photo.words, [(each.polygon, each.text) for each in found]):
                label = word.text if word else None
                if number is None:
                    details.add_miss(label or "")
                else:
                    details.add(label, found[number], photo.name, partial(shrunk, crops[number]))
        return score

    def _corrupted(self, name: str, sample: list[LabelledCrop], protocol: Protocol) -> Robustness:
        attempt = partial(try_crop, lambda pixels: self.read_crop(pixels, name).text, protocol)
        trials = ordered_map(lambda job: attempt(*job), enumerate(sample), self.reader.threads)
        return robustness(list(self.track(trials, f"{name}, corrupted", len(sample))))

    def _attacked(
        self, name: str, labels: LabelSet, protocol: Protocol, attacker: Attacker, budget: int
    ) -> AttackScore:
        score, attempt = AttackScore(), partial(attack_crop, attacker, protocol, budget)
        trials = ordered_map(attempt, _scored_crops(labels, protocol), self.reader.threads, batched=False)
        for trial in self.track(trials, f"{name}, attacked by {budget}", labels.crop_count):
            score.add(trial)
        return score


def _scored_crops(labels: LabelSet, protocol: Protocol) -> Iterator[LabelledCrop]:
    return (crop for crop in strictly(crops_of(labels)) if not protocol.skips(crop.text))


def _sample(labels: LabelSet, protocol: Protocol) -> list[LabelledCrop]:
    sample = Reservoir[LabelledCrop](MOST_CROPS)
    for crop in _scored_crops(labels, protocol):
        sample.add(crop)
    return sample.items


def _picture(crop: LabelledCrop) -> Pixels:
    return shrunk(crop.load())
