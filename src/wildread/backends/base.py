"""The interface that every network runs behind."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from wildread.parallel import check_cancelled, out_of_turn
from wildread.text.ctc import Table


class Backend(ABC):
    """`outputs` names those wanted, or is None for all."""

    def run(self, graph: str, inputs: Mapping[str, Table], outputs: Sequence[str] | None = None) -> list[Table]:
        """Inputs and outputs have a leading batch axis. A row's last bits may depend on the batch's size."""
        check_cancelled()
        with out_of_turn():
            return self.run_together(graph, inputs, outputs)

    def run_each(self, graph: str, images: Sequence[Table], outputs: Sequence[str]) -> list[list[Table]]:
        """Each image's outputs, with no batch axis. Sizes may differ, and no result depends on another image."""
        if not images:
            return []
        check_cancelled()
        batches = [image[None] for image in images]
        with out_of_turn():
            results = self.run_apart(graph, batches, outputs)
        return [[table[0] for table in tables] for tables in results]

    @abstractmethod
    def run_together(self, graph: str, inputs: Mapping[str, Table], outputs: Sequence[str] | None) -> list[Table]: ...

    def run_apart(self, graph: str, batches: list[Table], outputs: Sequence[str]) -> Iterable[Sequence[Table]]:
        return [self.run_together(graph, {"images": batch}, outputs) for batch in batches]
