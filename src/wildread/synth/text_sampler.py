"""What the drawn samples say."""

import itertools
import re
import string
from collections.abc import Callable
from functools import cache

import wordfreq

from wildread.data.rng import Rng
from wildread.synth import foreign
from wildread.text.alphabet import DEFAULT_CHARACTERS, EUROPEAN_CHARACTERS, LATIN_1_LETTERS
from wildread.text.languages import LETTERS

_LETTERS = frozenset(string.ascii_letters + LATIN_1_LETTERS)
_AS_DIGITS = str.maketrans("abegstz", "4836572")
_ACCENTS = {"a": "àáâãäå", "e": "ééééèèêë", "i": "ìíîï", "o": "òóôõöö", "u": "ùúûüü", "n": "ñ", "c": "ç"}
_UNSTRESSED = str.maketrans("άέήίόύώΐΰ", "αεηιουωϊϋ")
_SIGNS = "&&---/+==:|<>%"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_UNITS = (
    "%",
    "%",
    "kg",
    "g",
    "ml",
    "L",
    "km",
    "m",
    "cm",
    "mm",
    "°C",
    "°F",
    "°",
    "V",
    "W",
    "h",
    "th",
    "oz",
    "p",
)
_PLATES = (
    "AA99 AAA", "AAA 9999", "AAA-9999", "9AAA999", "AA-999-AA", "A AA 9999", "9999 AAA", "AAA 999", "999 AAA",
    "AA 99 AA 9999", "AA 99999", "99-AAA-9", "AA 999AA", "A999AA", "AAA9A99", "99A-999.99", "AA9999", "999-AAA",
    "9AAA999", "AAA999", "AAA9999", "999AAA", "A99 AAA", "A99 9AA", "AA9 A9A", "9AA A99", "99A 9999", "999 9999",
    "99-A9 999.99", "99-A9 9999", "AA-999AA", "AA 9999 AA", "9A9 9999", "A999AA 99", "AAAA 999",
)  # fmt: skip
_PLATE_LETTERS = "ABCDEFGHJKLMNPRSTUVWXYZ" * 4 + "IOQ"
"""Most registries shun the letters that look like digits."""
_RECEIPT_WORDS = (
    "total", "subtotal", "tax", "VAT", "GST", "cash", "change", "qty", "item", "price", "amount", "discount",
    "date", "time", "tel", "fax", "invoice no", "receipt", "cashier", "card", "ref", "no.", "table", "due",
)  # fmt: skip


@cache
def _vocabulary(languages: tuple[str, ...], size: int, accented: bool) -> tuple[list[str], list[float]]:
    """Common words, with cumulative weights far flatter than their real frequencies."""
    ranked = [
        (word, (rank + 60) ** -0.7)
        for language in languages
        for rank, word in enumerate(wordfreq.top_n_list(language, size))
        if _LETTERS.issuperset(word.replace("'", "")) and word.isascii() != accented and len(word) < 18
    ]
    return [word for word, _ in ranked], list(itertools.accumulate(weight for _, weight in ranked))


LANGUAGE_SHARES = {
    "ru": 15, "el": 13, "uk": 4, "bg": 3, "sr": 2.5, "mk": 1.5, "be": 1.5, "de": 6, "fr": 6, "es": 5, "pl": 5, "cs": 4,
    "it": 3, "pt": 3.5, "tr": 3, "ro": 2.5, "hu": 2, "nl": 1.5, "sv": 1.5, "no": 1.2, "da": 1, "fi": 1, "sk": 1.5,
    "hr": 1.2, "sl": 0.7, "lt": 1.3, "lv": 1.3, "et": 0.7, "is": 1, "ca": 1, "eo": 0.4, "cy": 0.3, "ga": 0.2, "mt": 0.4,
}  # fmt: skip
"""Beside English."""
_AMOUNTS = (
    "₹# ₹# ₹# ₹_# ¥# ¥# #₽ #_₽ ₺# #_₺ #_₴ ₴# 9¢ #_€ €_# $_# £# RM# Rs.# #_zł #_Kč #_руб. -_# -_# −# –# (#) -$# $-# #- "
    "±# #_±_# 9×9 9_×_9 9_÷_9 9½ 9½ 9¼ 9¾ ½ ¼ ¾ #_m² 9_cm³ 9m² #_µm 9_µg 10^ 10^ x^ 9^ #‰ №_9 №9 §_9 §9 ©_9 9° 9_°C "
    "9º 9ª .9 .9 .9 -.9 $.9 .9_ml 9._9 9_-_9 9–9 9_→_9 9_·_9 #_% 9:9 9/9 9,9,9 <9 >_9 ~9 +_# =_#"
)
"""`#` is a price, `9` a small number, `^` a raised one and `_` a space."""


