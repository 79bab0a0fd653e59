"""Formats that aren't read are named, with what to export in their place."""

import re
from pathlib import Path

from wildread.data.formats.entry import NoLabelsError

YOLO_LINE = re.compile(r"\s*\d+( +-?[01](\.\d+)?(e-\d+)?){4,}\s*$")
_SHEET = "a CSV with the columns file, x, y, w, h and text"
_FORMATS = [
    (r"\A\s*<(?s:.*)<annotations>", "CVAT's XML", "export from CVAT as COCO or as ICDAR Localization"),
    (r"\A\s*<(?s:.*)(PcGts|alto\b|ocr_page)", "PAGE XML, ALTO or hOCR", f"convert it to {_SHEET}"),
    (r"\A\s*<(?s:.*)(<object>|<filename>)", "Pascal VOC's XML", f"export as COCO, or as {_SHEET}"),
    (r"\A\s*<[?!]?\w", "XML", f"export as COCO, or as {_SHEET}"),
    (r'"from_name"\s*:|"original_width"+\s*:', "Label Studio's export", f"convert it to {_SHEET}, in pixels"),
    (r'region_shape_attributes|"shape_attributes"|"_via_', "VGG Image Annotator's export", "export from it as COCO"),
    (r'"coordinates"\s*:\s*\{', "Create ML's JSON", f"export as COCO, or as {_SHEET}"),
    (rf"\A{YOLO_LINE.pattern}", "YOLO's format", f"it holds no texts, so label them in LabelMe or in {_SHEET}"),
]


def refuse_unsupported(path: Path, lines: list[str]) -> None:
    start = "\n".join(line[:20_000] for line in lines)[:20_000]
    for pattern, name, advice in _FORMATS:
        if re.search(pattern, start, re.MULTILINE):
            raise NoLabelsError(f"{path}: {name}, which wildread doesn't read; {advice}")
