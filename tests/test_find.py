import random
import re
from dataclasses import replace

import pytest
from helpers import ROOT, draw
from PIL import Image
from typeset import scene_from

from wildread import Alternative, ConstraintError

PRICE, SIGNED = r"\d+\.\d\d", r"-?\d+\.\d\d"


def texts(line, pattern=None, **constraint):
    found = scene_from(line, tight=True).find(pattern, **constraint)
    assert all("".join(char.text for char in match.chars) == match.text for match in found)
    return [match.text for match in found]


@pytest.mark.parametrize(
    "line",
    [
        *("RM96.20", "RM 96.20", "(£96.20),", "US$96.20", "Rs.96.20", "TOTAL:96.20", "TOTAL96.20", "Tea.....96.20"),
        *("Tea-----96.20", "96.20zł", "96.20руб", "96.20A", "96.20/kg", "2@96.20", "25 96.20", "RM96. 20", "96.20."),
        *("Итого 96.20 €", "\ufffd 96.20", "96.20   -", "ΣΥΝΟΛΟ 96.20"),
    ],
)
def test_a_price_is_found_among_its_marks_and_letters(line):
    assert texts(line, PRICE) == ["96.20"]


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        *((line, PRICE) for line in ("96.205", "1,096.20", "1'096.20", "1.96.20", "05.01.2024", "1O6.20", "l96.20")),
        *((line, PRICE) for line in ("\ufffd96.20", "96.20\ufffd", "1.50e10", "A1B2.50", ".96.20")),
        *((line, r"\d+") for line in ("AB12", "12AB", "H2O", "12:30", "1/2", "4.50", "$.50", ".50", "10²", "ID-7")),
        ("RM196.20", r"\d\d\.\d\d"),
        ("1 234,50", r"\d{3},\d\d"),
        ("12 500 zł", r"\d{3}"),
        ("SUBTOTAL SUB-TOTAL TOTALS TOTAL's", "TOTAL"),
        ("the so", "[A-Z]+"),
    ],
)
def test_part_of_a_longer_number_or_word_is_no_match(line, pattern):
    assert texts(line, pattern) == []


@pytest.mark.parametrize(
    "line",
    ["-5.00", "- 5.00", "-  5.00", "-$5.00", "$-5.00", "- RM 5.00", "-RM5.00", "RM-5.00", "Coupon-5.00", "(-5.00)"],
)
def test_a_minus_is_never_dropped(line):
    assert texts(line, PRICE) == texts(line, allow="0123456789.") == texts(line, lexicon=["5.00"]) == []
    assert texts(line, SIGNED) == texts(line, allow="0123456789.-") == ["-5.00"]


@pytest.mark.parametrize(
    ("line", "pattern", "wanted"),
    [
        ("5.00- 6.00-F 7.00 -", PRICE, []),
        ("5.00- 6.00-F 7.00 -", PRICE + "-", ["5.00-", "6.00-", "7.00-"]),
        ("RM-5.00 RM - 5.00", "RM" + PRICE, []),
        ("TOTAL - 5.00", "TOTAL " + PRICE, []),
        ("- 5 and -6", r"\d+", []),
        ("AB - 1234, CD-5678", r"[A-Z]{2}\d{4}", ["AB1234", "CD5678"]),
        ("51F-123.45", r"\d\dF\d{3}\.\d\d", ["51F123.45"]),
        ("9:00 - 17:00", r"\d+:\d\d", ["9:00", "17:00"]),
        ("05.01.2024 - 06.01.2024", r"[\d.]{10}", ["05.01.2024", "06.01.2024"]),
        ("Shop - 12 High Street", r"\d+ \w+ Street", ["12 High Street"]),
        ("1 234,50", r"\d+,\d\d", ["1234,50"]),
        ("1   234.50", PRICE, ["234.50"]),
        ("RM96 No.5 100zł", r"\d+", ["96", "5", "100"]),
        ("25 48", r"\d+", ["25", "48"]),
        ("COLLECT BY CAR", "[A-Z]+", ["COLLECT", "BY", "CAR"]),
        ("482 937", r"\d{6}", ["482937"]),
        ("482 937 56", r"\d{6}", []),
        ("AB12 cOS", r"[A-Z]{2}\d\d [A-Z]{3}", ["AB12 COS"]),
        ("AB12\nCDE", r"[A-Z]{2}\d\d ?[A-Z]{3}", ["AB12 CDE"]),
        ("Total Итого", re.compile("total|итого", re.IGNORECASE), ["Total", "Итого"]),
        ("價 5", "價", ["價"]),
        ("Total", "₹5|價", []),
    ],
)
def test_what_a_pattern_finds(line, pattern, wanted):
    assert texts(line, pattern) == wanted


