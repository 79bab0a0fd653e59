"""One contract that every preset passes, and each paper's own checks."""

import numpy as np
import pytest
import torch
from helpers import draw

from wildread.backends.onnx import OnnxBackend
from wildread.backends.torch import TorchBackend
from wildread.data.sample import Sample
from wildread.export.onnx import write_graphs
from wildread.export.recogniser import RecogniserExporter
from wildread.imaging.prepare import Bucket, Orientation, prepare
from wildread.imaging.rectify import box_fiducials
from wildread.modelzoo.configs import parse_config
from wildread.modelzoo.presets import PRESETS
from wildread.nn.attention import FeedForward, SelfAttention
from wildread.nn.build import build
from wildread.recognition.model import RecognitionModel
from wildread.recognition.recogniser import Decoding, TextRecogniser
from wildread.text.alphabet import Alphabet
from wildread.training.accel.attention import FastSelfAttention, folded
from wildread.training.accel.kernels import use_training_kernels
from wildread.training.optimisers import make_optimisers
from wildread.training.recipe import OptimiserSettings
from wildread.training.tasks.recognition.batches import collate
from wildread.training.tasks.recognition.loss import Omissions, losses

WORDS = ["cat", "1000", "b7"]
LEVEL = box_fiducials(0.1, 0.1, 0.9, 0.9)
ABLATIONS = {
    "CV": {"aligner": False, "interaction_layers": 0, "semantic_layers": 0},
    "with a band head": {"band_head": True},
    "CVA1": {"interaction_layers": 0, "semantic_layers": 0},
    "CVA1IA2/Ss": {"semantic_layers": 0, "read_from": "secondary"},
}


def network_of(name, **changes):
    torch.manual_seed(0)
    preset = PRESETS.get(name, PRESETS["vst-compact"])
    return build(parse_config(preset.to_dict() | ABLATIONS.get(name, {}) | changes))


def batch_for(config):
    samples = [
        Sample(prepare(np.asarray(draw(word)), config.buckets[0]), word, Orientation.UPRIGHT, band=LEVEL)
        for word in WORDS
    ]
    return collate(samples, config.buckets[0], config)


def loss_of(network, batch):
    omissions = Omissions.of(network.config.characters)
    return sum(losses(network(batch.images, batch.targets), batch, omissions).values())


def stir(network):
    """Move the parameters that start at zero, behind which nothing has a gradient or an effect yet."""
    for parameter in network.parameters():
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.02)
    return network


@pytest.mark.parametrize("name", [*PRESETS, *ABLATIONS])
def test_shapes_and_a_gradient_for_every_parameter(name):
    network = stir(network_of(name))
    config, batch = network.config, batch_for(network.config)
    outputs = network(batch.images, batch.targets)
    for slots in outputs.slots:
        assert slots.shape == (3, config.capacity(config.buckets[0]) + 1, config.classes)
        assert torch.allclose(slots.exp().sum(2), torch.tensor(1.0), atol=1e-4)
    if config.ctc_head:
        assert outputs.frames.shape == (3, config.columns(config.buckets[0]), config.classes)
    loss_of(network, batch).backward()
    assert [key for key, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []


@pytest.mark.parametrize("name", ["vst-compact", "strtrans-compact"])
def test_overfits_a_few_words(name):
    network = network_of(name, buckets=[Bucket(32, 64, 100)])
    batch, optimisers = batch_for(network.config), make_optimisers(network, OptimiserSettings(name="adamw", rate=1e-3))
    for _ in range(60):
        loss_of(network, batch).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    model = RecognitionModel(TorchBackend(network.eval()), network.config)
    for decoding in Decoding:
        readings = TextRecogniser(model, decoding=decoding).read([np.asarray(draw(word)) for word in WORDS])
        assert [reading.text for reading in readings] == WORDS


SHALLOW = {  # tracing takes as long for each further layer
    "vst-f": {"visual_layers": 1, "interaction_layers": 1, "semantic_layers": 1},
    "strtrans": {"decoder_layers": 1, "encoder": "sa-ff"},
}


@pytest.mark.parametrize("name", SHALLOW)
def test_onnx_equals_torch_at_several_widths_and_batch_sizes(name, tmp_path):
    """For the papers' forms, which have one input size. Export checks the compact ones in other tests."""
    stages = [stage._replace(blocks=0) for stage in PRESETS[name].stages]
    network = stir(network_of(name, stages=stages, **SHALLOW[name])).eval()
    backend = OnnxBackend(write_graphs(RecogniserExporter.graphs(network), tmp_path))
    for size, width in ((1, 48), (3, 76), (2, 200)):
        images = torch.randint(256, (size, 32, width, 3), dtype=torch.uint8)
        with torch.no_grad():
            wanted = network.encode(images)
        got = backend.run_together("encoder", {"images": images.numpy()}, list(wanted))
        for ours, theirs in zip(wanted.values(), got, strict=True):
            np.testing.assert_allclose(theirs, ours, atol=1e-3)
        if "memory" in wanted:
            inputs = {"memory": wanted["memory"].numpy(), "tokens": np.arange(size * 5).reshape(size, 5)}
            expected = TorchBackend(network).run("decoder", inputs, ["slots"])
            np.testing.assert_allclose(backend.run("decoder", inputs, ["slots"]), expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(9, 64, 4, 28), (9, 48, 6, 21), (1, 50, 33, 35), (400, 48, 1, 3)])
