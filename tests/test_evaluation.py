import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import draw, encode, run

from wildread.evaluation.protocols import Protocol
from wildread.evaluation.scores import SetScore, calibration_error


@pytest.mark.parametrize(
    ("protocol", "kept"), [("exact", "Café 24/7 €½"), ("36", "cafe24712"), ("62", "Cafe24712"), ("94", "Cafe24/712")]
)
def test_protocols(protocol, kept):
    assert Protocol(protocol).normalise("Cafe\u0301 24/7 €½") == kept


def test_scores_skip_and_count():
    score = SetScore(Protocol.P36)
    for label, text in [
        ("Shop!", "SHOP"),
        ("abcd", "abxd"),
        ("gone", None),
        ("&", "&"),
        ("x" * 26, ""),
        ("y" * 25, ""),
    ]:
        score.add(label, text)
    assert (score.count, score.skipped, score.accuracy, score.similarity) == (4, 2, 25, 43.75)


@pytest.mark.parametrize("protocol", ["36", "62", "94"])
@pytest.mark.parametrize(
    ("label", "other"), [("АПТЕКА 24", "ЖЖЖ 24"), ("мой", "мои"), ("Łódź", "ódź"), ("出口", "入口"), ("किला", "कुला")]
)
def test_letters_outside_ascii_count(protocol, label, other):
    score = SetScore(Protocol(protocol))
    score.add(label, label), score.add(label, other)
    assert (score.count, score.right) == (2, 1)


def test_case_is_set_aside_in_any_script():
    assert Protocol.P36.normalise("Καφές, Аптека") == Protocol.P36.normalise("ΚΑΦΕΣ АПТЕКА")


@pytest.mark.parametrize(("label", "skipped"), [("a" * 25 + "!", True), ("a " * 25, False), ("é" * 25 + "€", False)])
def test_the_length_limit_comes_before_punctuation_is_dropped(label, skipped):
    assert Protocol.P36.skips(label) is skipped


def test_calibration_error():
    assert calibration_error([0.95] * 10 + [0.25] * 4, [True] * 9 + [False] + [True] + [False] * 3) == pytest.approx(
        50 / 14
    )


def test_the_command_takes_the_plain_mean_over_a_folder_of_sets(tmp_path):
    images = [{"bytes": encode(draw(word)), "path": None} for word in ("HOTEL", "Garden", "2024", "Exit")]
    pq.write_table(pa.table({"image": images, "text": ["hotel", "Garden", "2025", "..."]}), tmp_path / "a.parquet")
    draw("OPEN").save(tmp_path / "open.png")
    (tmp_path / "b.tsv").write_text("open.png\tOPEN\nlost.png\tSHUT\n")
    result = run("eval", tmp_path, "--protocol", "36", "--json")
    report = json.loads(result.stdout)
    assert report["mean"] == pytest.approx((200 / 3 + 50) / 2)
    assert (report["sets"]["a"]["count"], report["sets"]["a"]["skipped"]) == (3, 1)
    assert result.returncode == 1
    assert "b.tsv, line 2" in result.stderr
    assert run("eval", tmp_path / "a.parquet").stdout.splitlines()[-1].split()[:2] == ["mean", "25.0"]
