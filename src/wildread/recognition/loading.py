"""From model folders to the recognisers that run them."""

import os
from collections.abc import Collection

from wildread.backends.opening import open_backend
from wildread.modelzoo.configs import LineConfig, RecogniserConfig
from wildread.modelzoo.folder import LINES, SHIPPED, ModelFolder
from wildread.recognition import confidence
from wildread.recognition.decoder import FITTED_STEPS
from wildread.recognition.line_model import LineModel
from wildread.recognition.line_recogniser import UNFITTED, LineRecogniser
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import Decoding, TextRecogniser
from wildread.text.prior import WordPrior


def recogniser_folders(model: str | os.PathLike[str]) -> tuple[ModelFolder, ModelFolder | None]:
    """A model's paper network and its line recogniser.

    The shipped models share one. A user's has one only in its own `lines` folder, as another would undo its tuning.
    """
    folder = ModelFolder(model)
    if isinstance(folder.network, LineConfig):
        return ModelFolder("vst"), folder
    return folder, ModelFolder(SHIPPED / LINES) if folder.shipped else folder.part(LINES)


def open_recogniser(
    folder: ModelFolder,
    device: str = "cpu",
    letters: Collection[str] | None = None,
    prior: bool = True,
    rotate: bool = True,
    decoding: Decoding = Decoding.FULL,
) -> TextRecogniser:
    config = folder.config(RecogniserConfig, "model")
    return TextRecogniser(
        RecognitionModel(open_backend(folder, device), config, letters),
        WordPrior(folder.words(), formats=folder.calibration.get("formats")) if prior else None,
        folder.confidence_weights("prior" if prior else "plain", confidence.UNFITTED),
        rotate,
        decoding,
        folder.settings("decoder", [*FITTED_STEPS, "overconfidence"]),
    )


def open_line_recogniser(
    folder: ModelFolder,
    words: TextRecogniser,
    device: str = "cpu",
    letters: Collection[str] | None = None,
    prior: bool = True,
) -> LineRecogniser:
    config = folder.config(LineConfig, "a model's `lines` folder")
    calibration = {use: folder.confidence_weights(use, unfitted) for use, unfitted in UNFITTED.items()}
    model = LineModel(open_backend(folder, device), config, letters)
    return LineRecogniser(model, words, calibration, folder.letter_model() if prior else None)
