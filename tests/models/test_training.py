"""The trainer and the deep networks. These run on the GPU where there is one."""

import itertools

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch.testing import assert_close

from benchmarks import noise
from benchmarks.papers.cifar import Split
from benchmarks.papers.trials import Trial, to_labels
from labelsure.errors import InvalidInput
from labelsure.models import networks
from labelsure.models.card import Card
from labelsure.models.encoders.preprocessing import Preprocessing
from labelsure.models.examples import Examples
from labelsure.models.fitting import train
from labelsure.models.model import Model
from labelsure.models.options import parse_options
from labelsure.models.progress import Interrupted, silent
from labelsure.models.training import hardware
from labelsure.models.training.augmentation import augment
from labelsure.models.training.checkpoints import Checkpoints
from labelsure.models.training.loop import Loop
from labelsure.models.training.optimising import learning_rate
from tests.samples import blobs, make_labels

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEEP = {"network": "resnet-32", "image_size": 28, "epochs": 2, "batch_size": 12, "folds": 1}


class Notebook(Checkpoints):
    def __init__(self):
        self.checkpoints, self.history = {}, []

    def note(self, epoch):
        self.history.append(epoch)

    def save(self, phase, tensors, *, last):
        self.checkpoints[phase] = tensors()

    def latest(self, phase):
        return self.checkpoints.get(phase)


def pictures(items=30):
    """Two classes, which differ in their colour."""
    truth = np.arange(items) % 2
    pixels = np.random.default_rng(0).integers(0, 150, (items, 28, 28, 3), np.uint8)
    pixels[truth == 1, :, :, 0] += 100
    trusted = np.where(np.arange(items) < 6, truth, -1)
    return torch.tensor(pixels), make_labels(truth, trusted=trusted, confidence=0.9)


def features():
    points, truth, noisy = blobs(90)
    trusted = np.where(np.arange(90) < 30, truth, -1)
    return torch.tensor(points).float(), make_labels(noisy, trusted=trusted, confidence=0.8)


def run(data, options, progress=silent, **resources):
    card = Card(
        options=parse_options(options),
        classes=[str(at) for at in range(data[1].classes)],
        annotators=[],
        preprocessing=Preprocessing(kind="image"),
    )
    trained = train(
        card, Examples(data[1].keys, {"image": data[0]}), data[1], progress, **resources
    )
    return trained.model, trained.scores


def stopping_after(steps, error):
    count = itertools.count()

    def progress(stage, _done):
        if stage != "scoring" and next(count) == steps:
            raise error

    return progress


@pytest.mark.parametrize(
    ("name", "millions"),
    [("resnet-32", 0.47), ("wrn-40-2", 2.24), ("cnn-9", 4.43), ("resnet-50", 23.53)],
)
def test_networks_have_their_published_sizes(name, millions):
    pixels = pictures(2)[0]
    network = networks.build(name, pixels, 10)
    assert sum(part.numel() for part in network.parameters()) / 1e6 == pytest.approx(millions, 0.01)
    assert networks.outputs(network, pixels).shape == (2, 10)


@pytest.mark.skipif(torch.cuda.is_available(), reason="only a CPU repeats its arithmetic exactly")
@pytest.mark.parametrize("error", [Interrupted, KeyboardInterrupt])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (pictures, DEEP | {"method": "pdlc"}),
        (pictures, DEEP | {"method": "ilfc", "optimiser": "adamw", "learning_rate": 0.001}),
        (features, {"method": "pdlc", "folds": 2, "epochs": 3, "batch_size": 20}),
    ],
)
def test_a_run_broken_in_every_phase_ends_as_an_unbroken_one(data, options, error):
    """An interrupted run saves at once. A killed one has only its last whole epoch."""
    whole, broken, breaks = Notebook(), Notebook(), 0
    _, expected = run(data(), options, checkpoints=whole)
    while True:
        broken.history = []
        try:
            _, scores = run(data(), options, stopping_after(4, error), checkpoints=broken)
            break
        except error:
            breaks += 1
    assert breaks >= len(whole.checkpoints)
    assert broken.history == whole.history
    assert_close(vars(scores), vars(expected), rtol=0, atol=0, equal_nan=True)


def test_a_deep_model_learns_and_scores_on_a_cpu_once_saved(tmp_path):
    data, checkpoints = pictures(60), Notebook()
    options = DEEP | {"method": "pdlc", "epochs": 4, "estimator_network": "resnet-18"}
    model, scores = run(data, options | {"learning_rate": 0.01}, checkpoints=checkpoints)
    assert scores.distribution.argmax(1).tolist() == [0, 1] * 30
    assert [epoch.epoch for epoch in checkpoints.history] == [1, 2, 3, 4] * 3
    assert checkpoints.history[-1].loss < checkpoints.history[-4].loss
    model.save(tmp_path)
    loaded, row = Model.load(tmp_path), torch.tensor([40])
    assert loaded.learned[0].corrected.classifier.head.weight.device.type == "cpu"
    alone = loaded.score(Examples(data[1].keys, {"image": data[0]}).take(row), data[1].take(row))
    assert_close(alone.distribution, scores.distribution[row], atol=0.01, rtol=0)