def test_allow_and_lexicon():
    assert texts("Hello. Tea.....4.50 RM2.00", allow="0123456789.") == ["4.50", "2.00"]
    assert texts("AMOUNT DUE:4.50 АПТЕКА", lexicon=iter(["Amount due", "аптека"])) == ["Amount due", "аптека"]
    for bad in ({}, {"lexicon": "total"}, {"pattern": "("}):
        with pytest.raises(ConstraintError):
            scene_from("Total").find(**bad)


def test_a_match_has_its_own_box_and_its_words_doubt():
    part, run = scene_from("RM96.20 and - 5.00").find(SIGNED)
    assert (part.box, part.confidence) == ((3020, 3000, 3070, 3020), 0.9)
    assert (run.box, run.confidence) == ((3120, 3000, 3180, 3020), 0.81)
    assert [char.polygon[0][0] for char in run.chars] == [3120, 3140, 3150, 3160, 3170]


@pytest.mark.parametrize(
    ("read", "other", "chance", "wanted"),
    [("4.5O", "4.50", 0.3, [("4.50", 0.3)]), ("4.5O", "4.50", 0.05, []), ("-4.50", "4.50", 0.3, [])],
)
def test_a_likely_runner_up_can_match(read, other, chance, wanted):
    scene = scene_from(f"Paid {read} today")
    scene.words[1] = replace(scene.words[1], confidence=0.6, alternatives=[Alternative(other, chance)])
    assert [(match.text, match.confidence) for match in scene.find(PRICE)] == wanted


@pytest.mark.parametrize("seed", range(40))
def test_the_amounts_of_any_line_are_found_whole_with_their_signs(seed):
    rng = random.Random(seed)
    amounts = [(rng.choice(["", "", "-", "- "]), f"{rng.uniform(0, 2000):.2f}") for _ in range(4)]
    before, after = ["", "$", "RM", "EUR ", "£ "], ["", ",", " €", "zł", ")"]
    line = " ".join(f"item {sign}{rng.choice(before)}{number}{rng.choice(after)}" for sign, number in amounts)
    assert texts(line, SIGNED) == [sign.strip() + number for sign, number in amounts]
    assert texts(line, PRICE) == [number for sign, number in amounts if not sign]


@pytest.mark.parametrize("seed", range(40))
def test_a_match_in_any_text_fits_its_pattern(seed):
    rng = random.Random(seed)
    line = "".join(rng.choices("0123 .,-$RMa(\ufffd\n", k=80))
    for pattern in (SIGNED, r"\d+", r"[A-Z]+ ?-?\d+", r"\S+"):
        assert all(re.fullmatch(pattern, text) for text in texts(line, pattern))


def test_the_table_in_the_docs_is_true():
    rows = re.findall(
        r"^\| `(.*?)` \| `(.*?)` \|(.*?)\|.*\|$", (ROOT / "docs/photos.md").read_text("utf-8"), re.MULTILINE
    )
    assert len(rows) > 5
    for line, pattern, found in rows:
        assert texts(line, pattern) == re.findall("`(.*?)`", found)


@pytest.mark.parametrize("tilt", [0, 9])
def test_the_recipe_for_a_total(tmp_path, monkeypatch, capsys, tilt):
    rows = {"Kettle": "90.00", "Sub Total": "90.00", "TOTAL": "RM96.20", "Cash": "100.00", "Total tax": "6.20"}
    receipt = draw("\n".join(f"{label:20}{amount:>8}" for label, amount in rows.items()), "DejaVuSansMono", margin=60)
    receipt.rotate(tilt, Image.Resampling.BICUBIC, True, fillcolor="white").save(tmp_path / "receipt.jpg")
    monkeypatch.chdir(tmp_path)
    recipe = (ROOT / "docs/recipes.md").read_text("utf-8").partition("## A receipt's total")[2]
    exec(re.search(r"```python\n(.*?)```", recipe, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "96.20\n"
