"""Video files as people have them, and the command."""

import io
import re
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import openpyxl
import pytest
from filming import film, frame, noisy
from helpers import ROOT, draw, encode, rows_of
from PIL import Image

from wildread import ImageError, WildreadError
from wildread.bulk.batches import BatchReader
from wildread.sources import video as source
from wildread.sources.video import frames_of, is_video

SIGNS = [frame(("HOTEL", 60, 40))] * 6 + [frame(("Garden", 90, 50))] * 6


@pytest.fixture(scope="module")
def signs(tmp_path_factory):
    return film(tmp_path_factory.mktemp("video") / "signs.mp4", SIGNS).read_bytes()


@pytest.mark.parametrize(
    ("form", "codec"),
    [
        ("mp4", "libx264"), ("mov", "mpeg4"), ("matroska", "libx264"), ("webm", "libvpx"), ("avi", "libx264"),
        ("mpegts", "libx264"), ("flv", "flv"), ("asf", "wmv2"), ("h264", "libx264"),
    ],
)  # fmt: skip
def test_a_video_is_known_by_content_and_timed_from_its_first_frame(tmp_path, form, codec):
    path = film(tmp_path / "clip.jpg", SIGNS, codec=codec, form=form)
    frames = list(frames_of(path))
    assert is_video(path)
    assert [each.start for each in frames] == pytest.approx(np.arange(12) / 10, abs=0.002)
    assert np.abs(frames[8].pixels().astype(int) - SIGNS[8]).mean() < 4


def test_pictures_and_texts_are_no_videos(tmp_path):
    others = [encode(draw("a"), form) for form in ("PNG", "JPEG", "AVIF", "GIF", "WEBP")]
    others += [b"", b"G" * 2000, b"The free software", b"\0\0\0\x18ftypM4A \0\0\0\0"]
    assert not any(map(is_video, others))
    assert not is_video(tmp_path) and not is_video(tmp_path / "none.mp4")