@cache
def frequent_words(language: str) -> tuple[list[str], list[float]] | None:
    """With cumulative weights a little flatter than their real frequencies. None if wordfreq has no such list."""
    if language in ("no", "hr"):
        listed = {"no": "nb", "hr": "sh"}[language]
    elif (listed := language) not in wordfreq.available_languages("small"):
        return None
    letters = frozenset(LETTERS[language] + "'")
    words = [re.sub(r"σ\b", "ς", word) for word in wordfreq.top_n_list(listed, 30_000, "small")]
    words = [word for word in words if letters.issuperset(word) and len(word) < 18]
    return words, list(itertools.accumulate((rank + 8) ** -0.85 for rank in range(len(words))))


_WESTERN = ("de", "fr", "es", "pt", "it", "sv", "da", "is", "ms")


class TextSampler:
    def __init__(self, rng: Rng, european: bool = False) -> None:
        """Unless `european`, it keeps to the default alphabet."""
        self.rng, self._characters = rng, EUROPEAN_CHARACTERS if european else DEFAULT_CHARACTERS
        kinds: dict[Callable[[], str], float] = {
            self.word: 58, self.name: 9, self.punctuated: 5, self.accented: 3, self.number: 6, self.price: 3.5,
            self.date: 1.5, self.code: 7, self.repeat: 1.5, self.lone: 3, self.address: 1, self.jumble: 1.5,
        }  # fmt: skip
        if european:
            kinds |= {self.european_word: 45, self.amount: 7, self.with_unknown_glyph: 7}
        self._kinds, self._cumulative = list(kinds), list(itertools.accumulate(kinds.values()))

    def token(self) -> str:
        """A word of any kind."""
        return self.rng.choices(self._kinds, cum_weights=self._cumulative)[0]()

    def _pick(self, languages: tuple[str, ...] = ("en",), size: int = 80_000, accented: bool = False) -> str:
        words, cumulative = _vocabulary(languages, size, accented)
        return self.rng.choices(words, cum_weights=cumulative)[0]

    def _case(self) -> Callable[[str], str]:
        cases: list[Callable[[str], str]] = [_upper, string.capwords, str.lower]
        return self.rng.choices(cases, [52, 27, 21])[0]

    def _digits(self, low: int, high: int) -> str:
        return "".join(self.rng.choices("00112345678923456789", k=self.rng.randint(low, high)))

    def word(self) -> str:
        return self._case()(self._pick())

    def name(self) -> str:
        """Pronounceable, but in no English word list: foreign words, brand names and slips."""
        rng, word = self.rng, self._pick()
        kind, cut = rng.random(), rng.randint(1, len(word))
        if kind < 0.4:
            word = self._pick(_WESTERN, 12_000)
        elif kind < 0.7:
            other = self._pick()
            word = word[:cut] + other[rng.randrange(len(other)) :]
        elif kind < 0.82:
            word = word[: cut - 1] + rng.choice(string.ascii_lowercase) + word[cut:]
        elif kind < 0.92:  # a digit for a letter like it, as on a vanity plate
            word = word[: cut - 1] + word[cut - 1 : cut + 1].translate(_AS_DIGITS) + word[cut + 1 :]
        else:
            return word[:6].capitalize() + self._pick()[:6].capitalize()
        return self._case()(word[:14])

    def accented(self) -> str:
        if self.rng.chance(0.4):  # in a word that gives no hint of it, so that it must be seen
            word = self._pick(size=20_000)
            if places := [place for place, letter in enumerate(word) if letter in _ACCENTS]:
                place = self.rng.choice(places)
                return self._case()(word[:place] + self.rng.choice(_ACCENTS[word[place]]) + word[place + 1 :])
        return self._case()(self._pick(_WESTERN, 12_000, accented=True))

    def european_word(self) -> str:
        rng = self.rng
        (language,) = rng.choices(list(LANGUAGE_SHARES), list(LANGUAGE_SHARES.values()))
        if listed := frequent_words(language):
            words = [listed[0][int(len(listed[0]) * rng.random() ** 2)] for _ in range(3)]
            return self._case()(min(words, key=str.isascii))  # plain letters have their turn in English words
        return self._case()("".join(rng.choices(LETTERS[language], k=rng.randint(3, 8))).lower().replace("\u0307", ""))

    def amount(self) -> str:
        """Prices and measures, with their signs."""
        rng = self.rng
        parts: dict[str, Callable[[], str]] = {
            "#": lambda: self.price().strip("-+$£€%"),
            "9": lambda: str(int(rng.log_uniform(1, 300))),
            "^": lambda: "".join(rng.choices("⁰¹²³⁴⁵⁶⁷⁸⁹", k=rng.choice([1, 1, 2]))),
            "_": lambda: " ",
        }
        return "".join(parts[c]() if c in parts else c for c in rng.choice(_AMOUNTS.split()))

    def with_unknown_glyph(self) -> str:
        rng, symbol = self.rng, self.rng.choice(foreign.SYMBOLS)
        if rng.chance(0.3):
            word = self._pick(size=20_000)
            place = rng.randrange(len(word))
            word = word[:place] + rng.choice(foreign.LETTERS) + word[place + 1 :]
            return word.upper() if rng.chance(0.4) else word
        return rng.choice([symbol, symbol + self._digits(1, 4), self._digits(1, 4) + symbol])

    def abbreviation(self) -> str:
        """As a till shortens an item's name."""
        word = self._pick(size=20_000).upper()
        return (word[0] + re.sub("[AEIOU]", "", word[1:]) if self.rng.chance(0.6) else word)[: self.rng.randint(3, 8)]

    def punctuated(self) -> str:
        forms = "#. #. #, #, #! #! #? #: #: #; #'s #'s (#) (# #) \"#\" \"# '#' #-# #-# #/# #&# #... *# -# #- [#] @#"
        form = self.rng.choice(forms.split())
        return self._case()("".join(self._pick(size=20_000) if c == "#" else c for c in form))

    def number(self) -> str:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.45:
            return self._digits(2, rng.choice([3, 4, 4, 9]))
        if kind < 0.55:
            return str(rng.randint(1850, 2040))
        if kind < 0.7:
            groups = (self._digits(2, 4) for _ in range(rng.randint(2, 3)))
            return rng.choice(["", "", "", "+", "#", f"({self._digits(2, 3)}) "]) + rng.choice("- .").join(groups)
        if kind < 0.8:
            return f"{int(rng.log_uniform(1e3, 1e8)):,}".replace(",", rng.choice(",, ."))
        return self._digits(1, 3) + rng.choice(_UNITS)

    def price(self) -> str:
        rng = self.rng
        amount = str(int(rng.log_uniform(0.3, 3000)))
        if rng.chance(0.8):
            amount += rng.choice("...,") + rng.choice(["00", "99", "50", self._digits(1, 3), self._digits(2, 2)])
        return rng.choice(["#", "#", "#", "-#", "-#", "$#", "$#", "£#", "€#", "#€", "+#", "#%"]).replace("#", amount)

    def date(self) -> str:
        rng = self.rng
        day, month, year = rng.randint(1, 31), rng.randint(1, 12), rng.randint(1970, 2045)
        mark, clock = rng.choice("//.-"), f"{rng.randrange(24):02}:{rng.randrange(60):02}"
        return rng.choice([
            f"{day:02}{mark}{month:02}{mark}{year}", f"{month}{mark}{day}{mark}{year % 100:02}", f"{day}/{month}",
            f"{year}-{month:02}-{day:02}", self._case()(f"{day} {_MONTHS[month - 1]} {year}"), clock,
            f"{clock}:{rng.randrange(60):02}", self._case()(f"{month}{rng.choice(['am', 'pm', ':30pm'])}"),
        ])  # fmt: skip

    def code(self) -> str:
        """No language helps here, and look-alikes are common."""
        rng, capitals = self.rng, string.ascii_uppercase
        pools = [
            capitals,
            capitals,
            capitals + string.digits * 2,
            string.ascii_letters + string.digits,
            rng.choice(["O0I1lS5B8Z2", "OO00II11" + string.digits]),
        ]
        groups = rng.choices([1, 2, 3], [7, 2, 1])[0]
        pool = rng.choices(pools, [2, 2, 5, 1.5, 1])[0]
        parts = ("".join(rng.choices(pool, k=rng.randint(2, 7 - groups))) for _ in range(groups))
        return rng.choice("---/._").join(parts)

    def repeat(self) -> str:
        rng = self.rng
        pool = rng.choice([string.digits, "0001", "01", "IIXV", string.ascii_uppercase, string.ascii_lowercase])
        runs = [rng.choice(pool) * rng.randint(1, 2), rng.choice(pool) * rng.randint(2, 6)]
        return "".join(runs if rng.chance(0.7) else runs[::-1])

    def lone(self) -> str:
        return self.rng.choice(string.digits * 4 + string.ascii_uppercase * 2 + "abdefghkmnrty&&$€£%?@#")

    def address(self) -> str:
        forms = r"www.#.com www.#.com #.com #@#.org #.co.uk https://#.net #_# __#__ __#__.# #__# #_9.pdf #?#=9 /#/#"
        forms += r" #=9&# C:\# #(9) <#>"
        parts = {"#": lambda: self._pick(size=20_000), "9": lambda: self._digits(1, 3)}
        return "".join(parts[c]() if c in parts else c for c in self.rng.choice(forms.split()))

    def jumble(self) -> str:
        """Gives the rarest characters their turn."""
        characters = list(self.code()[:4])
        for _ in range(self.rng.randint(1, 3)):
            characters.insert(self.rng.randint(0, len(characters)), self.rng.choice(self._characters[1:]))
        return "".join(characters)

    def phrase(self, longest: int = 30) -> str:
        rng, case, length = self.rng, self._case(), self.rng.randint(6, longest)
        words: list[str] = []
        while len(words) < 2 or len(" ".join(words)) < length:
            common = case(self._pick(size=rng.choice([60, 3000, 80_000]))) + (rng.choice(",.:") * rng.chance(0.08))
            words.append(self.token() if rng.chance(0.25) else rng.choice(_SIGNS) if rng.chance(0.07) else common)
        return " ".join(words)[: longest + 4].strip()

    def receipt_line(self) -> str:
        rng, case = self.rng, self._case()
        item, key = (
            case(self.phrase(14)),
            case(rng.choice(_RECEIPT_WORDS)) + rng.choice(["", "", ":", " :"]),
        )
        value = rng.choice([self.price, self.price, self.number, self.date, self.code])()
        if rng.chance(0.22):
            rule, serial = rng.choice("***-=#") * rng.randint(2, 4), f"{self._digits(4, 7)}-{self.code()[:1]}"
            word, share = case(self._pick(size=3000)), f"{rng.choice(['@', '@', '@ ', ' '])}{rng.randint(0, 25)}%"
            return rng.choice([
                f"{rule} {word} {rule}", f"{rule}{word}", f"{word} {rule}", f"({key} {value})", f"{word} ({serial})",
                f"{word}{share} {self.price()}", f"{word[:2]}/{key}".title(), f"{key} {self._digits(8, 14)}",
                f"{rule[0] * rng.randint(4, 12)}{self._digits(4, 4)}",
            ])  # fmt: skip
        return rng.choice([
            f"{key} {value}", f"{key} {value}", f"{item} {self.price()}", f"{rng.randint(1, 9)} {item}", value, value,
            f"{rng.randint(1, 12)} {rng.choice('xX@*')} {self.price()}", f"{self.date()} {value}", key,
            f"{rng.choice('--+=:$')} {value}", f"{key}{'.' * rng.randint(2, 9)}{value}" if rng.chance(0.3) else item,
        ])  # fmt: skip

    def plate(self) -> str:
        rng, pools = self.rng, {"A": _PLATE_LETTERS, "9": string.digits}
        if rng.chance(0.05):  # chosen by its owner
            return (self.word() if rng.chance(0.5) else self.name()).upper()[:7]
        form = rng.choice(_PLATES) if rng.chance(0.85) else rng.choices("A9", k=rng.randint(5, 7))
        return "".join(rng.choice(pools.get(c, c)) for c in form)

    def display(self) -> str:
        """Half of the numbers have no point, or a model would guess one wherever it can't see."""
        rng = self.rng
        parts = self._digits(1, rng.choice([2, 2, 2, 4])), self._digits(1, rng.choice([1, 1, 2]))
        number = rng.choice([".", ""]).join(parts)
        clock = f"{rng.randrange(24)}:{rng.randrange(60):02}"
        return rng.choice([self._digits(1, 7), *[number] * 7, clock, f"-{number}"])


def _upper(text: str) -> str:
    """Ÿ is outside Latin-1, and Greek capitals drop their accents."""
    return text.replace("ÿ", "y").translate(_UNSTRESSED).upper()
