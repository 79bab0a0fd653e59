import random
from contextlib import suppress

import pytest
from helpers import draw, run

from wildread import ConstraintError
from wildread.text.lexicon import plain_entries, read_lexicon


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        "Café \r\n\r\nExit\r\n", "Café\t12\nExit\t3\n", "Café,12\nExit,3", "Shops\nword;count\nCafé;1,5\nExit;3\n;",
        '"Café"\n"Exit"', "'Café'\n'Exit'", '"Café",\n"Exit",', '"Café","12"\n"Exit","3"', "sep=;\n;Café;\n;Exit;",
    ],
)  # fmt: skip
def test_a_file_as_people_save_it(content, encoding):
    assert plain_entries(read_lexicon(content.encode(encoding))) == ["Café", "Exit"]


@pytest.mark.parametrize(
    "entries", [["Smith, John", "Doe, Jane"], ["1,250", "3,50 €"], ['12" pizza', "a;b", "Exit"], ["Route 66", "Pier 4"]]
)
def test_entries_keep_their_own_marks(entries):
    assert plain_entries(read_lexicon("\n".join(entries).encode())) == entries


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"10023\tBolt\n10024\tNut", "several columns"), (b"Bakery,shop\nExit,sign", "several columns"),
        ("Exit\nDvořák".encode("cp1250"), "save it as UTF-8"), ("А123ВС".encode("cp1251"), "save it as UTF-8"),
        (b"Bakery, 12\nExit, 3", "several columns"), (b"\x89PNG\0\0\1\2", "not text"),
    ],
)  # fmt: skip
def test_what_is_unclear_is_refused(content, message):
    with pytest.raises(ConstraintError, match=message):
        read_lexicon(content)


def test_any_content_gives_entries_or_a_refusal():
    rng = random.Random(0)
    for _ in range(1000):
        content = "".join(rng.choices("ab1 \t,;|\"'\n\r", k=rng.randint(0, 12)))
        with suppress(ConstraintError):
            assert all(entry == entry.strip() != "" for entry in plain_entries(read_lexicon(content)))


@pytest.mark.parametrize(
    ("lexicon", "shown", "text"),
    [
        (["Bakery\t12\n", "Exit\t3\n"], "Bakery", "Bakery"), (['"Bakery"', '"Exit"'], "Bakery", "Bakery"),
        (["Exit", '"Tea, cake"'], "Tea, cake", "Tea, cake"), (["Bakery", "McDonald’s"], "McDonald's", "McDonald’s"),
        (["A–1", "A,1"], "A-1", "A–1"),
    ],
)  # fmt: skip
def test_the_library_matches_them(reader, lexicon, shown, text):
    assert reader.read_crop(draw(shown), lexicon=lexicon).text == text


def test_the_command_takes_two_columns(tmp_path):
    draw("McDonald's").save(tmp_path / "a.png")
    (tmp_path / "names.csv").write_text("Bakery,12\nMcDonald’s,3\n", "cp1252")
    assert "McDonald’s" in run("read", "--crop", "a.png", "--lexicon", "names.csv", cwd=tmp_path).stdout