@pytest.mark.parametrize(("angle", "mirrored"), [(90, False), (180, False), (-90, False), (0, True), (90, True)])
def test_a_phones_turn_is_undone(tmp_path, angle, mirrored):
    stored = np.rot90(SIGNS[0][:, ::-1] if mirrored else SIGNS[0], -angle // 90)
    path = film(tmp_path / "a.mov", [stored] * 2, prepare=lambda s: s.set_display_rotation(angle, hflip=mirrored))
    first = next(frames_of(path))
    assert np.abs(first.pixels().astype(int) - SIGNS[0]).mean() < 3
    assert first.grey().size == (320, 128)


def test_oblong_pixels_are_made_square(tmp_path):
    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = film(tmp_path / "a.mp4", [SIGNS[0][:, ::2]] * 2, prepare=squeeze)
    assert next(frames_of(path)).pixels().shape == (128, 320, 3)


def test_a_variable_frame_rate_gives_true_times(reader, tmp_path):
    frames = [frame(), SIGNS[0], SIGNS[-1], SIGNS[-1], frame(), frame()]
    path = film(tmp_path / "slides.mkv", frames, [0, 40, 30_000, 30_020, 31_500, 31_540])
    assert [(t.text, t.start, t.end) for t in reader.read_video(path)] == [("HOTEL", 0.04, 30), ("Garden", 30, 31.5)]


def test_bytes_open_files_and_animations_are_videos(reader, signs):
    first, *rest = map(Image.fromarray, SIGNS)
    for video in (signs, io.BytesIO(signs), encode(first, "GIF", save_all=True, append_images=rest, duration=100)):
        assert [(t.text, t.start, t.end) for t in reader.read_video(video)] == [("HOTEL", 0, 0.6), ("Garden", 0.6, 1.2)]


@pytest.mark.parametrize(("suffix", "options"), [("mp4", {"movflags": "faststart"}), ("mkv", {})])
def test_a_cut_file_gives_its_tracks_and_then_an_error(reader, tmp_path, suffix, options):
    whole = film(tmp_path / f"a.{suffix}", noisy(SIGNS[:1] * 30), options=options).read_bytes()
    tracks = reader.read_video(whole[: len(whole) // 2])
    assert next(tracks).text == "HOTEL"
    with pytest.raises(ImageError, match=r"the video: .*cut off after"):
        next(tracks)


def test_damage_anywhere_is_at_worst_an_image_error(signs):
    rng, failed = np.random.default_rng(0), 0
    for _ in range(60):
        data = np.frombuffer(signs, np.uint8).copy()
        data[rng.integers(12, len(data), 20)] = rng.integers(0, 256, 20)
        try:
            assert all(each.end > each.start and each.grey().width for each in frames_of(data.tobytes()))
        except ImageError:
            failed += 1
    assert failed


def test_a_playlist_opens_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "private.ts", SIGNS)
    monkeypatch.setattr(av, "open", lambda *_, **__: pytest.fail("FFmpeg was given a playlist"))
    lists = {
        "a.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nprivate.ts\n#EXT-X-ENDLIST\n",
        "b.mp4": "ffconcat version 1.0\nfile private.ts\n",
    }
    for name, text in lists.items():
        Path(name).write_text(text)
        with pytest.raises(ImageError, match="not an MP4"):
            next(frames_of(name))
    for name in ("file:private.ts", "concat:private.ts|private.ts"):  # FFmpeg's URLs are only names of files here
        with pytest.raises(ImageError, match="no such file"):
            next(frames_of(name))


def test_limits_and_a_missing_extra_are_named(reader, signs, monkeypatch):
    with pytest.raises(ImageError, match="read_video"):
        reader.read(signs)
    monkeypatch.setattr(source, "MAX_FRAME_PIXELS", 1000)
    with pytest.raises(ImageError, match="320×128 is over the limit"):
        next(frames_of(signs))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(WildreadError, match=re.escape('pip install ".[video]"')):
        next(reader.read_video(signs))
    assert [track.text for track in reader.read_video(SIGNS[:1], fps=1)] == ["HOTEL"]


@pytest.fixture
def folder(call, signs):
    Path("in").mkdir()
    Path("in/a.mp4").write_bytes(signs)
    Path("in/b.mp4").write_bytes(signs[:500])
    film(Path("in/c.mkv"), [frame()] * 2)
    draw("Station", margin=30).save("in/d.png")


ROWS = [("in/a.mp4", "HOTEL"), ("in/a.mp4", "Garden"), ("in/b.mp4", ""), ("in/c.mkv", ""), ("in/d.png", "Station")]


def texts_of(path):
    return [(row["path"], row.get("text") or "") for row in rows_of(path)]


@pytest.mark.parametrize("out", ["r.jsonl", "r.csv", "r.parquet"])
def test_a_row_a_track_and_resuming_by_video(call, folder, reader, monkeypatch, out):
    assert call(f"in --out {out}") == 1
    assert texts_of(out) == ROWS
    _, second, broken, *_ = rows = rows_of(out)
    assert (float(second["start"]), float(second["end"])) == (0.6, 1.2)
    assert [row for row in rows if row.get("error")] == [broken]

    read, read_video = [], reader.read_video
    monkeypatch.setattr(reader, "read_video", lambda path, **options: read.append(path) or read_video(path, **options))
    for _ in range(2):
        call(f"in --out {out} --resume")
    assert read == ["in/b.mp4"] * 2
    assert sorted(texts_of(out)) == sorted(ROWS)


@pytest.mark.parametrize("out", ["r.jsonl", "r.csv", "r.parquet"])
def test_a_video_that_was_stopped_is_read_again_whole(call, folder, reader, monkeypatch, out):
    def stopped(path, **options):
        yield next(type(reader).read_video(reader, path, **options))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(reader, "read_video", stopped)
        assert call(f"in --out {out}") == 130
    assert texts_of(out) == ROWS[:1]
    call(f"in --out {out} --resume")
    assert texts_of(out) == ROWS


def test_text_and_xlsx(call, folder):
    assert call("in/a.mp4 --out one.txt") == 0
    assert Path("one.txt").read_text() == "HOTEL\nGarden\n"
    call("in/a.mp4 in/d.png --out two.txt --pattern G.*")
    assert Path("two.txt").read_text().startswith("in/a.mp4#t=0.6,1.2\tGarden\nin/d.png")
    call("in/a.mp4 --out r.xlsx")
    header, _, row = openpyxl.load_workbook("r.xlsx").active.values
    assert [dict(zip(header, row, strict=True))[name] for name in ("text", "start", "end")] == ["Garden", 0.6, 1.2]


@pytest.mark.parametrize(
    "options",
    ["--crop", "--draw seen", "--format layout", "--out r.pdf", "--out r.hocr", "--ray local --out r.parquet"],
)
def test_what_has_no_meaning_for_video_is_refused(call, folder, options):
    with pytest.raises(WildreadError, match=r"a\.mp4: videos can't be read with --"):
        call(f"in/a.mp4 {options}")
    assert [path.name for path in Path().iterdir()] == ["in"]


def test_such_an_option_skips_a_folders_videos(call, folder, caplog):
    assert call("in --crop --out r.csv") == 0
    assert texts_of("r.csv") == ROWS[-1:]
    assert "in/a.mp4: skipped, as videos can't be read with --crop" in caplog.text


def test_a_batch_keeps_its_own_columns_of_times(signs):
    (row,) = BatchReader()({"bytes": [signs], "start": [5]}).to_pylist()
    assert (row["start"], row["error"]) == (5, "the image: videos can't be read in batches")


def test_the_recipe_for_a_plate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    film("drive.mp4", noisy([frame(("BAKERY", 90, 8), ("KT68 XRD", 20 + 8 * n, 74)) for n in range(12)], 4))
    recipe = (ROOT / "docs/recipes.md").read_text("utf-8").partition("## A plate from a video")[2]
    exec(re.search(r"```python\n(.*?)```", recipe, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "KT68 XRD from 0.0 s to 1.2 s\n"


def test_tags_in_an_old_encoding_do_not_stop_a_video(tmp_path):
    path = film(tmp_path / "clip.mkv", SIGNS, prepare=lambda stream: stream.metadata.update(title="CafX tour"))
    assert b"CafX" in path.read_bytes()
    assert len(list(frames_of(path.read_bytes().replace(b"CafX", "Café".encode("latin-1"))))) == len(SIGNS)
