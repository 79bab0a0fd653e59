"""`wildread read`"""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from wildread.bulk.drawing import OverlayWriter
from wildread.bulk.file_reader import FileReader
from wildread.bulk.job import ADVICE, Job
from wildread.cli import options
from wildread.cli.terminal import progress_bar, tell
from wildread.errors import WildreadError
from wildread.reader import Reader
from wildread.recognition.recogniser import Decoding
from wildread.sources.document import count_pages
from wildread.sources.video import is_video
from wildread.sources.walk import STDIN
from wildread.writers.formats import FOR_VIDEO, NOT_FOR_STDOUT, RESUMABLE, SUFFIXES, Format

_OUTPUT = "Output"
_REPORT_SECONDS = 60
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports these signals


def _output_option(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel=_OUTPUT, **settings)


def read(
    paths: Annotated[list[Path], Argument(help="Images, PDFs, videos, folders, or - for stdin.", readable=False)],
    crop: Annotated[bool, Option("--crop", help="Each image is one word or line, and not a photo.")] = False,
    min_confidence: Annotated[float, Option(min=0, max=1, help="Drop words under this, and keep the row.")] = 0,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Read on a Ray cluster (auto, host:port or local), to Parquet.")
    ] = None,
    form: Annotated[
        Format | None,
        _output_option(
            "--format", help="Tables have a row for each picture, page or track.", show_default="text, or as --out"
        ),
    ] = None,
    out: Annotated[Path | None, _output_option(help="Write the results here.", readable=False)] = None,
    resume: Annotated[bool, _output_option("--resume", help="Read only what is new, changed or failed.")] = False,
    overwrite: Annotated[bool, _output_option("--overwrite", help="Replace the results in --out.")] = False,
    draw: Annotated[
        Path | None, _output_option(metavar="DIR", help="Save each image here with outlines and text.", file_okay=False)
    ] = None,
    allow: options.Allow = None,
    pattern: options.Pattern = None,
    lexicon: options.Lexicon = None,
    model: options.Model = "vst",
    detector: options.Detector = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    prior: options.Prior = True,
    rotate: options.Rotate = True,
    languages: options.Languages = None,
    decoding: options.DecodingOption = Decoding.FULL,
) -> None:
    """Read the text in photos, documents and videos, or in crops."""
    form = form or _format_of(out, ray)
    _check(paths, form, out, resume, overwrite, draw, ray)
    no_videos = _why_no_videos(paths, form, crop, draw, ray)
    settings: dict[str, Any] = {"prior": prior, "rotate": rotate, "languages": languages, "decoding": decoding}
    constraints: dict[str, Any] = {"allow": allow, "pattern": pattern, "lexicon": options.read_lexicon(lexicon)}
    # With --ray too, so that a mistake shows before the cluster starts.
    reader = Reader(model, detector=detector, threads=threads, device="cpu" if ray else device, **settings)
    overlays = OverlayWriter(draw, paths) if draw else None
    lone = len(paths) == 1 and (paths[0] == STDIN or not paths[0].is_dir())
    shared = lone and (count_pages(paths[0]) or 1) == 1  # else the threads each take their own files and pages
    each = reader.threads if shared else 1
    read_file = FileReader(reader, crop, min_confidence, overlays, each, no_videos, **constraints)
    run = reader.settings | constraints | {"device": device, "crop": crop, "min_confidence": min_confidence}
    run = {name: value for name, value in run.items() if name != "threads" and not (crop and name == "detector")}

    with Job(paths, out, lambda path: bool(overlays and overlays.holds(path))) as job:
        job.open(form, run, not lone, resume, overwrite)
        try:
            with _showing_progress(job):
                if ray:
                    models = {"model": model} | ({} if crop else {"detector": detector})
                    job.run_on_cluster(ray, threads=threads or 1, **run | models)
                else:
                    job.run(read_file, 1 if shared else reader.threads)
        except BrokenPipeError:
            raise Exit(_PIPE_CLOSED) from None
        except KeyboardInterrupt:
            if job.resumable and job.started:
                tell(f"stopped; {ADVICE}")
            raise Exit(_INTERRUPTED) from None

    if not job.rows:
        tell(f"no image in {', '.join(map(str, paths))}")
    if not job.started:
        tell(f"nothing could be read, so {out} is left as it was")
    elif out and job.rows:
        unit = "row" if job.has_tracks else "page" if job.paged else "file"
        rows = f"{job.rows:,} {unit}{'s' * (job.rows > 1)}"
        tell(f"{out}: {rows}, {job.rows - job.earlier:,} new, {job.failures:,} failed")
    if job.failures or not job.rows:
        raise Exit(1)


def _format_of(out: Path | None, ray: str | None) -> Format:
    if out and out.suffix.lower() in SUFFIXES:
        return SUFFIXES[out.suffix.lower()]
    if out and not ray:
        raise WildreadError(f"{out}: add --format, or end its name in {', '.join(SUFFIXES)}")
    return Format.PARQUET if ray else Format.TEXT


def _check(
    paths: list[Path], form: Format, out: Path | None, resume: bool, overwrite: bool, draw: Path | None, ray: str | None
) -> None:
    for wrong, message in (
        (ray and (form is not Format.PARQUET or not out), "--ray writes Parquet; give it --out results.parquet"),
        (ray and draw, "--draw doesn't work with --ray"),
        (form in NOT_FOR_STDOUT and not out, f"--format {form} needs --out"),
        (STDIN in paths and (resume or ray), "--resume and --ray need files, and not stdin"),
        ((resume or overwrite) and not out, "--resume and --overwrite need --out"),
        (resume and overwrite, "give --resume or --overwrite, not both"),
        (
            resume and form not in RESUMABLE,
            f"--resume goes on with {', '.join(RESUMABLE)}, not {form}",
        ),
    ):
        if wrong:
            raise WildreadError(message)


def _why_no_videos(paths: list[Path], form: Format, crop: bool, draw: Path | None, ray: str | None) -> str | None:
    """If an option has no meaning for video, one that is named is refused, and one in a folder will be skipped."""
    hindrances = {"--crop": crop, "--draw": draw, "--ray": ray, f"--format {form}": form not in FOR_VIDEO}
    option = next((name for name, given in hindrances.items() if given), None)
    if option and (video := next(filter(is_video, paths), None)):
        advice = f"choose one of {', '.join(FOR_VIDEO)}" if option.startswith("--format") else "leave that out"
        raise WildreadError(f"{video}: videos can't be read with {option}; {advice}")
    return option and f"with {option}"


@contextmanager
def _showing_progress(job: Job) -> Iterator[None]:
    """A bar on a terminal. In a log, a line a minute."""
    due = time.monotonic() + _REPORT_SECONDS

    def report(pages: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _REPORT_SECONDS
            tell(f"{job.rows:,} rows so far")

    def count() -> None:
        with suppress(OSError):
            total = job.count()
            bar.update(task, total=total, description=f"reading {total:,} pages")

    if not job.writer.on_disk:  # the rows show progress, and a bar would cut into them
        yield
    elif not sys.stderr.isatty():
        job.on_progress = report
        yield
    else:
        with progress_bar() as bar:
            task = bar.add_task("reading", total=None, completed=job.earlier)
            threading.Thread(target=count, daemon=True).start()  # so that the first row needn't wait for it
            job.on_progress = lambda pages: bar.advance(task, pages)
            yield
