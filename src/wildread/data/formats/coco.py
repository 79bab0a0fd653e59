"""COCO, with the texts where CVAT, COCO-Text and TextOCR keep them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wildread.data.formats.entry import LabelledWord, Row, labelled_word, photo_entry
from wildread.data.formats.outlines import outline, upright
from wildread.data.label_options import LabelOptions
from wildread.errors import LabelError

_TEXT_KEYS = ("text", "utf8_string", "transcription")


def is_coco(whole: Any) -> bool:
    return isinstance(whole, dict) and ({"images", "annotations"} <= whole.keys() or {"imgs", "anns"} <= whole.keys())


def read_coco(path: Path, whole: dict[str, Any], options: LabelOptions) -> Iterator[Row]:
    images = _records(path, whole.get("images", whole.get("imgs")))
    keys = [options.text_column.lower()] if options.text_column else _TEXT_KEYS
    by_image, has_texts = defaultdict(list), False
    for annotation in _records(path, whole.get("annotations", whole.get("anns"))):
        attributes = annotation.get("attributes")
        fields = {k.lower(): v for k, v in (annotation | (attributes if isinstance(attributes, dict) else {})).items()}
        text = next((fields[key] for key in keys if key in fields), None)
        has_texts |= text is not None
        by_image[str(annotation.get("image_id"))].append((fields, text))
    if by_image and not has_texts:
        raise LabelError(
            f"{path}: COCO without texts; give each box an attribute called 'text', or name yours with --text-column"
        )
    if len({str(image.get("id")) for image in images}) < len(images):
        raise LabelError(f"{path}: two images have the same id, so their annotations can't be told apart")
    for image in images:
        annotations = by_image.pop(str(image.get("id")), [])
        yield photo_entry(f"{path}, image {image.get('id')}", image.get("file_name"), annotations, _word)
    yield from (LabelError(f"{path}, image {number}: it has annotations, but isn't listed") for number in by_image)


def _records(path: Path, listed: Any) -> list[dict[str, Any]]:
    records = list(listed.values()) if isinstance(listed, dict) else listed
    if not (isinstance(records, list) and all(isinstance(record, dict) for record in records)):
        raise LabelError(f"{path}: COCO's images and annotations must be lists of records")
    return records


def _word(annotation: tuple[dict[str, Any], Any]) -> LabelledWord:
    fields, text = annotation
    match fields.get("segmentation"), fields.get("points", fields.get("mask")):
        case ([list(points)], _) | (_, list(points)) if len(points) >= 6:
            polygon = upright(outline(points))
        case _:
            polygon = outline(fields.get("bbox"), sized=True, degrees=fields.get("rotation") or 0)
    illegible = fields.get("legibility") == "illegible" or fields.get("utf8_string") == "."
    return labelled_word(polygon, text, illegible or any(fields.get(k) in (True, "1") for k in ("iscrowd", "ignore")))
