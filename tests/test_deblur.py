"""`IRestNetDeblur` with its pretrained weights."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from skimage import metrics
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skvarpro import IRestNetDeblur
from skvarpro.imaging import (
    disc_kernel,
    gaussian_kernel,
    motion_kernel,
    shake_kernel,
    simulate_blur,
    tv_restore,
)
from tests.images import CROP, PHOTO, SCENE, through_jpeg

SHAKE, GAUSSIAN = shake_kernel(13, random_state=1), gaussian_kernel(1.6)


def photograph(kernel, noise):
    """Return the crop as a camera would see it, blurred with its true surroundings."""
    blurred = signal.fftconvolve(SCENE, kernel[..., None], "same")[CROP]
    return blurred + noise * np.random.default_rng(0).standard_normal(blurred.shape)


def psnr(image, truth=PHOTO):
    return -10 * np.log10(np.mean((image - truth) ** 2))


BLURRED = photograph(SHAKE, 0.01)


@pytest.mark.parametrize(
    ("kernel", "noise", "gain"),
    [
        (SHAKE, 0, 10),
        (SHAKE, 0.01, 7),
        (SHAKE, 0.1, 5),
        (np.ones((3, 3)) / 9, 0.002, 4),
        (np.array([[0.5, 0, 0], [0.3, 0.1, 0], [0, 0.1, 0]]), 0.01, 3),
        (GAUSSIAN, 0.008, 3),
        (disc_kernel(6), 0.005, 3),
        (motion_kernel(64, 10), 0.005, 4),
    ],
)
@pytest.mark.parametrize("is_grey", [False, True])
def test_it_restores_photographs_with_open_borders(kernel, noise, gain, is_grey):
    blurred, sharp = (
        image[..., 1] if is_grey else image for image in (photograph(kernel, noise), PHOTO)
    )
    restored = IRestNetDeblur(kernel).predict(blurred)
    assert psnr(restored, sharp) > psnr(blurred, sharp) + gain
    assert 0 <= restored.min() <= restored.max() <= 1


@pytest.mark.parametrize("quality", [60, 90])
def test_a_jpeg_is_restored_better_than_by_total_variation(quality):
    jpeg = through_jpeg(BLURRED, quality)
    baseline = psnr(tv_restore(jpeg, kernel=SHAKE, tol=1e-2))
    assert psnr(IRestNetDeblur(SHAKE).predict(jpeg)) > max(baseline, psnr(jpeg / 255) + 3)


def test_the_published_network_restores_its_blur_and_refuses_another():
    blurred, model = (
        photograph(GAUSSIAN, 0.008),
        IRestNetDeblur(np.pad(GAUSSIAN, 5), architecture="paper"),
    )
    assert psnr(model.predict(blurred)) > psnr(blurred) + 2
    assert sum(p.numel() for p in model.fit().weights_.network("cpu").parameters()) == 277_395
    with pytest.raises(ValueError, match="trained for another kernel"):
        IRestNetDeblur(gaussian_kernel(1.8), architecture="paper").predict(blurred)


@pytest.mark.parametrize(("architecture", "n_layers"), [("fast", 6), ("paper", 40)])
@pytest.mark.parametrize("boundary", ["open", "periodic"])
def test_any_size_works_and_the_layers_can_be_read(architecture, n_layers, boundary):
    model = IRestNetDeblur(GAUSSIAN, architecture=architecture, boundary=boundary)
    image = simulate_blur(PHOTO[:15, :22], GAUSSIAN, 0.008, boundary=boundary, random_state=0)
    iterates, *parameters = model.trace(image)
    assert iterates.shape == (n_layers, *model.predict(image).shape) == (n_layers, 15, 22, 3)
    assert np.shape(parameters) == (3, n_layers)
    assert np.min(parameters) >= 0  # a barrier that is off underflows
    assert np.min(np.max(parameters, axis=1)) > 0
    if architecture == "fast":
        assert_allclose(iterates[-1], model.predict(image), atol=1e-6)


def test_types_and_scales_give_equally_good_images():
    model, clipped = IRestNetDeblur(7 * SHAKE / SHAKE.max()), BLURRED.clip(0, 1)
    expected = psnr(model.predict(clipped))
    twelve_bit = (clipped * 4095).round().astype(np.uint16)
    for restored in [
        model.predict((clipped * 255).round().astype(np.uint8)),
        model.predict(twelve_bit) * 65535 / 4095,
        clone(model).set_params(data_range=4095).predict(twelve_bit),
        model.predict(255 * clipped.astype(np.float32)) / 255,
        model.predict(1.3 * clipped) / 1.3,
        (model.predict(1e6 * clipped - 3e6) + 3e6) / 1e6,
        model.predict(1e-7 * clipped) * 1e7,
        clone(model).set_params(noise_level=2.55).predict(255 * clipped) / 255,
    ]:
        assert psnr(restored) > expected - 0.6
    assert model.fit().kernel_.sum() == pytest.approx(1)


def test_floats_on_another_scale_are_not_clipped():
    stars = np.zeros((48, 48))
    stars[[12, 30], [15, 33]] = 3000
    blurred = simulate_blur(stars + 10, SHAKE, 0.3, random_state=0)
    assert IRestNetDeblur(SHAKE).predict(blurred).max() > 4 * blurred.max()


@pytest.mark.parametrize("level", [0, 0.5, 200.0, (0.2, 0.5, 1)])
def test_a_constant_stays_constant_up_to_the_border(level):
    image = np.zeros((30, 33, 3)) + level
    assert_allclose(IRestNetDeblur(SHAKE).predict(image), image, rtol=1e-9, atol=1e-9)


def test_channels_stacks_and_lists():
    model, image = IRestNetDeblur(SHAKE), BLURRED[:40, :41].copy()
    image.flags.writeable = False
    stack = np.stack([image, image[::-1], image / 2])
    singles = [model.predict(item) for item in stack]
    assert_array_equal(model.transform(stack), singles)
    assert_array_equal(model.predict([image, image[:20, :, 0]])[0], singles[0])
    assert_array_equal(model.predict(stack[..., 0])[0], model.predict(image[..., :1])[..., 0])
    assert_array_equal(
        model.predict(np.dstack([image, image[..., 0]])), np.dstack([singles[0], image[..., 0]])
    )
    bands = np.concatenate([image, image / 2], axis=2).transpose(2, 0, 1)
    assert_array_equal(clone(model).set_params(channel_axis=0).predict(bands), model.predict(bands))


def test_the_kernel_centre_moves_the_result():
    padded = np.pad(SHAKE, [(0, 6), (0, 3)])
    model = IRestNetDeblur(padded, kernel_center=np.array(SHAKE.shape) // 2)
    assert_array_equal(model.predict(BLURRED), IRestNetDeblur(SHAKE).predict(BLURRED))


@pytest.mark.parametrize("boundary", ["open", "periodic"])
def test_tiles_leave_no_seams(boundary):
    sharp = SCENE[:150, 100:330]
    blurred = simulate_blur(sharp, SHAKE, 0.01, boundary=boundary, random_state=0)
    whole, tiled = (
        IRestNetDeblur(SHAKE, boundary=boundary, tile_size=t).predict(blurred) for t in (None, 64)
    )
    assert psnr(tiled, sharp) > psnr(whole, sharp) - 0.1
    errors = [((image - sharp) ** 2)[8:-8, 8:-8].mean(axis=(0, 2)) for image in (tiled, whole)]
    assert 1 < (errors[0] / errors[1]).max() < 1.4


def test_it_is_a_scikit_learn_estimator_scored_by_ssim():
    model = IRestNetDeblur(SHAKE)
    expected = metrics.structural_similarity(
        model.predict(BLURRED), PHOTO, gaussian_weights=True, data_range=1, channel_axis=-1
    )
    assert make_pipeline(model).score(BLURRED, PHOTO) == pytest.approx(expected, abs=1e-5)
    X, y = (np.stack([image[:48, :48], image[48:, 48:96]]) for image in (BLURRED, PHOTO))
    search = GridSearchCV(
        IRestNetDeblur(SHAKE, max_iter=0), {"noise_level": [0.001, 0.01, 0.1]}, cv=2
    )
    assert search.fit(X, y).best_params_ == {"noise_level": 0.01}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_torch_is_left_as_it_was():
    def state():
        return torch.is_grad_enabled(), torch.get_num_threads(), torch.get_rng_state().tolist()

    for mode in True, False:
        with torch.set_grad_enabled(mode):
            before = state()
            IRestNetDeblur(SHAKE, max_iter=1).fit(BLURRED[:24, :24], PHOTO[:24, :24]).predict(
                BLURRED
            )
            assert state() == before


def test_torch_is_imported_late_and_its_absence_is_explained():
    code = """
