"""The card in a model folder."""

from collections.abc import Sequence
from typing import Any

from wildread.nn.detector import Detector
from wildread.nn.recogniser import Recogniser
from wildread.training.tasks.recognition.validation import ValidationSet

_NAMES = {"vst": "VST", "strtrans": "STRTrans"}


def model_card(network: Recogniser, config: dict[str, Any], sets: Sequence[ValidationSet], scores: list[float]) -> str:
    training, settings = config["training"], network.config
    parameters = sum(parameter.numel() for parameter in network.parameters())
    inputs = ", ".join(f"{bucket.height}×{bucket.width}" for bucket in settings.buckets)
    rows = "\n".join(
        f"| {each.name} | {len(each.samples):,} | {each.protocol} | {score:.1f} |"
        for each, score in zip(sets, scores, strict=True)
    )
    return f"""\
# A wildread {_NAMES[config["network"]["network"]]} recogniser

Reads crops of text. Load it with `wildread.Reader(model=FOLDER)`.

| | |
|---|---|
| Parameters | {parameters / 1e6:.2f} million |
| Inputs | {inputs} |
| Graph | {config["precision"]} |
| Samples seen | {training["samples"]:,} |
| Hours trained | {training["hours"]:.2f} |
| Recipe | `{training["recipe"]}` |

The samples and hours count every stage, on any hardware, and those of any model that it started from.

{_terms(training)}

The word table (`words.tsv.gz`) is derived from the English list of
[wordfreq](https://github.com/rspeer/wordfreq), by Robyn Speer, and like it is under
[CC BY-SA 4.0](https://creativecommons.org/licenses/by-sa/4.0/). wordfreq draws on Wikipedia,
OpenSubtitles, SUBTLEX (Brysbaert et al.), Google Books Ngrams and other corpora. The table is unfiltered.

## Validation

Word accuracy in percent, through the graph and with default settings. These sets chose the weights
and fitted the confidence, so the figures are a little hopeful.

| Set | Crops | Protocol | Accuracy |
|---|---|---|---|
{rows}

## Limits

- Confidence is calibrated for images like the validation sets. Check it on yours.
- The word prior is English.
- It reads these characters only:

```
{settings.characters}
```
"""


def detector_card(network: Detector, config: dict[str, Any], scores: dict[str, float]) -> str:
    training, rows = config["training"], "\n".join(f"| {name} | {score:.1f} |" for name, score in scores.items())
    return f"""\
# A wildread detector

Finds the words in a photo. Load it with `wildread.Reader(detector=FOLDER)`.

| | |
|---|---|
| Parameters | {sum(parameter.numel() for parameter in network.parameters()) / 1e6:.2f} million |
| Graph | {config["precision"]} |
| Samples seen | {training["samples"]:,}, each of four windows |
| Hours trained | {training["hours"]:.2f} |
| Recipe | `{training["recipe"]}` |

{_terms(training)}

## Validation

The graph alone, at one scale, with no recogniser to weed its finds. These sets chose the weights.

| Set | Detection F |
|---|---|
{rows}

## Limits

- It finds Latin letters and digits, from 7 pixels high.
- Its part in a word's confidence was fitted on the validation photos, with the shipped recogniser.
"""


def _terms(training: dict[str, Any]) -> str:
    real = ", ".join(f"`{name}`" for name in training["real_sets"]) or "none"
    credit = training["credit"].strip() or "The recipe states no terms for its data."
    return f"## Data and terms\n\nReal sets: {real}.\n\n{credit}"
