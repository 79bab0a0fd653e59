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