@needs_gpu
@pytest.mark.parametrize("resident", [True, False])
@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("method", ["pdlc", "ilfc"])
def test_no_step_waits_for_the_gpu(monkeypatch, method, precision, resident):
    step = Loop.step

    def strict_step(loop, rows):
        # The first step of a phase sets up the optimiser's moments.
        torch.cuda.set_sync_debug_mode("error" if loop._state.steps else "default")
        try:
            return step(loop, rows)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(Loop, "step", strict_step)
    monkeypatch.setattr(hardware, "fast_type", lambda _device: precision)
    monkeypatch.setattr(hardware, "_RESIDENT_SHARE", float(resident))
    assert run(pictures(), DEEP | {"method": method})[1].distribution.isfinite().all()


@needs_gpu
def test_a_full_gpu_is_a_clear_failure():
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**28 / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(InvalidInput, match="GPU ran out of memory"):
            run(pictures(4000), DEEP | {"method": "glc", "network": "cnn-9", "batch_size": 4000})
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.skipif(torch.cuda.is_available(), reason="the limit is for a CPU")
def test_a_batch_too_large_for_memory_is_refused_before_training():
    with pytest.raises(InvalidInput, match=r"A step on 10 images needs.*Lower `batch_size`"):
        run(pictures(), DEEP | {"method": "cross-entropy"}, memory_limit=2**20)


def test_augmentation_shifts_and_flips_each_picture_on_its_own():
    torch.manual_seed(0)
    ramp = torch.arange(32, dtype=torch.uint8)
    picture = torch.stack([*torch.meshgrid(ramp, ramp, indexing="ij"), ramp.new_zeros(32, 32)], 2)
    batch = picture.repeat(200, 1, 1, 1)
    batch[..., 2] = torch.arange(200)[:, None, None]
    shifted, flipped = augment(batch, flip=False).int(), augment(batch, flip=True).int()
    assert (shifted[..., 2] == batch[..., 2]).all()
    assert set(shifted[:, 16, 16, :2].flatten().tolist()) == set(range(12, 21))
    assert (shifted[:, 16, 17, 1] - shifted[:, 16, 16, 1] == 1).all()
    assert 70 < (flipped[:, 16, 17, 1] < flipped[:, 16, 16, 1]).sum() < 130


@pytest.mark.parametrize("epochs", [10, 100])
def test_the_papers_schedules_scale_with_the_epochs(epochs):
    options = parse_options({"method": "pdlc", "preset": "paper-cifar", "epochs": epochs})
    at = [round(epochs * share) for share in (0, 0.5, 0.6, 0.8, 0.9)]
    rates = [learning_rate(options, epoch, epochs) for epoch in at]
    assert rates == pytest.approx([0.1, 0.1, 0.02, 0.004, 0.0008])
    rates = [learning_rate(options.for_estimator, epoch, epochs) for epoch in at]
    assert rates == pytest.approx([0.1, 0.1, 0.01, 0.01, 0.01])


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({"method": "pdlc", "preset": "paper-cifar"}, {"wrn-40-2", "resnet-32"}),
        ({"method": "pdlc", "preset": "paper-cifar", "network": "mlp"}, {"mlp"}),
        ({"method": "ldce", "preset": "paper-cifar"}, {"resnet-32"}),
        ({"method": "glc", "preset": "paper-clothing1m"}, {"resnet-50"}),
        ({"method": "ilfc", "preset": "paper-cifar"}, {"cnn-9"}),
    ],
)
def test_a_preset_picks_the_papers_networks_and_survives_being_stored(job, expected):
    options = parse_options(job)
    assert options.networks == expected
    assert parse_options(options.model_dump()) == options


@pytest.mark.parametrize(
    "wrong",
    [
        {"network": "/etc/weights"},
        {"network": ["mlp"]},
        {"augmentation": "shift"},
        {"network": "resnet-32", "estimator_network": "mlp"},
        {"decay_at": [60]},
        {"warm_up_share": None},
    ],
)
def test_wrong_options_are_refused(wrong):
    with pytest.raises(ValidationError):
        parse_options({"method": "pdlc"} | wrong)


@pytest.mark.parametrize(
    "name",
    ["trusted-only", "fine-tuning", "forward", "mae", "lq", "co-teaching", "confident-only"],
)
def test_each_baseline_learns_through_light_noise(name):
    points, truth, noisy = blobs(900)
    whole = Split(points.astype(np.float32), truth)
    trusted = np.where(np.arange(600) < 60, truth[:600], -1)
    labels = to_labels(noisy[:600], 3, trusted, np.where(noisy == truth, 0.9, 0.3)[:600])
    assert Trial(whole[:600], whole[600:], labels, "ilfc", {"epochs": 8}).run(name)[name] > 90


def test_the_weak_classifier_errs_as_asked_and_knows_it():
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, 6000)
    points = random.normal(size=(6000, 60)) + 0.4 * random.normal(size=(4, 60))[truth]
    weak = noise.weak_classifier(points, truth, 0.25)
    right = (weak.argmax(1) == truth[:4000]).mean()
    assert right == pytest.approx(0.75, abs=0.04)
    assert weak.max(1).mean() == pytest.approx(right, abs=0.04)
