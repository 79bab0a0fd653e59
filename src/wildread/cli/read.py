"""`wildread read`"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from wildread.bulk.drawing import OverlayWriter
from wildread.bulk.outcomes import FileReader
from wildread.bulk.walk import without_repeats
from wildread.cli import options
from wildread.cli.job import Job
from wildread.cli.output import RowFile
from wildread.cli.rows import SUFFIXES, Format
from wildread.cli.terminal import tell
from wildread.errors import WildreadError
from wildread.modelzoo.folder import locate
from wildread.parallel import ordered_map
from wildread.reader import Reader
from wildread.recognition.recogniser import Decoding

if TYPE_CHECKING:
    from wildread.cli.parts import PartFolder

_OUTPUT = "Output"
_RESUMABLE = (Format.JSONL, Format.CSV, Format.PARQUET)
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports these signals


def _output_option(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel=_OUTPUT, **settings)


def read(
    paths: Annotated[list[Path], Argument(help="Image files, or folders of them.", readable=False)],
    crop: Annotated[bool, Option("--crop", help="Each image is one word or line, and not a photo.")] = False,
    min_confidence: Annotated[float, Option(min=0, max=1, help="Drop words under this, and keep the row.")] = 0,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Read on a Ray cluster (auto, host:port or local), to Parquet.")
    ] = None,
    form: Annotated[
        Format | None,
        _output_option(
            "--format", help="JSONL, CSV and Parquet have one row a file.", show_default="text, or as --out"
        ),
    ] = None,
    out: Annotated[Path | None, _output_option(help="Write the results here.", readable=False)] = None,
    resume: Annotated[bool, _output_option("--resume", help="Read only the files that --out lacks.")] = False,
    overwrite: Annotated[bool, _output_option("--overwrite", help="Replace the results in --out.")] = False,
    draw: Annotated[
        Path | None, _output_option(metavar="DIR", help="Save each image here with outlines and text.", file_okay=False)
    ] = None,
    allow: options.Allow = None,
    pattern: options.Pattern = None,
    lexicon: options.Lexicon = None,
    model: options.Model = "vst",
    detector: options.Detector = "detector",
    threads: options.Threads = None,
    device: options.Device = "cpu",
    prior: options.Prior = True,
    rotate: options.Rotate = True,
    decoding: options.DecodingOption = Decoding.FULL,
) -> None:
    """Read the text in photos, or in crops."""
    form = form or _format_of(out, ray)
    _check(form, out, resume, overwrite, draw, ray)
    settings: dict[str, Any] = {"prior": prior, "rotate": rotate, "decoding": decoding}
    constraints: dict[str, Any] = {"allow": allow, "pattern": pattern, "lexicon": options.read_lexicon(lexicon)}
    # With --ray too, so that a mistake shows before the cluster starts.
    reader = Reader(model, detector=detector, threads=threads, device="cpu" if ray else device, **settings)
    overlays = OverlayWriter(draw, paths) if draw else None
    lone = len(paths) == 1 and not paths[0].is_dir()  # else the threads each take their own files
    read_file = FileReader(reader, crop, min_confidence, overlays, reader.threads if lone else 1, **constraints)
    if ray:
        from wildread.bulk import cluster

    with ExitStack() as stack:
        real_out = str(out.resolve()) if out else None
        job = Job(
            without_repeats(paths) if out else paths, lambda p: p == real_out or bool(overlays and overlays.holds(p))
        )
        stack.callback(job.close)
        output = _open(out, form, crop, with_path=not lone)
        stack.callback(output.close)
        if resume:
            try:
                job.go_on_from(output.written())
            except ValueError as error:
                raise WildreadError(f"can't resume {out}: {error}") from None
        elif out and not overwrite and not output.is_empty():
            going_on = "--resume to go on with it, or " if form in _RESUMABLE else ""
            raise WildreadError(f"{out} is not empty; add {going_on}--overwrite to replace it")
        if ray:
            stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints that a worker died
            stack.enter_context(cluster.connected(ray))
        stack.enter_context(_writing(output, resumable=bool(out) and form in _RESUMABLE))
        if output.on_disk:  # elsewhere the rows show progress, and a bar would cut into them
            stack.enter_context(job.showing_progress())

        if isinstance(output, RowFile) or not ray:
            for outcome in stack.enter_context(closing(ordered_map(read_file, job.files(), reader.threads))):  # type: ignore[type-var]
                if outcome.has_row:
                    output.write(outcome)
                job.record(outcome.path, outcome.has_row, outcome.error, outcome.note)
        else:
            settings |= {"model": _from_anywhere(model), "device": device, "min_confidence": min_confidence}
            settings |= {} if crop else {"detector": _from_anywhere(detector)}
            for table in cluster.read_on_cluster(
                job.files(), crop=crop, threads=threads or 1, **settings, **constraints
            ):
                cells = table.select(["path", "text", "error", "note"]).to_pylist()
                have_rows = [cell["text"] is not None or bool(cell["error"]) for cell in cells]
                output.write_table(table.filter(have_rows))
                for cell, has_row in zip(cells, have_rows, strict=True):
                    job.record(cell["path"], has_row, cell["error"], cell["note"])

    if not job.rows:
        tell(f"no image in {', '.join(map(str, paths))}")
    elif out:
        tell(f"{out}: {job.rows:,} file{'s' * (job.rows > 1)}, {job.rows - job.earlier:,} new, {job.failures:,} failed")
    if job.failures or not job.rows:
        raise Exit(1)


def _format_of(out: Path | None, ray: str | None) -> Format:
    if out and out.suffix.lower() in SUFFIXES:
        return SUFFIXES[out.suffix.lower()]
    if out and not ray:
        raise WildreadError(f"{out}: add --format, or end its name in {', '.join(SUFFIXES)}")
    return Format.PARQUET if ray else Format.TEXT


def _check(form: Format, out: Path | None, resume: bool, overwrite: bool, draw: Path | None, ray: str | None) -> None:
    for wrong, message in (
        (ray and (form is not Format.PARQUET or not out), "--ray writes Parquet; give it --out results.parquet"),
        (ray and draw, "--draw doesn't work with --ray"),
        (form is Format.PARQUET and not out, "--format parquet needs --out"),
        ((resume or overwrite) and not out, "--resume and --overwrite need --out"),
        (resume and overwrite, "give --resume or --overwrite, not both"),
        (resume and form not in _RESUMABLE, f"--resume needs one row a file ({', '.join(_RESUMABLE)}), not {form}"),
    ):
        if wrong:
            raise WildreadError(message)


def _open(out: Path | None, form: Format, crop: bool, with_path: bool) -> "RowFile | PartFolder":
    if out and form is Format.PARQUET:
        from wildread.cli.parts import PartFolder

        return PartFolder(out, crop)
    return RowFile(out, form, crop, with_path)


@contextmanager
def _writing(output: "RowFile | PartFolder", resumable: bool) -> Iterator[None]:
    """However the run ends, the rows so far are kept."""
    advice = "the rows so far are kept, and --resume goes on from them"
    try:
        output.start()
        try:
            yield
        except BaseException:
            with suppress(OSError):
                output.finish()
            raise
        output.finish()
    except BrokenPipeError:
        raise Exit(_PIPE_CLOSED) from None
    except KeyboardInterrupt:
        if resumable:
            tell(f"stopped; {advice}")
        raise Exit(_INTERRUPTED) from None
    except (OSError, WildreadError) as error:
        if not resumable:
            raise
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        raise WildreadError(f"{cause}; {advice}") from None


def _from_anywhere(model: str) -> str:
    """A folder by its whole path, as a worker starts elsewhere. A name stays, and each node finds its own copy."""
    folder = locate(model)
    return str(folder) if folder.is_relative_to(Path(model).expanduser().resolve()) else model
