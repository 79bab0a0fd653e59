"""Compile each client's constraints once, and not on a reader's thread."""

from collections.abc import Callable

from wildread.bulk.file_reader import FileReader
from wildread.errors import ConstraintError
from wildread.imaging.prepare import Pixels
from wildread.reader import Reader
from wildread.server.batching import Deferred
from wildread.server.parameters import ReadParameters
from wildread.server.ticket import Ticket
from wildread.server.work import Work
from wildread.sources.document import Document
from wildread.writers.row import Row

Read = Callable[[Pixels, str], Row | Deferred]

_KEPT = 8


def reading_function(reader: Reader, asked: ReadParameters) -> Read:
    """It reads as the command line does."""
    constraints = {"allow": asked.allow, "pattern": asked.pattern, "lexicon": asked.entries()}
    read = FileReader(reader, asked.crop, asked.min_confidence, overlays=None, threads=1, no_videos=None, **constraints)

    def start(pixels: Pixels, name: str) -> Row | Deferred:
        started = read.start(Document(pixels, name))
        return started if isinstance(started, Row) else Deferred(asked, read.finish, started)

    return start


class Compiled:
    """The last few are kept, and so are failures: a pattern that is too complex takes seconds to give up on."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._kept: dict[ReadParameters, Read | str] = {}  # only the compiler's thread changes it

    async def get(self, ticket: Ticket, reader: Reader, asked: ReadParameters) -> Read:
        if not asked.constrained:
            return lambda pixels, name: reading_function(reader, asked)(pixels, name)
        work, asked = self._work, asked.model_copy(update={"page": None, "preview": False})
        found: Read | str = self._kept.get(asked) or await work.run_slowly(
            work.compiler, ticket, lambda: self._compile(reader, asked)
        )
        if isinstance(found, str):
            raise ConstraintError(found)
        return found

    def _compile(self, reader: Reader, asked: ReadParameters) -> Read | str:
        if asked not in self._kept:  # another client may have asked first
            try:
                self._kept[asked] = reading_function(reader, asked)
            except ConstraintError as error:
                self._kept[asked] = str(error)
            if len(self._kept) > _KEPT:
                del self._kept[next(iter(self._kept))]
        return self._kept[asked]