def test_winograd_gives_a_plain_convolution_and_its_gradients(shape):
    torch.manual_seed(0)
    layer, x = torch.nn.Conv2d(shape[1], 20, 3, padding=1, bias=False), torch.randn(shape, requires_grad=True)
    use_training_kernels(layer)
    quick, plain = layer(x), torch.nn.functional.conv2d(x, layer.weight, padding=1)
    assert "Convolution" not in quick.grad_fn.name()
    downstream = torch.randn_like(plain)
    results = [(y, *torch.autograd.grad(y, (x, layer.weight), downstream)) for y in (quick, plain)]
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).abs().max() < 3e-4 * theirs.std()


def test_training_kernels_keep_a_networks_names_and_results():
    plain, fast, images = network_of("vst-compact"), network_of("vst-compact"), torch.randint(256, (8, 32, 80, 3))
    use_training_kernels(fast)
    assert isinstance(fast.visual[0], FastSelfAttention)
    assert list(fast.state_dict()) == list(plain.state_dict())
    torch.testing.assert_close(fast.encode(images), plain.encode(images), atol=1e-3, rtol=0)


def test_a1_and_a2_share_weights():
    network, calls = network_of("vst-compact"), []
    network.alignment.register_forward_hook(lambda module, inputs, output: calls.append(inputs[0]))
    network.encode(batch_for(network.config).images)
    assert len(calls) == 2
    assert not torch.equal(*calls)
    assert [name for name in network.state_dict() if "queries" in name] == ["alignment.queries"]


def test_paper_presets_have_nothing_added():
    images = torch.zeros(1, 48, 160, 3, dtype=torch.uint8)
    outputs = network_of("vst-f").eval().encode(images)
    assert set(outputs) == {"slots", "primary_attention", "secondary_attention"}
    assert outputs["primary_attention"].flatten(2).shape == (1, 26, 240)
    assert not (PRESETS["strtrans"].ctc_head or PRESETS["strtrans"].layout_head)
    assert Alphabet(PRESETS["strtrans"].characters).spell("Joe's Café 24/7") == "joescafe247"


def test_the_decoder_cannot_see_ahead():
    network = network_of("strtrans-compact").eval()
    batch = batch_for(network.config)
    changed = batch.targets.clone()
    changed[:, 2:] = 9
    before, after = (network(batch.images, targets).slots[0] for targets in (batch.targets, changed))
    assert torch.equal(before[:, :3], after[:, :3])
    assert not torch.allclose(before[:, 3], after[:, 3])


@pytest.mark.parametrize(
    "layout",
    [
        "sa-ff+sa-ff+sa-ff+sa-ff+sa-ff", "sa+sa-ff+sa+sa-ff+sa+sa-ff", "sa+sa-ff+sa-ff", "sa+sa-ff+sa-ff+sa-ff",
        "sa+sa-ff+sa+sa-ff",
    ],
)  # fmt: skip
def test_encoder_layouts_of_table_1(layout):
    kinds = {SelfAttention: "+sa", FeedForward: "-ff"}
    encoder = network_of("strtrans-compact", encoder=layout).encoder
    assert "".join(kinds[type(sublayer)] for sublayer in encoder) == f"+{layout}"


@pytest.mark.parametrize("causal", [False, True])
def test_attention_in_bfloat16_agrees_with_float32(causal):
    torch.manual_seed(0)
    attention, x = FastSelfAttention(32, 4, causal), torch.randn(2, 9, 32)
    attention.qkv.weight.data *= 3
    with torch.autocast("cpu", torch.bfloat16):
        rough = attention(x)
    assert torch.allclose(rough, attention(x), atol=0.08)
    assert not torch.allclose(rough, x, atol=0.5)


@pytest.mark.parametrize("normed", [True, False])
def test_a_folded_linear_layer_gives_the_plain_ones_result_and_gradients(normed):
    torch.manual_seed(0)
    linear, norm, x = torch.nn.Linear(6, 10), torch.nn.LayerNorm(6), torch.randn(3, 5, 6, requires_grad=True)
    for parameter in norm.parameters():
        torch.nn.init.normal_(parameter)
    inputs = [x, *linear.parameters(), *(norm.parameters() if normed else ())]
    plain, quick = linear(norm(x) if normed else x), folded(x, linear, norm if normed else None)
    torch.testing.assert_close(*([y, *torch.autograd.grad(y.sin().sum(), inputs)] for y in (quick, plain)))
