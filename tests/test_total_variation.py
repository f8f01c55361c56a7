"""Total-variation restoration, and the conventions for images."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from skimage import data, metrics
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from skvarpro.core.operators.blur import Blur, centered_kernel
from skvarpro.imaging import (
    TVRestoration,
    disc_kernel,
    estimate_noise,
    gaussian_kernel,
    motion_kernel,
    shake_kernel,
    simulate_blur,
    tv_restore,
)
from tests import tv_oracle
from tests.images import PHOTO, through_jpeg

STEP = np.repeat([[0.0, 1.0]], 8, axis=1).repeat(16, axis=0)


def noisy(image, level, seed=0):
    return image + level * np.random.default_rng(seed).standard_normal(image.shape)


def psnr(image, truth=PHOTO):
    return metrics.peak_signal_noise_ratio(truth, image, data_range=1)


@pytest.mark.parametrize(
    ("seed", "solver"), [(s, "auto") for s in range(60)] + [(s, "lbfgs") for s in range(16)]
)
def test_the_certificate_encloses_the_optimum_of_a_conic_solver(seed, solver):
    y, alpha, options = tv_oracle.random_problem(seed)
    options = options if solver == "auto" else options | {"bounds": None}
    optimum = tv_oracle.solve(y, alpha, **options)
    result = TVRestoration(alpha, channel_axis=0, solver=solver, **options).restore(y)
    assert -1e-6 * optimum <= result.objective - optimum <= result.dual_gap + 1e-7 * optimum
    assert result.dual_gap <= 1e-4 * result.objective
    if options.get("boundary") != "open":  # or else the margin is not returned
        judged = tv_oracle.solve(y, alpha, at=result.image, **options)
        assert judged == pytest.approx(result.objective, rel=1e-5)


def test_a_tight_tolerance_gives_the_closed_form_on_an_image_of_many_chunks():
    image = np.repeat([[0.0, 1.0]], 30, axis=1).repeat(70, axis=0)
    for x in image, image.T:
        assert_allclose(tv_restore(x, 0.6, tol=1e-10), 0.02 + 0.96 * x, atol=1e-6)
    odd = np.hstack([image, image[:, -1:]])[1:]
    assert_allclose(tv_restore(odd, 0.6, tol=1e-10), np.where(odd, 1 - 0.6 / 31, 0.02), atol=1e-6)
    volume = np.stack([image] * 6)
    assert_allclose(
        tv_restore(volume, 1.2, spacing=(5, 1, 2), tol=1e-8), 0.02 + 0.96 * volume, atol=1e-5
    )


@pytest.mark.parametrize("loss", ["l2", "l1"])
def test_a_rising_alpha_always_smooths_and_stays_in_range(loss):
    y, variations = noisy(STEP, 0.2), []
    for alpha in (0, 1e-20, 0.05, 0.4, 1.5, 30, 1e12):
        x = tv_restore(y, alpha, loss=loss)
        assert y.min() - 1e-6 <= x.min() <= x.max() <= y.max() + 1e-6
        variations.append(np.hypot(np.diff(x, axis=0)[:, 1:], np.diff(x)[1:]).sum())
    assert (np.diff(variations) <= 1e-3).all()
    assert variations[-1] < 1e-9


def test_a_hole_is_filled_flat_and_its_values_are_never_read():
    known = np.ones((16, 16), bool)
    known[5:9, 2:5] = False
    expected = tv_restore(np.where(known, STEP, np.nan))
    assert_allclose(expected, STEP, atol=1e-3)
    for junk in (1e30, np.inf):
        assert_array_equal(tv_restore(np.where(known, STEP, junk), known=known), expected)
    assert_array_equal(tv_restore(np.ma.array(STEP + 5 * ~known, mask=~known)), expected)
    assert_array_equal(tv_restore(STEP, known=255 * known.astype(np.uint8)), expected)


@pytest.mark.parametrize("level", [0.5, 200.0])
def test_a_constant_stays_constant_up_to_the_border(level):
    assert_array_equal(tv_restore(np.full((20, 21), level), kernel=disc_kernel(3)), level)
    assert_array_equal(tv_restore(np.full((20, 21, 3), level)), level)


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("center", [None, (0, 2)])
def test_the_blur_is_a_true_convolution_with_its_adjoint(is_open, center):
    rng = np.random.default_rng(0)
    kernel = rng.uniform(size=(2, 3))
    blur = Blur((9, 11), centered_kernel(kernel, center), is_open)
    scene, image = rng.uniform(size=(1, *blur.scene_shape)), rng.uniform(size=(1, 9, 11))
    assert np.vdot(blur.apply(scene), image) == pytest.approx(
        np.vdot(scene, blur.adjoint(image)), 1e-13
    )
    origin = np.subtract(center or (1, 1), (1, 1))
    mode, boundary = ("reflect", "open") if is_open else ("wrap", "periodic")
    expected = ndimage.convolve(image[0], kernel / kernel.sum(), mode=mode, origin=origin)
    assert_allclose(
        simulate_blur(image[0], kernel, kernel_center=center, boundary=boundary), expected
    )


@pytest.mark.parametrize(
    ("kernel", "covariance"),
    [
        (gaussian_kernel((3, 1.5), angle=90), [[9, 0], [0, 2.25]]),
        (disc_kernel(6), [[9.08, 0], [0, 9.08]]),
        (motion_kernel(12, 45), [[6.17, -6], [-6, 6.17]]),
        (shake_kernel(21, 0), None),
    ],
)
def test_kernels_are_centred_and_have_their_spread(kernel, covariance):
    offsets = np.indices(kernel.shape).reshape(2, -1).T - np.array(kernel.shape) // 2
    assert kernel.sum() == pytest.approx(1)
    assert_allclose(kernel.ravel() @ offsets, 0, atol=1e-8)
    if covariance:
        assert_allclose(offsets.T * kernel.ravel() @ offsets, covariance, atol=0.05)


def test_the_noise_estimate_sees_through_texture_holes_and_burnt_out_areas():
    y = noisy(data.camera() / 255, 0.02)
    assert estimate_noise(y) == pytest.approx(0.02, rel=0.05)
    y[:300], y[::3, ::5] = 1, np.nan
    assert estimate_noise(y) == pytest.approx(0.02, rel=0.15)
    assert estimate_noise(noisy(np.zeros((30, 30, 30)), 7)) == pytest.approx(7, rel=0.1)
    assert estimate_noise(STEP) == 0


@pytest.mark.parametrize("task", ["denoise", "inpaint", "impulses", "deblur", "jpeg"])
def test_the_automatic_alpha_is_near_the_best(task):
    rng, options = np.random.default_rng(0), {"tol": 1e-2}
    hit = rng.uniform(size=PHOTO.shape[:2]) < 0.3
    y = noisy(PHOTO, 0.06)
    if task == "inpaint":
        y, options["known"] = PHOTO, ~hit
    elif task == "impulses":
        y, options["loss"] = (
            np.where(hit[..., None], rng.integers(2, size=PHOTO.shape), PHOTO),
            "l1",
        )
    elif task != "denoise":
        options["kernel"] = motion_kernel(7, 20)
        y = simulate_blur(PHOTO, options["kernel"], 0.015, random_state=0)
        y = through_jpeg(y, 85) if task == "jpeg" else y
    result = TVRestoration(**options).restore(y)
    others = [
        psnr(tv_restore(y, factor * result.alpha, **options)) for factor in (0.4, 0.7, 1.5, 2.5)
    ]
    assert psnr(result.image) > max(others) - 1


def test_any_type_layout_and_scale_gives_the_same_image():
    eight = (noisy(PHOTO[:30, :31], 0.05).clip(0, 1) * 255).astype(np.uint8)
    eight.flags.writeable = False
    expected, floats = tv_restore(eight / 255), eight.astype(float)
    for result in [
        tv_restore(eight),
        tv_restore(Image.fromarray(eight)),
        tv_restore((eight.astype(np.uint16) * 257).astype(">u2")),
        tv_restore(eight.astype(np.int64) * 16, data_range=255 * 16),
        tv_restore(np.asfortranarray(floats)) / 255,
        tv_restore(floats.tolist(), data_range=255) / 255,
        (tv_restore(floats * 1e-9 + 1) - 1) / 255e-9,
        tv_restore(eight.transpose(2, 0, 1), channel_axis=0).transpose(1, 2, 0),
        tv_restore(floats.astype(np.float32)) / 255,
    ]:
        assert_allclose(result, expected, atol=1e-4)
    assert tv_restore(floats.astype(np.float32)).dtype == np.float32
    rgba = np.dstack([eight, eight[..., 0]])
    assert_allclose(tv_restore(rgba), np.dstack([expected, eight[..., 0] / 255]))


def test_the_transformer_answers_in_the_form_that_it_is_given():
    stack = noisy(np.stack([STEP] * 3), 0.1)
    singles = [tv_restore(image, 0.1) for image in stack]
    pipeline = clone(make_pipeline(TVRestoration(0.1)))
    assert_array_equal(pipeline.transform(stack), singles)
    assert_array_equal(pipeline.fit(stack).predict(stack[..., None]), np.array(singles)[..., None])
    assert_array_equal(pipeline.transform(stack[0]), singles[0])
    assert [x.shape for x in pipeline.transform([stack[0], stack[1, :7], stack])] == [
        (16, 16),
        (7, 16),
        (3, 16, 16),
    ]
    assert_array_equal(
        TVRestoration(0.1, spacing=(1, 1, 1)).transform(stack), tv_restore(stack, 0.1)
    )


@pytest.mark.parametrize("options", [{}, {"kernel": [[1, 2, 1]]}, {"solver": "lbfgs"}])
def test_stopping_early_warns(options):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert TVRestoration(0.3, max_iter=2, **options).restore(noisy(STEP, 0.1)).n_iter == 2


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (
            STEP,
            {"known": np.ones((16, 15), bool)},
            r"known must have the image's shape.*\(16, 15\)",
        ),
        (STEP, {"known": np.zeros((16, 16), bool)}, "nothing known"),
        (STEP, {"known": noisy(STEP, 1)}, "known must be boolean"),
        (STEP, {"kernel": [[1, -1]]}, "kernel must not sum to zero"),
        (STEP, {"kernel": np.ones((17, 3))}, "kernel must not be larger than the image"),
        (STEP, {"kernel": [1, 1]}, "kernel must have 2 axes"),
        (STEP, {"kernel": [[1, 1]], "alpha": 0}, "alpha must be > 0"),
        (STEP, {"kernel": [[1, 1]], "kernel_center": (0, 2)}, "kernel_center must be an index"),
        (STEP, {"boundary": "periodic"}, "need a kernel"),
        (STEP, {"alpha": -1}, "alpha must be a finite number >= 0, got -1"),
        (STEP, {"bounds": (1, 0)}, "bounds must be"),
        (STEP, {"bounds": (0, 1), "solver": "lbfgs"}, "needs bounds=None"),
        (STEP, {"spacing": (1, 1, 1)}, "spacing must have a value for each of 2 axes"),
        (STEP, {"channel_axis": 2}, "channel_axis must be"),
        (STEP + np.inf, {}, "must be finite where it is known"),
        (STEP[:0], {}, "image must not be empty"),
        (STEP[0], {}, "must have 2 or 3 axes"),
        (STEP.astype(np.int64), {}, "does not say what white is"),
        (STEP + 0j, {}, "real numbers"),
        (Image.new("P", (8, 8)), {}, "got mode 'P'"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(ValueError, match=message):
        tv_restore(image, **options)
