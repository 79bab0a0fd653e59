"""Models from Hugging Face. Nothing else in wildread downloads."""

import difflib
import json
import logging
import re
from collections.abc import Callable
from pathlib import Path

from wildread.errors import ModelError, needing_extra
from wildread.files import replacing
from wildread.modelzoo.checksums import CHECKED_FILES, CONFIG

log = logging.getLogger(__name__)

_PREFIX = "hf://"
_PATIENCE_SECONDS = 10
_ID = re.compile(r"([A-Za-z0-9][\w-]*)/(\w[\w.-]*)(?:@(?!.*\.\.)(\w[\w./-]*))?", re.ASCII)
_FILES = ["*.json", *CHECKED_FILES, "README.md"]
_FILE_ENDINGS = (".json", ".onnx", ".safetensors", ".pt", ".toml", ".zip")


def is_id(model: str, beside: Path) -> bool:
    """Whether a name that is no model folder is meant for the Hub, and is not just a mistyped path."""
    if model.startswith(_PREFIX):
        return True
    if not (match := _ID.fullmatch(model)) or model.endswith(_FILE_ENDINGS) or (beside / match[1]).exists():
        return False
    holders = [folder.parent.name.lower() for folder in beside.glob(f"*/{match[2]}")]
    return not difflib.get_close_matches(match[1].lower(), holders)


def download(model: str, check: Callable[[Path], None]) -> Path:
    """The folder of "owner/name" or "owner/name@revision" in Hugging Face's cache, brought up to date if online.

    `check` raises a ModelError for a folder that isn't whole.
    """
    if not (match := _ID.fullmatch(model.removeprefix(_PREFIX))):
        raise ModelError(f"{model}: a Hugging Face id is owner/name, or owner/name@revision")
    with needing_extra("hub", f"{model} is no folder here, and loading it from Hugging Face"):
        from huggingface_hub import errors, model_info, try_to_load_from_cache

    repository, revision = f"{match[1]}/{match[2]}", match[3] or "main"
    commit, reached = None, True
    try:
        commit = model_info(repository, revision=revision, timeout=_PATIENCE_SECONDS).sha
        return _fetch(model, repository, revision, str(commit), check)
    except errors.GatedRepoError:
        cause = "its owner on Hugging Face has not let you in"
    except errors.RepositoryNotFoundError, errors.HFValidationError:
        cause = "Hugging Face has no such model (a private one needs HF_TOKEN)"
    except errors.RevisionNotFoundError:
        cause = f"the model on Hugging Face has no revision {revision}"
    except Exception as error:  # its HTTP library, and so its errors, differ between versions
        reached = commit is not None or isinstance(error, errors.HfHubHTTPError)
        cause = f"the download from Hugging Face failed ({' '.join(str(error).split()) or type(error).__name__})"
        cached = try_to_load_from_cache(repository, CONFIG, revision=revision)
        if isinstance(cached, str) and _is_ours(Path(cached)):
            if reached:
                log.warning("%s: using the copy from before, as %s", model, cause)
            return Path(cached).parent
        if isinstance(error, ModelError):
            raise
    if not reached:
        cause = "Hugging Face can't be reached, nor is the model in its cache"
    raise ModelError(f"{model}: no folder here, and {cause}")


def _fetch(model: str, repository: str, revision: str, commit: str, check: Callable[[Path], None]) -> Path:
    """By commit, since asking for a branch or a tag points the cache at the new files before they have come."""
    from huggingface_hub import hf_hub_download, snapshot_download, utils

    quiet = utils.are_progress_bars_disabled()
    utils.disable_progress_bars()
    try:
        # The settings come first, as another library's model may have gigabytes of weights.
        if not _is_ours(Path(hf_hub_download(repository, CONFIG, revision=commit))):
            raise ModelError(f"{model}: this Hugging Face model is not one of wildread's")
        folder = Path(snapshot_download(repository, revision=commit, allow_patterns=_FILES))
    finally:
        if not quiet:
            utils.enable_progress_bars()
    pointer = folder.parents[1] / "refs" / revision
    if revision != commit and not (pointer.is_file() and pointer.read_bytes() == commit.encode()):
        check(folder)
        with replacing(pointer) as draft:
            draft.write_bytes(commit.encode())
    return folder


def _is_ours(config: Path) -> bool:
    try:
        return {"format", "graphs"} <= set(json.loads(config.read_bytes()))
    except ValueError, TypeError:
        return False
