"""The networks' layers, their training and their weight files."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from torch.nn import functional as F

from skvarpro import IRestNetDeblur
from skvarpro.imaging import gaussian_kernel, simulate_blur
from skvarpro.proximal import Ball, Box, HalfSpace, Hyperslab, SmoothedTV
from skvarpro.unrolled import training
from skvarpro.unrolled.network import BarrierProx
from skvarpro.unrolled.paper import BarrierWeight
from skvarpro.unrolled.weights import find_weights
from tests.images import PHOTO

KERNEL = gaussian_kernel(1.0)
SHARP = [PHOTO[:24, :24], PHOTO[40:64, 40:70, 0]]
BLURRED = [simulate_blur(image, KERNEL, 0.01, random_state=0) for image in SHARP]
NORMAL = torch.tensor([1.0, -2.0, 0.5], dtype=torch.float64)


@pytest.mark.parametrize(
    "constraint", [Box(), HalfSpace(NORMAL, 1), Hyperslab(NORMAL, 0, 1), Ball()]
)
def test_the_closed_form_backward_pass_matches_finite_differences(constraint):
    x = torch.tensor(np.random.default_rng(0).standard_normal((4, 3)), requires_grad=True)
    alpha = torch.tensor([[0.003], [0.1], [1.0], [20.0]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda *inputs: BarrierProx.apply(constraint, *inputs), (x, alpha)
    )


def test_the_barrier_network_is_the_published_one_on_256_pixels():
    network, x = BarrierWeight(), torch.tensor(np.resize(PHOTO, (1, 3, 256, 256))).float()
    hidden = x
    for convolution in network.first, network.second:
        hidden = F.softplus(F.avg_pool2d(convolution(F.pad(hidden, (2, 2, 2, 2))), 4))
    assert network(x).item() == pytest.approx(
        F.softplus(network.last(hidden.flatten())).item(), rel=1e-5
    )


def test_a_published_layer_is_an_interior_point_step_with_the_stated_parameters():
    kernel = gaussian_kernel(1.6)
    y = simulate_blur(PHOTO[:40, :50], kernel, 0.008, boundary="periodic", random_state=0)
    model = IRestNetDeblur(kernel, architecture="paper", boundary="periodic", channel_axis=0).fit()
    y = y.transpose(2, 0, 1)
    iterates, gamma, mu, lam = model.trace(y)
    x, blur = iterates[4], lambda x: ndimage.convolve(x, kernel[None], mode="wrap")
    gradient = blur(blur(x) - y) + lam[5] * SmoothedTV(x, 0.01).gradient()
    assert_allclose(iterates[5], Box().prox(x - gamma[5] * gradient, gamma[5] * mu[5]), atol=2e-5)

    sigma = (
        np.median(abs(y[:, ::2, ::2] - y[:, 1::2, ::2] - y[:, ::2, 1::2] + y[:, 1::2, 1::2]))
        / 2
        / 0.6745
    )
    spread = np.std([np.diff(x, axis=axis, append=x.take([-1], axis)) for axis in (1, 2)])
    b, c = (
        np.logaddexp(0, model.weights_.arrays[f"layers.5.{name}"])
        for name in ("strength", "offset")
    )
    assert lam[5] == pytest.approx(sigma * b / (spread + c), rel=5e-3)


def test_fine_tuning_learns_from_pairs_and_the_weights_survive_files_and_pickles(tmp_path):
    # The user's camera blurs more than the kernel says.
    blurred = [simulate_blur(image, gaussian_kernel(1.5), 0.003, random_state=0) for image in SHARP]
    model = IRestNetDeblur(KERNEL, max_iter=12)
    before = model.score(blurred, SHARP)
    assert model.fit(blurred, SHARP).score(blurred, SHARP) > before + 0.002
    assert model.n_iter_ == model.validation_loss_[-1, 0] == 12
    assert IRestNetDeblur(KERNEL).score(blurred, SHARP) == before

    model.weights_.save(path := tmp_path / "mine.safetensors")
    for copy in IRestNetDeblur(KERNEL, weights=path), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict(blurred[0]), model.predict(blurred[0]))
    with pytest.raises(ValueError, match="trained for another kernel"):
        IRestNetDeblur([[1, 1]], weights=path).predict(blurred[0])
    with pytest.raises(ValueError, match="holds weights for architecture='fast'"):
        IRestNetDeblur(KERNEL, weights=path, architecture="paper").fit()


def test_a_diverging_run_keeps_the_best_weights_and_a_time_budget_stops_it():
    model = IRestNetDeblur(KERNEL, max_iter=10**9, max_time=1, learning_rate=50).fit(BLURRED, SHARP)
    assert 0 < model.n_iter_ < 1000
    assert_array_equal(model.predict(BLURRED[0]), IRestNetDeblur(KERNEL).predict(BLURRED[0]))


def test_the_published_schedule_trains_thirty_layers_singly_then_the_rest(monkeypatch):
    trained, call = [], training.Training._step

    def record(run, batch, rate):
        trained.append(sum(parameter.numel() for parameter in run.optimizer.parameters))
        if len(trained) in (1, 2, 31, 32):
            call(run, batch, rate)

    monkeypatch.setattr(training.Training, "_step", record)
    monkeypatch.setattr(training, "_N_VALIDATIONS", 1)
    options = {"architecture": "paper", "weights": None, "schedule": "layerwise", "max_iter": 100}
    arrays = IRestNetDeblur(KERNEL, **options).fit(BLURRED[0], SHARP[0]).weights_.arrays
    assert trained == [362] * 30 + [10 * 362 + 262_915] * 70
    steps = [arrays[f"layers.{k}.step_size"] for k in (0, 1, 29, 30)]
    assert 1 != steps[0] != steps[1] == steps[2] != steps[3]


@pytest.mark.parametrize("architecture", ["fast", "paper"])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, architecture):
    monkeypatch.setattr(training, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "_N_VALIDATIONS", 1)
    model = IRestNetDeblur(KERNEL, architecture=architecture, weights=None, max_iter=3)
    expected = model.fit(BLURRED[0], SHARP[0]).weights_.arrays
    assert model.validation_loss_[-1, 1] < model.validation_loss_[0, 1]
    call, budget = training.Training._step, iter([1, 1, 0, 1])

    def interrupt(*arguments):
        if not next(budget):
            raise KeyboardInterrupt
        call(*arguments)

    monkeypatch.setattr(training.Training, "_step", interrupt)
    model.set_params(checkpoint=tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        model.fit(BLURRED[0], SHARP[0])
    for name, array in model.fit(BLURRED[0], SHARP[0]).weights_.arrays.items():
        assert_array_equal(array, expected[name])
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    with pytest.raises(ValueError, match="run is not a checkpoint of this run"):
        model.fit(BLURRED[1], SHARP[1])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[: len(content) // 2], "is not a readable skvarpro weight file"),
        (lambda content: pickle.dumps({}), "is not a readable skvarpro weight file"),
        (lambda content: content[:-99] + bytes([content[-99] ^ 1]) + content[-98:], "is damaged"),
        (lambda content: content.replace(b'\\"paper', b'\\"taper'), "is damaged"),
    ],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, damage, message):
    find_weights("paper", "pretrained").save(path := tmp_path / "broken")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"broken {message}"):
        find_weights("paper", path)


def test_a_file_from_a_later_release_is_refused(tmp_path):
    replace(find_weights("paper", "pretrained"), version=2).save(tmp_path / "new")
    with pytest.raises(ValueError, match="new has format version 2"):
        find_weights("paper", tmp_path / "new")


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (SHARP[:1], {}, "y must hold 2 images like X, got 1"),
        (SHARP[::-1], {}, "y must match X"),
        (SHARP, {"schedule": "layerwise"}, "needs architecture='paper'"),
        (SHARP, {"learning_rate": 0}, "learning_rate must be"),
        (SHARP, {"max_iter": -1}, "max_iter must be"),
    ],
)
def test_bad_training_input_is_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        IRestNetDeblur(KERNEL, **options).fit(BLURRED, y)
