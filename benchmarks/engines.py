"""The two engines, behind one call: decoded RGB crops in, (text, confidence) out."""

from collections.abc import Callable, Sequence

import numpy as np

from wildread import Reader
from wildread.imaging.prepare import Pixels

Engine = Callable[[Sequence[Pixels]], list[tuple[str, float]]]


def wildread_engine(reader: Reader, **constraints: object) -> Engine:
    return lambda crops: [(r.text, r.confidence) for r in reader.read_crops(crops, **constraints)]


def rapidocr_pipeline(threads: int) -> Callable:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": threads})


def rapidocr_engine(threads: int) -> Engine:
    """Its recogniser alone, in its own batches. It is spared its detector and its 180° classifier."""
    from rapidocr.ch_ppocr_rec import TextRecInput

    ocr = rapidocr_pipeline(threads)
    ocr(np.zeros((32, 96, 3), np.uint8), use_det=False, use_cls=False)  # loads the recogniser

    def read(crops: Sequence[Pixels]) -> list[tuple[str, float]]:
        result = ocr.text_rec(TextRecInput(img=[np.ascontiguousarray(crop[..., ::-1]) for crop in crops]))
        return list(zip(result.txts, map(float, result.scores), strict=True))

    return read
