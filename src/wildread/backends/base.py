"""The interface that every network runs behind."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from wildread.parallel import check_cancelled
from wildread.text.ctc import Table

_ROW_BY_ROW = {"encoder"}
"""The graphs whose last bits depend on the batch's size: `layout` and `band` sum in another order."""


class Backend(ABC):
    """Inputs and outputs have a leading batch axis. `outputs` names those wanted, or is None for all."""

    def run(self, graph: str, inputs: Mapping[str, Table], outputs: Sequence[str] | None = None) -> list[Table]:
        """No image's result depends on the other images of its batch, to the bit."""
        check_cancelled()
        if graph not in _ROW_BY_ROW or len(inputs["images"]) == 1:
            return self.run_together(graph, inputs, outputs)
        rows = [self.run_together(graph, {"images": image[None]}, outputs) for image in inputs["images"]]
        return [np.concatenate(parts) for parts in zip(*rows, strict=True)]

    @abstractmethod
    def run_together(self, graph: str, inputs: Mapping[str, Table], outputs: Sequence[str] | None) -> list[Table]:
        """One call of the graph, whatever that does to the last bits."""
