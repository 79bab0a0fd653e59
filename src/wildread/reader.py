"""The reader that users hold."""

import itertools
import math
import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from wildread.backends.opening import open_backend
from wildread.errors import ImageError, WildreadError
from wildread.imaging.load import ImageLike, name_of
from wildread.imaging.prepare import Pixels
from wildread.modelzoo.configs import DetectorConfig
from wildread.modelzoo.folder import DETECTOR, ModelFolder
from wildread.parallel import batched_map, until_failure, usable_cores
from wildread.recognition.cascade import CascadeRecogniser, CropRecogniser
from wildread.recognition.loading import open_line_recogniser, open_recogniser, recogniser_folders
from wildread.recognition.recogniser import MAX_ASPECT, Decoding, is_too_long
from wildread.results import Reading, Scene, Track
from wildread.sources.budget import PixelBudget
from wildread.sources.document import Document, load_page, open_document, open_one_page
from wildread.sources.video import VideoLike, frames_of
from wildread.text.constraints import Constraint, constrain
from wildread.text.languages import language_codes, letters_of

if TYPE_CHECKING:
    from wildread.pipeline import PhotoPipeline

SMALL_CROP = 200_000
"""In pixels. A larger one doesn't wait in memory for the rest of its batch."""


class Reader:
    """Reads text in images. One reader is safe across threads, and can be pickled.

    Args:
        model: a shipped model's name, a model folder, or a Hugging Face id.
        detector: the same, for the model that finds the words in a photo. By default, the model's own if it has one.
        threads: how many crops to read at once. By default, the cores that the process may use.
        device: "cpu" for ONNX Runtime, or a torch device such as "cuda".
        prior: whether common English words, and usual spellings in any language, get the benefit of a doubt.
        rotate: whether text may be turned by 90°, 180° or 270°.
        decoding: "full"; or, to compare with the papers, "one-view", "ctc" or "paper".
        languages: codes such as "pl", to read only their letters. By default, all that the model knows.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "vst",
        *,
        detector: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        device: str = "cpu",
        prior: bool = True,
        rotate: bool = True,
        decoding: str = "full",
        languages: Iterable[str] | None = None,
    ) -> None:
        if isinstance(model, list | tuple | set):
            raise WildreadError(f"the first argument is a model; for languages, use Reader(languages={list(model)!r})")
        _check_threads(threads)
        if decoding not in list(Decoding):
            raise WildreadError(f"decoding is one of {', '.join(Decoding)}, not {decoding!r}")
        languages = None if languages is None else language_codes(languages)
        letters = None if languages is None else letters_of(languages)
        folder, lines = recogniser_folders(model)
        named = lines if lines and folder.shipped else folder
        if detector is None:
            detector = own.path if (own := folder.part(DETECTOR)) else DETECTOR
        self.threads, self.budget = threads or usable_cores(), PixelBudget()
        self._settings: dict[str, Any] = {
            "model": model if named.shipped else named.path,
            "detector": detector if detector == DETECTOR else ModelFolder(detector).path,
            "threads": threads, "device": device, "prior": prior, "rotate": rotate, "decoding": decoding,
            "languages": languages,
        }  # fmt: skip
        english = prior and (languages is None or "en" in languages)
        self.recogniser = open_recogniser(folder, device, letters, english, rotate, Decoding(decoding))
        """The paper's network alone."""
        self.cascade: CropRecogniser = self.recogniser
        """What reads crops: the line recogniser first, where there is one."""
        if lines and decoding == Decoding.FULL:
            first = open_line_recogniser(lines, self.recogniser, device, letters, prior)
            self.cascade = CascadeRecogniser(first, self.recogniser)

    @cached_property
    def pipeline(self) -> PhotoPipeline:
        """Made on demand, so that reading crops doesn't load the detector."""
        from wildread.detection.detector import FITTED_STEPS, TextDetector
        from wildread.pipeline import UNFITTED, PhotoPipeline

        folder = ModelFolder(self._settings["detector"])
        config = folder.config(DetectorConfig, "detector")
        lines = config.line_head and self.cascade is not self.recogniser
        backend = open_backend(folder, self._settings["device"])
        detector = TextDetector(backend, lines, folder.settings("detection", FITTED_STEPS))
        fitted = [use for use in UNFITTED if use == "finds" or use in folder.calibration]
        calibration = {use: folder.confidence_weights(use, UNFITTED[use]) for use in fitted}
        return PhotoPipeline(detector, self.cascade, calibration, config.whole_boxes)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that make the same reader."""
        return dict(self._settings)

    @property
    def alphabet(self) -> str:
        """The characters that the model can read."""
        return self.cascade.model.alphabet.readable

    def read(
        self,
        image: ImageLike,
        *,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
        min_confidence: float = 0,
    ) -> Scene:
        """Find and read the text in a photo. Constraints pick out the words, or runs of words, that match."""
        _check_chance(min_confidence)
        constraint = constrain(self.recogniser.model.alphabet, allow, pattern, lexicon)
        with open_one_page(image, name_of(image)) as document:
            return self._read_page(document, None, constraint, min_confidence, self.threads)

    def read_pages(
        self,
        document: ImageLike,
        *,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
        min_confidence: float = 0,
    ) -> Iterator[Scene]:
        """As `read`, for each page of a PDF or a TIFF, in order and in flat memory. Any other image is one page."""
        _check_chance(min_confidence)
        constraint = constrain(self.cascade.model.alphabet, allow, pattern, lexicon)
        return self._read_pages(document, constraint, min_confidence)

    def _read_pages(self, source: ImageLike, constraint: Constraint | None, min_confidence: float) -> Iterator[Scene]:
        """Only the caller's thread touches the document. It may use PDFium between pages, which two threads crash."""
        with open_document(source) as document:
            at_once = min(self.threads, document.count) or 1  # whole pages keep threads busier than parts of one do

            def load(page: int) -> tuple[Document, int]:
                return Document(document.pixels(page), document.name) if at_once > 1 else document, page

            def read(pages: list[tuple[Document, int]]) -> list[Scene]:
                return [self._read_page(*each, constraint, min_confidence, self.threads // at_once) for each in pages]

            failure: list[Exception] = []
            pages = until_failure(map(load, range(1, document.count + 1)), failure)
            yield from batched_map(read, pages, at_once, 1, lambda page: math.prod(page[0].size()) / self.budget.limit)
            if failure:
                raise failure.pop()

    def read_video(
        self,
        video: VideoLike,
        *,
        fps: float | None = None,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
        min_confidence: float = 0,
        name: str | None = None,
    ) -> Generator[Track]:
        """Follow each line of text through a video, and yield it once, when it has gone from view.

        Args:
            video: a path, bytes or an open binary file; or any iterable of images, even an endless one.
            fps: how many of those images there are in a second.
            allow, pattern, lexicon: as for `read`. Each match is then a track.
            min_confidence: leave out the tracks under this.
            name: what to call a file in an error.
        """
        from wildread.tracking.spotting import KeyframeSpotter
        from wildread.tracking.video import VideoPipeline

        _check_chance(min_confidence)
        constraint = constrain(self.cascade.model.alphabet, allow, pattern, lexicon)
        pipeline = VideoPipeline(KeyframeSpotter(self.pipeline, self.threads), constraint, self.threads > 1)
        return pipeline.read(frames_of(video, fps, name), min_confidence)

    def _read_page(
        self, document: Document, page: int | None, constraint: Constraint | None, min_confidence: float, threads: int
    ) -> Scene:
        with self.budget.holding(document.size(page or 1)):
            pixels = document.pixels(page or 1)
            scene = self.pipeline.read(pixels, constraint, min_confidence, threads)
            return replace(scene, page=page)._with_picture(pixels)

    def scene_reader(
        self,
        *,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
        min_confidence: float = 0,
        threads: int = 1,
    ) -> Callable[[ImageLike, str], Scene]:
        """As `crop_reader`, for photos. Each has one thread by default, so that the caller can read several at once."""
        constraint = constrain(self.cascade.model.alphabet, allow, pattern, lexicon)
        _check_chance(min_confidence)
        _check_threads(threads)
        pipeline = self.pipeline

        def read(image: ImageLike, name: str) -> Scene:
            with open_one_page(image, name) as document, self.budget.holding(document.size(1)):
                return pipeline.read(document.pixels(1), constraint, min_confidence, threads)

        return read

    def read_crop(
        self,
        image: ImageLike,
        *,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
    ) -> Reading:
        """Read an image of one word, one line or two short rows.

        Args:
            image: a path, bytes, a PIL image, or an RGB or grey array.
            allow: the only characters that the text may have.
            pattern: a regular expression that the whole text must match.
            lexicon: the only texts to return, matched without regard to letter case.
        """
        read, name = self.crop_reader(allow=allow, pattern=pattern, lexicon=lexicon), name_of(image)
        pixels = load_crop(image, name)
        return read(pixels, name)._with_picture(pixels)

    def read_crops(
        self,
        images: Iterable[ImageLike],
        *,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
    ) -> list[Reading]:
        """Read many crops on the reader's threads. Each result is what `read_crop` gives."""
        one_array = isinstance(images, np.ndarray) and (images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4))
        if one_array or isinstance(images, str | bytes | bytearray):
            raise TypeError("read_crops takes a list of images; for one image, use read_crop")
        read_all = self.crops_reader(allow=allow, pattern=pattern, lexicon=lexicon)

        def job(number: int, image: ImageLike) -> tuple[ImageLike, str]:
            name = name_of(image, f"image {number}")
            if isinstance(image, str | os.PathLike | bytes):
                return image, name
            # The threads run behind, and an iterator may refill one buffer, or seek in one PIL image.
            return load_page(image, name).copy(), name

        def read(batch: list[tuple[ImageLike, str]]) -> list[Reading]:
            readings, waiting = list[Reading](), list[Pixels]()
            for each in batch:
                waiting.append(load_crop(*each))
                if waiting[-1][..., 0].size > SMALL_CROP:
                    readings, waiting = readings + read_all(waiting), []
            return readings + read_all(waiting)

        return list(batched_map(read, itertools.starmap(job, enumerate(images)), self.threads))

    def crop_reader(
        self,
        *,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
    ) -> Callable[[ImageLike, str], Reading]:
        """Compile constraints once. The result reads an image, given what to call it in an error."""
        read_all = self.crops_reader(allow=allow, pattern=pattern, lexicon=lexicon)
        return lambda image, name: read_all([load_crop(image, name)])[0]

    def crops_reader(
        self,
        *,
        allow: str | None = None,
        pattern: str | re.Pattern[str] | None = None,
        lexicon: Iterable[str] | None = None,
    ) -> Callable[[Sequence[Pixels]], list[Reading]]:
        """As `crop_reader`, for one batch of what `load_crop` gives."""
        constraint = constrain(self.cascade.model.alphabet, allow, pattern, lexicon)
        return lambda crops: self.cascade.read(crops, constraint)

    def __getstate__(self) -> dict[str, Any]:
        return self._settings

    def __setstate__(self, settings: dict[str, Any]) -> None:
        Reader.__init__(self, **settings)


def _check_threads(threads: int | None) -> None:
    if threads is not None and threads < 1:
        raise WildreadError(f"threads must be 1 or more, not {threads}")


def _check_chance(min_confidence: float) -> None:
    if not 0 <= min_confidence <= 1:
        raise WildreadError(f"min_confidence is from 0 to 1, not {min_confidence}")


def load_crop(image: ImageLike, name: str) -> Pixels:
    pixels = load_page(image, name)
    if is_too_long(pixels):
        raise ImageError(f"{name}: a line may be at most {MAX_ASPECT} times as long as it is high")
    return pixels
