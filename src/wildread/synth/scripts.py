"""Letters of scripts that the models don't read. Text in them is labelled empty."""


def _span(first: int, last: int, step: int = 1) -> str:
    return "".join(map(chr, range(first, last + 1, step)))


SCRIPTS = {
    "han": _span(0x4E08, 0x9F9F, 7),
    "kana": _span(0x3042, 0x3093) + _span(0x30A2, 0x30F3),
    "hangul": _span(0xAC00, 0xD7A3, 28),
    "arabic": _span(0xFE8D, 0xFEF4),  # the joined forms, since nothing here shapes text
    "hebrew": _span(0x5D0, 0x5EA),
    "devanagari": _span(0x915, 0x928) + _span(0x92A, 0x930),
    "tamil": "கஙசஞடணதநமயரலவழளறன",
    "thai": _span(0xE01, 0xE2E),
    "cyrillic": "БГДЖЛФЦЧШЩЪЫЭЮЯЙ",  # only those unlike any Latin letter
    "greek": "ΓΔΘΛΞΠΣΦΨΩδζθλξπσφψ",
}
