"""The card in a model folder."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import nn

from wildread.evaluation.validation import Score


class Description(NamedTuple):
    """What a card says of one kind of model, in Markdown."""

    title: str
    usage: str
    scored: str
    """How the validation scores were taken."""
    limits: str
    terms: str = ""
    """Of anything in the folder but the weights."""


def model_card(network: nn.Module, config: dict[str, Any], about: Description, scores: Sequence[Score]) -> str:
    training = config["training"]
    real = ", ".join(f"`{name}`" for name in training["real_sets"]) or "none"
    credit = training["credit"].strip() or "The recipe states no terms for its data."
    terms = f"{credit}\n\n{about.terms}".strip()
    rows = "\n".join(f"| {each.name} | {each.size:,} | {each.measure} | {each.percent:.1f} |" for each in scores)
    return f"""\
# A wildread {about.title}

{about.usage}

| | |
|---|---|
| Parameters | {sum(parameter.numel() for parameter in network.parameters()) / 1e6:.2f} million |
| Graph | {config["precision"]} |
| Samples seen | {training["samples"]:,} |
| Hours trained | {training["hours"]:.2f} |
| Recipe | `{training["recipe"]}` |

The samples and hours count every stage, on any hardware, and those of any model that it started from.

## Data and terms

Real sets: {real}.

{terms}

## Validation

{about.scored}
These sets chose the weights and fitted the confidence, so the figures are a little hopeful.

| Set | Images | Measure | Percent |
|---|---|---|---|
{rows}

## Limits

- Confidence is calibrated for images like the validation sets. Check it on yours.
{about.limits}
"""
