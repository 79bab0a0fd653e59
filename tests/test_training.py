import itertools
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import FONTS, WILDREAD, draw, run
from PIL import Image
from safetensors.torch import load_file

from wildread import Reader
from wildread.data.sample import Sample
from wildread.errors import ModelError, RecipeError
from wildread.files import replacing
from wildread.imaging.crop import Crop
from wildread.modelzoo.folder import WEIGHTS, ModelFolder
from wildread.modelzoo.presets import PRESETS
from wildread.nn.build import build
from wildread.nn.recogniser import Outputs
from wildread.text.alphabet import Alphabet
from wildread.training.checkpoint import RunFolder, read_header
from wildread.training.muon import orthogonalise
from wildread.training.start import take_weights
from wildread.training.tasks.recognition.batches import batches, collate
from wildread.training.tasks.recognition.loss import Omissions, losses
from wildread.training.train import train

COMPACT = PRESETS["vst-compact"]
TINY = """
[model]
preset = "{preset}"
stages = [[8, 2, 2, 0], [8, 2, 2, 0], [8, 1, 1, 1], [24, 2, 1, 0]]
buckets = [[32, 64, 4], [32, 128, 11]]
hidden = 32
heads = 2
[budget]
{budget}
[data]
fonts = ['{fonts}']
real = [{{ path = "labels.tsv" }}]
[validation]
drawn = 8
times = 4
[optimiser]
batch = 6
warmup_steps = 2
"""


def recipe_in(folder, budget, preset="vst-compact"):
    draw("REAL").save(folder / "real.png")
    (folder / "labels.tsv").write_text("real.png\tREAL\nreal.png\tЖУК\nlost.png\tGONE\n", "utf-8")
    (folder / "recipe.toml").write_text(TINY.format(preset=preset, budget=budget, fonts=FONTS))
    return folder / "recipe.toml"


def test_a_run_survives_kill_9(tmp_path):
    recipe, folder = recipe_in(tmp_path, "samples = 1000"), RunFolder(tmp_path / "run")
    process = subprocess.Popen([*WILDREAD, "train", recipe, "--out", folder.path])
    while not folder.checkpoint.exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(RecipeError, match="another run is writing"):
        train(recipe, folder.path)
    process.kill()
    assert process.wait() == -9
    stopped = read_header(folder.checkpoint)[1]

    result = run("train", recipe, "--out", folder.path)
    assert result.returncode == 0, result.stderr
    assert f"Resuming at step {stopped.step}" in result.stderr
    rows = folder.rows()
    assert all(a["step"] < b["step"] for a, b in itertools.pairwise(rows))
    assert 1000 <= rows[-1]["samples"] < 1020
    assert rows[-1]["loss"] < 0.7 * rows[0]["loss"]
    assert read_header(folder.best)[1].best_score == pytest.approx(max(r.get("accuracy", 0) for r in rows), abs=0.01)
    assert Image.open(folder.curves).width > 500
    assert [line.split(", ")[1] for line in folder.left_out.read_text().splitlines()] == [
        "line 2: the label has characters outside the alphabet",
        "line 3: the image can't be read",
    ]
    assert 0 <= Reader(folder.path).read_crop(draw("REAL")).confidence < 0.5


def test_strtrans_trains_for_a_budget_in_minutes_and_exports(tmp_path):
    model = train(recipe_in(tmp_path, "minutes = 0.02", "strtrans-compact"), tmp_path / "run")
    assert RunFolder(tmp_path / "run").rows()[-1]["seconds"] >= 1.2
    assert set(ModelFolder(model).graphs) == {"encoder", "decoder"}
    crops = [Crop.whole(np.asarray(draw(text))) for text in ("42", "7")]
    exported, trained = (Reader(model, device=device).recogniser.model.run(crops)[0] for device in ("cpu", "cpu:0"))
    assert len(exported.slots) > 0
    np.testing.assert_allclose(exported.slots, trained.slots, atol=1e-3)
    np.testing.assert_allclose(exported.frames, trained.frames, atol=1e-3)
    with pytest.raises(RecipeError, match="another network"):
        train(recipe_in(tmp_path, "minutes = 0.02"), tmp_path / "run")


