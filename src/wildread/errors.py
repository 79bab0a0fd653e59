"""Errors that a user can mend. Each has a one-line message that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class WildreadError(ValueError):
    """Base of every error that wildread raises about its input."""


class ImageError(WildreadError):
    """An image is missing, broken or past the limits."""


class NotAnImageError(ImageError):
    """A file is in no image format that wildread reads."""


class LabelError(WildreadError):
    """A label file can't be read, or is ambiguous."""


class ModelError(WildreadError):
    """A model folder is missing or broken, or can't run as asked."""


class RecipeError(WildreadError):
    """A recipe is invalid, or doesn't fit the run that it should continue."""


class ConstraintError(WildreadError):
    """An `allow`, `pattern` or `lexicon` can't be applied."""


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional library into a hint on how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        hint = f'in the wildread checkout, run: pip install ".[{extra}]"'
        raise WildreadError(f"{purpose} needs {error.name}; {hint}") from None
