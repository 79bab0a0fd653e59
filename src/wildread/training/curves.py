"""Loss and accuracy against samples seen, as a picture."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from wildread.files import replacing


def draw_curves(rows: list[dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(11, 4), layout="constrained")
    loss, accuracy = figure.subplots(1, 2)
    for name in ("loss", "ctc", "slots", "layout", "core", "shape"):
        if name in rows[-1]:
            loss.plot([row["samples"] for row in rows], [row[name] for row in rows], label=name, linewidth=1)
    loss.set(title="Training loss", xlabel="samples seen", yscale="log")

    checked = [row for row in rows if "accuracy" in row]
    samples = [row["samples"] for row in checked]
    for name in checked[-1]["sets"]:
        label = name.replace("$", r"\$")  # a file's name, not a formula
        accuracy.plot(samples, [row["sets"].get(name) for row in checked], ".-", label=label, linewidth=1)
    accuracy.plot(samples, [row["accuracy"] for row in checked], "ko-", label="mean")
    accuracy.set(title="Validation", xlabel="samples seen", ylabel="%")
    for axes in (loss, accuracy):
        axes.legend()
        axes.grid(alpha=0.3)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=100)