def test_a_finished_run_goes_on_with_a_changed_recipe(tmp_path, monkeypatch):
    histories, folder = [], RunFolder(tmp_path / "run")
    monkeypatch.setattr("wildread.export.folder.Exporter.export", lambda *arguments: histories.append(arguments[-1]))
    recipe = recipe_in(tmp_path, "samples = 20")
    train(recipe, folder.path)
    (tmp_path / "labels.tsv").rename(tmp_path / "more.tsv")
    for budget in ("samples = 20", "samples = 120"):
        settings = TINY.format(preset="vst-compact", budget=budget, fonts=FONTS)
        recipe.write_text(settings.replace("labels.tsv", "more.tsv").replace("drawn = 8", "drawn = 4"))
        train(recipe, folder.path)
    assert [history["real_sets"] for history in histories] == [["labels"], ["labels"], ["labels", "more"]]
    assert sum("accuracy" in row for row in folder.rows() if row["samples"] >= 30) == 4
    assert '"drawn":4' in read_header(folder.best)[1].judged_by


def test_a_run_can_start_from_the_shipped_model(tmp_path):
    settings = f"[budget]\nsamples = 8\n[data]\nfonts = ['{FONTS}']\n"
    settings += "showings = 2\n[validation]\ndrawn = 10\n[optimiser]\nbatch = 8\n"
    (tmp_path / "r.toml").write_text(f'start = "vst"\nworkers = 1\n{settings}')
    model = train(tmp_path / "r.toml", tmp_path / "run")
    assert Reader(model).read_crop(draw("Garden")).text == "Garden"
    before, after = ModelFolder("vst").training, ModelFolder(model).training
    assert after["samples"] > before["samples"]
    assert after["credit"] == before["credit"]


def test_characters_keep_their_weights_in_a_new_alphabet():
    old, new = build(COMPACT), build(replace(COMPACT, characters="ЖZA"))
    for network in (old, new):
        take_weights(network, ModelFolder("vst"))
    rows = [0, *Alphabet().encode("ZA")]
    assert torch.equal(new.classifiers[-1].classify.weight[[0, 2, 3]], old.classifiers[-1].classify.weight[rows])


def test_a_folder_of_other_things_is_not_trained_into(tmp_path):
    with pytest.raises(RecipeError, match="not a training run"):
        train(recipe_in(tmp_path, "samples = 1"), tmp_path)


def test_a_start_can_be_one_part_alone():
    folder = ModelFolder("vst")
    network, shipped = build(folder.network), load_file(folder.file(WEIGHTS))
    take_weights(network, folder, ["convnet"])
    taken = {name for name, tensor in network.state_dict().items() if torch.equal(tensor, shipped[name].to(tensor))}
    assert taken == {name for name in shipped if name.startswith("convnet.")}
    with pytest.raises(RecipeError, match="'conv' is not one of alignment, band_head, classifiers, convnet"):
        take_weights(network, folder, ["conv"])


@pytest.mark.parametrize(
    ("change", "part"),
    [({"stages": tuple(stage._replace(blocks=0) for stage in COMPACT.stages)}, "convnet"), ({"hidden": 8}, "visual")],
)
def test_a_start_that_loses_layers_is_refused_unless_its_parts_are_named(change, part, caplog):
    network = build(replace(COMPACT, **change))
    with pytest.raises(RecipeError, match=r'no place for .* start_parts = \["alignment"') as refusal:
        take_weights(network, ModelFolder("vst"))
    assert f'"{part}"' not in str(refusal.value)
    take_weights(network, ModelFolder("vst"), [part])
    assert "no place for" in caplog.text


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "run").mkdir()
    RunFolder(tmp_path / "run").checkpoint.write_bytes(b"cut")
    with pytest.raises(RecipeError, match=r"checkpoint\.safetensors: damaged"):
        train(recipe_in(tmp_path, "samples = 1"), tmp_path / "run")


@pytest.mark.parametrize("command", ["train", "finetune"])
def test_torch_loads_with_threads_that_do_not_spin(command):
    watch = "lambda event, args: event == 'import' and args[0] == 'torch' and sys.exit(os.getenv('OMP_WAIT_POLICY'))"
    program = f"import os, sys; sys.addaudithook({watch}); from wildread.cli.app import main; main()"
    unset = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    result = subprocess.run([sys.executable, "-c", program, command, "x", "--out", "y"], env=unset, capture_output=True)
    assert result.stderr.strip() == b"PASSIVE"


def test_a_diverged_run_stops_and_saves_nothing(tmp_path):
    with recipe_in(tmp_path, "samples = 40").open("a") as recipe:
        recipe.write("rate = 1e30\n")
    with pytest.raises(RecipeError, match="diverged"):
        train(tmp_path / "recipe.toml", tmp_path / "run")
    assert not RunFolder(tmp_path / "run").checkpoint.exists()


def test_a_run_is_not_named_as_a_shipped_model_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match="name of a shipped model"):
        train(recipe_in(tmp_path, "samples = 1"), Path("vst"))