import sys, numpy, skvarpro
model = skvarpro.IRestNetDeblur([[1]])
assert "torch" not in sys.modules
class Hide:
    def find_spec(self, name, *rest):
        if name == "torch":
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Hide())
skvarpro.proximal.Box().prox([0.5], 1)
model.predict(numpy.eye(9))
"""
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert errors.endswith(
        'need torch. Install it from a clone of skvarpro with: pip install ".[torch]"\n'
    )


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.where(PHOTO > 0.9, np.nan, PHOTO), {}, r"X must be finite, got \d+ NaN"),
        (PHOTO[:0], {}, "X must not be empty"),
        ([], {}, "X must not be empty"),
        (PHOTO[:9, :9], {}, "kernel must not be larger than the image"),
        (PHOTO, {"kernel": [[1, -1]]}, "kernel must not sum to zero"),
        (PHOTO, {"kernel": [[1, np.nan]]}, "kernel must be finite"),
        (SCENE, {"kernel": np.ones((1, 131))}, "kernel must fit in 129 pixels"),
        (PHOTO, {"architecture": "slow"}, "architecture must be one of"),
        (PHOTO, {"boundary": "wrap"}, "boundary must be one of"),
        (PHOTO, {"noise_level": -1}, "noise_level must be"),
        (PHOTO, {"tile_size": 8}, "tile_size must be at least 32"),
        (PHOTO, {"device": "abacus"}, "device must be one that torch can use, got 'abacus'"),
        (PHOTO, {"weights": 3}, "weights must be 'pretrained', a path or None"),
        (PHOTO, {"weights": "missing.safetensors"}, "missing.safetensors is not a readable"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(ValueError, match=message):
        IRestNetDeblur(SHAKE).set_params(**options).predict(image)


def test_without_weights_it_must_be_trained():
    with pytest.raises(NotFittedError):
        IRestNetDeblur(SHAKE, weights=None).predict(BLURRED)
    with pytest.raises(ValueError, match="weights=None needs training"):
        IRestNetDeblur(SHAKE, weights=None).fit(BLURRED)
