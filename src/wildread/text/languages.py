"""The languages that the European alphabet covers, and the letters of each."""

import string
from collections.abc import Iterable

from wildread.errors import WildreadError

_LATIN = {
    "ca": "àçèéíïòóúü", "cs": "áčďéěíňóřšťúůýž", "cy": "àáâäèéêëîïôöûŵŷ", "da": "åæéø", "de": "äöüßé", "en": "é",
    "eo": "ĉĝĥĵŝŭ", "es": "áéíñóúü", "et": "äõöüšž", "eu": "ñü", "fi": "åäöšž", "fr": "àâæçèéêëîïôœùûüÿ",
    "ga": "áéíóú", "hr": "ćčđšž", "hu": "áéíóöőúüű", "is": "áæðéíóöúýþ", "it": "àèéìíîòóùú", "lt": "ąčėęįšūųž",
    "lv": "āčēģīķļņšūž", "mt": "àċèġħìòùż", "nl": "áèéëíïóöúü", "no": "àåæèéòóôø", "pl": "ąćęłńóśźż",
    "pt": "àáâãçéêíóôõúü", "ro": "ăâîșțşţ", "sk": "áäčďéíĺľňóôŕšťúýž", "sl": "ćčđšž", "sq": "çë", "sv": "åäéö",
    "tr": "âçğıİîöşûü",
}  # fmt: skip
_OTHERS = {
    "be": "абвгдеёжзійклмнопрстуўфхцчшыьэюя",
    "bg": "абвгдежзиѝйклмнопрстуфхцчшщъьюя",
    "el": "αβγδεζηθικλμνξοπρσςτυφχψωάέήίόύώϊϋΐΰ",
    "mk": "абвгдѓеѐжзѕиѝјклљмнњопрстќуфхцчџш",
    "ru": "абвгдеёжзийклмнопрстуфхцчшщъыьэюя",
    "sr": "абвгдђежзијклљмнњопрстћуфхцчџш" + string.ascii_lowercase + _LATIN["hr"],
    "uk": "абвгґдеєжзиіїйклмнопрстуфхцчшщьюя",
}
LETTERS = {
    code: small + "".join(capital for letter in small if len(capital := letter.upper()) == 1)
    for code, small in sorted(({code: string.ascii_lowercase + own for code, own in _LATIN.items()} | _OTHERS).items())
}
"""By ISO 639-1 code."""


def language_codes(languages: Iterable[str]) -> list[str]:
    """From a list of codes, or one string with commas between them."""
    parts = languages.split(",") if isinstance(languages, str) else languages
    codes = sorted({str(code).strip().lower() for code in parts})
    if unknown := [code for code in codes or [""] if code not in LETTERS]:
        raise WildreadError(f"{unknown[0]!r} is not a language that wildread knows; they are {', '.join(LETTERS)}")
    return codes


def letters_of(codes: Iterable[str]) -> frozenset[str]:
    return frozenset("".join(LETTERS[code] for code in codes))