SPY = """
import hashlib, json, os, sys
from pathlib import Path
from wildread.training import loop, steps, train

seen, add, fit = [], steps.Stepper._add_gradients, loop.Trainer.fit
steps.Stepper._add_gradients = lambda self, batch, w: (seen.append(int(batch.images.sum())), add(self, batch, w))[1]

def spy(self, *arguments):
    fit(self, *arguments)
    weights = hashlib.sha256(b"".join(p.detach().numpy().tobytes() for p in self.network.parameters()))
    Path(f"rank{os.environ['RANK']}.json").write_text(json.dumps([weights.hexdigest(), seen]))

loop.Trainer.fit = spy
print(train.train(Path("recipe.toml"), Path("run")))
"""


def test_two_processes_see_different_samples_and_keep_equal_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    with recipe_in(tmp_path, "samples = 150").open("a") as recipe:
        recipe.write("batches_a_step = 2\n")
    (tmp_path / "spy.py").write_text(SPY)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    on_cpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}  # two can't share a card
    result = subprocess.run([*launch, "spy.py"], cwd=tmp_path, env=on_cpu, capture_output=True, text=True, timeout=280)
    assert result.returncode == 0, result.stderr
    assert sorted(result.stdout.split()) == ["None", "run/model"]
    (weights, seen), (other_weights, other_seen) = (json.loads((tmp_path / f"rank{n}.json").read_text()) for n in "01")
    assert weights == other_weights
    assert len(seen) == len(other_seen) > 3
    assert set(seen).isdisjoint(other_seen)
    steps = [row["step"] for row in RunFolder(tmp_path / "run").rows()]
    assert steps == sorted(set(steps))


@pytest.mark.parametrize(("punctuated", "blamed"), [(True, True), (False, False)])
def test_a_label_that_omits_punctuation_does_not_teach_dropping_it(punctuated, blamed):
    alphabet, bucket = Alphabet(), COMPACT.buckets[1]
    batch = collate([Sample(np.zeros((32, 80, 3), np.uint8), "JOES", None, punctuated)], bucket, COMPACT)
    read = torch.tensor([alphabet.encode("JOE'S") + [0] * 15])
    table = (torch.nn.functional.one_hot(read, alphabet.classes) * 20.0).log_softmax(2)
    terms = losses(Outputs([table], table, None), batch, Omissions.of(alphabet.characters))
    assert [bool(term > 1) for term in terms.values()] == [blamed, blamed]


@pytest.mark.parametrize(
    ("read", "accented", "blamed"), [("Café", True, True), ("Café", False, False), ("Cafó", False, True)]
)
def test_a_label_that_omits_accents_does_not_teach_dropping_them(read, accented, blamed):
    alphabet, bucket = Alphabet(), COMPACT.buckets[1]
    batch = collate([Sample(np.zeros((32, 80, 3), np.uint8), "Cafe", accented=accented)], bucket, COMPACT)
    read = torch.tensor([alphabet.encode(read) + [0] * 16])
    table = (torch.nn.functional.one_hot(read, alphabet.classes) * 20.0).log_softmax(2)
    terms = losses(Outputs([table], table, None), batch, Omissions.of(alphabet.characters))
    assert [bool(term > 1) for term in terms.values()] == [blamed, blamed]


def test_batches_have_one_size_and_about_equal_pixels():
    widths = np.random.default_rng(0).integers(20, 330, 900)
    made = list(batches((Sample(np.zeros((32, w, 3), np.uint8), "x") for w in widths), COMPACT, 16))
    assert {batch.images.shape[1:3] for batch in made} == {bucket[:2] for bucket in COMPACT.buckets}
    assert all(batch.images[..., 0].numel() == pytest.approx(16 * 3200, rel=0.1) for batch in made)


def test_muon_evens_out_singular_values():
    matrix = torch.randn(40, 16, generator=torch.manual_seed(0)) * torch.logspace(0, -1.3, 16)
    values = torch.linalg.svdvals(orthogonalise(matrix))
    assert values.min() > 0.6
    assert values.max() < 1.25


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    def write(name, then=lambda: None):
        with replacing(tmp_path / "model") as draft:
            draft.mkdir()
            (draft / name).write_text(name)
            then()

    write("first")
    write("second")
    with pytest.raises(ZeroDivisionError):
        write("third", lambda: 1 / 0)
    assert [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")] == ["model", "model/second"]


def test_a_run_stopped_before_its_first_checkpoint_is_known_without_its_lock_file(tmp_path, monkeypatch):
    def stop(recipe, run, *_):
        run.note_start(path.read_text(), {}, {})
        raise KeyboardInterrupt

    monkeypatch.setattr("wildread.training.train.fit", stop)
    path, folder = recipe_in(tmp_path, "samples = 1000"), RunFolder(tmp_path / "run")
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(path, folder.path)
        assert not folder.lock.exists()
