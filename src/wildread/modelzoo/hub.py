"""Models from Hugging Face. Nothing else in wildread downloads."""

import difflib
import json
import re
from pathlib import Path

from wildread.errors import ModelError, needing_extra

_PREFIX = "hf://"
_ID = re.compile(r"([A-Za-z0-9][\w-]*)/(\w[\w.-]*)(?:@([\w./-]+))?", re.ASCII)
_FILES = ["*.json", "*.onnx", "*.safetensors", "*.tsv.gz", "README.md"]
_FILE_ENDINGS = (".json", ".onnx", ".safetensors", ".pt", ".toml", ".zip")


def is_id(model: str, beside: Path) -> bool:
    """Whether a name that is no model folder is meant for the Hub, and is not just a mistyped path."""
    if model.startswith(_PREFIX):
        return True
    if not (match := _ID.fullmatch(model)) or model.endswith(_FILE_ENDINGS) or (beside / match[1]).exists():
        return False
    holders = [folder.parent.name.lower() for folder in beside.glob(f"*/{match[2]}")]
    return not difflib.get_close_matches(match[1].lower(), holders)


def download(model: str) -> Path:
    """The folder of "owner/name" or "owner/name@revision" in Hugging Face's cache, brought up to date if online."""
    if not (match := _ID.fullmatch(model.removeprefix(_PREFIX))):
        raise ModelError(f"{model}: a Hugging Face id is owner/name, or owner/name@revision")
    with needing_extra("hub", f"{model} is no folder here, and loading it from Hugging Face"):
        from huggingface_hub import errors, hf_hub_download, snapshot_download, utils

    repository, revision = f"{match[1]}/{match[2]}", match[3]
    quiet = utils.are_progress_bars_disabled()
    utils.disable_progress_bars()
    try:
        # The settings come first, as another library's model may have gigabytes of weights.
        if not _is_ours(Path(hf_hub_download(repository, "config.json", revision=revision))):
            raise ModelError(f"{model}: this Hugging Face model is not one of wildread's")
        return Path(snapshot_download(repository, revision=revision, allow_patterns=_FILES))
    except errors.GatedRepoError:
        cause = "its owner on Hugging Face has not let you in"
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        cause = "Hugging Face has no such model (a private one needs HF_TOKEN)"
    except errors.RevisionNotFoundError:
        cause = f"the model on Hugging Face has no revision {revision}"
    except errors.LocalEntryNotFoundError:
        cause = "Hugging Face can't be reached, nor is the model in its cache"
    except errors.EntryNotFoundError:
        cause = "the model on Hugging Face has no config.json"
    except ModelError:
        raise
    except Exception as error:  # its HTTP library, and so its errors, differ between versions
        cause = f"the download from Hugging Face failed ({' '.join(str(error).split()) or type(error).__name__})"
    finally:
        if not quiet:
            utils.enable_progress_bars()
    raise ModelError(f"{model}: no folder here, and {cause}")


def _is_ours(config: Path) -> bool:
    try:
        return {"format", "graphs"} <= set(json.loads(config.read_bytes()))
    except (ValueError, TypeError):
        return False
