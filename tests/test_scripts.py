import random
from collections import Counter

import pytest

from wildread import WildreadError
from wildread.text.alphabet import EUROPEAN_CHARACTERS, EUROPEAN_CLASSES, UNKNOWN, Alphabet
from wildread.text.constraints import constrain
from wildread.text.languages import LETTERS, language_codes
from wildread.text.scripts import CYRILLIC, LATIN, restore_scripts, script_votes, to_classes

EUROPEAN = Alphabet(EUROPEAN_CLASSES)


def through_classes(line, page=None, **options):
    return " ".join(restore_scripts(EUROPEAN.spell(line).split(), page, **options))


def test_the_alphabet_spells_every_language_and_mark():
    marks = "¥₹₽₺₴¢§©®™±×÷µ²³½¼¾«»¿¡•→№‰"
    assert not EUROPEAN.missing(EUROPEAN.spell("".join(LETTERS.values()) + marks + EUROPEAN_CHARACTERS))
    assert set("".join(LETTERS.values()) + marks) <= set(EUROPEAN.readable)
    assert len(set(EUROPEAN_CLASSES)) == len(EUROPEAN_CLASSES) and UNKNOWN not in EUROPEAN.readable
    assert EUROPEAN.spell("“It’s ﬁne” – ok…") == '"It\'s fine" - ok...'


def test_look_alikes_share_a_class_only_in_an_alphabet_made_for_that():
    assert EUROPEAN.spell("AАΑ") == "AAA"
    assert Alphabet("AА").spell("AА") == "AА"


@pytest.mark.parametrize(
    "line",
    [
        "Москва и Тверь", "я с ней, а он у нас", "Ο ΚΟΣΜΟΣ ΚΑΙ Η ΘΑΛΑΣΣΑ", "το νερό μου", "TAXI OK a copy", "5 µm",
        "Total ЖЮЩЯЫ due", "пакет apt-get с Debian", "Wrocław i Kraków", "Київ і Львів", "PDF-файл",
    ],
)  # fmt: skip
def test_context_chooses_the_script(line):
    assert through_classes(line) == line


def test_a_line_of_look_alikes_takes_its_pages_script_but_not_that_of_one_stray_word():
    assert through_classes("КАССА") == "KACCA"
    assert through_classes("КАССА", script_votes(["Добро пожаловать"])) == "КАССА"
    assert through_classes("TAXI", script_votes(["Ждд"])) == "TAXI"
    assert through_classes("КАССА", allowed={CYRILLIC}) == "КАССА"


def test_random_lines_of_one_language_come_back_whole():
    rng = random.Random(0)
    for code in LETTERS.keys() - {"sr"}:
        words = ["".join(rng.choices(LETTERS[code], k=rng.randint(1, 9))) for _ in range(30)]
        assert restore_scripts([to_classes(word) for word in words]) == words, code


def test_an_english_word_never_gets_a_cyrillic_letter():
    page = Counter({CYRILLIC: 500, LATIN: 3})
    assert through_classes("Здесь there are the Exit signs", page) == "Здесь there are the Exit signs"


@pytest.mark.parametrize(
    ("constraint", "shown", "text"),
    [
        ({"pattern": r"[А-Я]\d{3}[А-Я]{2}"}, "A123BC", "А123ВС"),
        ({"pattern": r"[A-Z]\d{3}[A-Z]{2}"}, "А123ВС", "A123BC"),
        ({"pattern": r"\w+"}, "Москва", "Москва"),
        ({"lexicon": ["Москва", "Tver"]}, "MOCKBA", "Москва"),
        ({"lexicon": ["Москва", "Tver"]}, "москва", "Москва"),
        ({"lexicon": ["Αθήνα"]}, "ΑΘΉΝΑ", "Αθήνα"),
        ({"allow": "ABC"}, "АБ", None),
    ],
)
def test_constraints_match_in_either_script(constraint, shown, text):
    settings = {"allow": None, "pattern": None, "lexicon": None} | constraint
    assert constrain(EUROPEAN, **settings).render(shown) == text


def test_an_unknown_language_lists_the_known_ones():
    assert language_codes("PL, en") == language_codes(["en", "pl"]) == ["en", "pl"]
    for wrong in (["zh"], [], "polish"):
        with pytest.raises(WildreadError, match="be, bg, ca"):
            language_codes(wrong)
