"""The deblurring estimator. It imports torch only when it has work to do."""

from collections.abc import Iterator
from functools import partial
from math import inf
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skvarpro._checks import check_count, check_n_jobs, check_number, check_option, check_positive
from skvarpro._progress import progress
from skvarpro._typing import Array
from skvarpro.core.operators.blur import (
    BOUNDARIES,
    centered_kernel,
    check_kernel_fits,
    normalized_kernel,
)
from skvarpro.imaging.contrast import Contrast, is_in_unit_range
from skvarpro.imaging.conventions import Picture, map_images, read_picture, split_images

if TYPE_CHECKING:
    from skvarpro.unrolled import Deblurrer, Plan, Scene, Weights

_MAX_KERNEL_SIDE = 129
_LEAST_TILE = 32


class LayerTrace(NamedTuple):
    """What each layer did to one image. Layers lie along the first axis."""

    iterates: Array
    gamma: Array
    mu: Array
    lam: Array


class IRestNetDeblur(TransformerMixin, BaseEstimator):
    """Remove a known blur with an unrolled interior-point network.

    With pretrained weights, `predict` needs no `fit`. It takes one image, a stack with images
    first, or a list, and answers in the same form, in floats. Integers are scaled to [0, 1], and
    floats keep their scale.

    Parameters
    ----------
    kernel : array-like of shape (height, width)
        The convolution kernel, at most 129 pixels wide. It is scaled to sum to 1.
    architecture : {"fast", "paper"}, default="fast"
        "fast" serves any kernel and noise level. "paper" is the network of Bertocchi et al.
        (2020), whose pretrained weights serve ``gaussian_kernel(1.6)`` with noise of 0.008.
    weights : "pretrained", path or None, default="pretrained"
        The package's weights, a weight file, or None to train afresh.
    noise_level : float, default=None
        The standard deviation of the noise in scaled units. By default it is estimated for each
        image. Raise it for a smoother result, or if the kernel is inexact.
    boundary : {"open", "periodic"}, default="open"
        "open" assumes nothing about the scene beyond the frame. "periodic" is only for images
        that were blurred circularly.
    tile_size : int, "auto" or None, default="auto"
        Larger images are restored in overlapping tiles of about this side. None uses no tiles.
    device : str, default="cpu"
        Where torch computes.
    kernel_center : pair of ints, default=None
        The index of the kernel's centre, ``shape // 2`` by default.
    channel_axis : int, "auto" or None, default="auto"
        The axis of an image that holds channels. "auto" takes a last axis of length 4 or less,
        and passes an alpha channel through. Three channels are RGB; others are restored singly.
    data_range : float, default=None
        The value of white, if it is not the largest integer of the type, or 1 for floats.
    max_iter : int, default=200
        The training steps of ``fit(X, y)``, which with 0 trains nothing.
    max_time : float, default=None
        A limit on training in seconds. The learning rate reaches 0 at the first of the two limits.
    learning_rate : float or "auto", default="auto"
        "auto" is 0.01 when training afresh, and otherwise 0.001.
    schedule : {"end_to_end", "layerwise"}, default="end_to_end"
        "layerwise" is the published schedule, and needs ``architecture="paper"``.
    validation_fraction : float, default=0.1
        The share of the pairs, rounded down, that is held out to pick the best weights. If that is
        none, fixed crops of the training pairs pick them.
    checkpoint : path, default=None
        A file in which training saves its state each minute, and from which it resumes.
    random_state : int, RandomState or None, default=0
        Seeds the training.
    n_jobs : int, default=None
        How many images of a batch joblib restores at once. It cannot affect the result.
    verbose : bool, default=False
        Whether to show progress.

    Attributes
    ----------
    kernel_ : ndarray
        The kernel, scaled to sum to 1.
    weights_ : Weights
        The network's parameters. ``weights_.save(path)`` writes a file for ``weights``.
    n_iter_ : int
        The training steps taken.
    validation_loss_ : ndarray of shape (n_validations, 2)
        The step and the loss, ``1 - SSIM + RMSE``, at each validation.

    Examples
    --------
    >>> from sklearn.datasets import load_sample_image
    >>> from skvarpro.imaging import motion_kernel, simulate_blur
    >>> sharp, kernel = load_sample_image("china.jpg")[100:228, 100:228], motion_kernel(9, 30)
    >>> blurred = simulate_blur(sharp, kernel, 0.01, random_state=0)
    >>> round(IRestNetDeblur(kernel).score(blurred, sharp), 1)
    0.8
    """

    def __init__(
        self,
        kernel: Any,
        *,
        architecture: str = "fast",
        weights: str | PathLike[str] | None = "pretrained",
        noise_level: float | None = None,
        boundary: str = "open",
        tile_size: int | str | None = "auto",
        device: Any = "cpu",
        kernel_center: tuple[int, int] | None = None,
        channel_axis: int | str | None = "auto",
        data_range: float | None = None,
        max_iter: int = 200,
        max_time: float | None = None,
        learning_rate: float | str = "auto",
        schedule: str = "end_to_end",
        validation_fraction: float = 0.1,
        checkpoint: str | PathLike[str] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.architecture = architecture
        self.weights = weights
        self.noise_level = noise_level
        self.boundary = boundary
        self.tile_size = tile_size
        self.device = device
        self.kernel_center = kernel_center
        self.channel_axis = channel_axis
        self.data_range = data_range
        self.max_iter = max_iter
        self.max_time = max_time
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.validation_fraction = validation_fraction
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.weights is None
        tags.input_tags.three_d_array = True
        return tags

    def fit(self, X: Any = None, y: Any = None) -> "IRestNetDeblur":
        """Load the weights, and train them if `y` holds the sharp counterparts of `X`."""
        from skvarpro import unrolled

        trains = y is not None and self.max_iter != 0
        if self.weights is None and not trains:
            raise ValueError(
                "weights=None needs training: pass the sharp images y, and max_iter > 0."
            )
        seed = check_random_state(self.random_state).randint(2**31)
        weights = unrolled.find_weights(self.architecture, self.weights, seed)
        # Training may adapt weights to another kernel.
        deblurrer = self._deblurrer(weights, checks_kernel=not trains)
        validations: list[tuple[int, float]] = []
        if trains:
            pairs = [
                (scene, contrast.apply(sharp.planes[channels]))
                for blurred, sharp in self._read_pairs(X, y)
                for channels, contrast, scene in self._scenes(blurred, deblurrer)
            ]
            share = check_number(self.validation_fraction, "validation_fraction", 0.9)
            weights, validations = unrolled.train_on_pairs(
                weights, deblurrer, pairs, share, self._plan(), seed
            )
        self.kernel_, self.weights_ = normalized_kernel(self.kernel), weights
        self.validation_loss_ = np.reshape(validations, (-1, 2))
        self.n_iter_ = validations[-1][0] if validations else 0
        return self

    def predict(self, X: Any) -> Any:
        """Return the restored images."""
        images, combine = split_images(X, "X", self.channel_axis)
        weights, answers = self._current_weights(), []
        with progress(len(images), "image", self.verbose) as advance:
            if effective_n_jobs(check_n_jobs(self.n_jobs)) == 1 or len(images) == 1:
                return combine([self._answer(weights, image, advance) for image in images])
            for answer in map_images(partial(self._answer, weights), images, self.n_jobs):
                answers.append(answer)
                advance(1)
        return combine(answers)

    def _answer(self, weights: "Weights", image: Any, advance: Any = lambda share: None) -> Array:
        deblurrer, picture = self._deblurrer(weights), self._read(image)
        return picture.like(self._restore(picture, deblurrer, advance))

    def transform(self, X: Any) -> Any:
        """Return the restored images, as `predict` does."""
        return self.predict(X)

    def score(self, X: Any, y: Any) -> float:
        """Return the mean SSIM of the restored images against the sharp images `y`.

        This is scikit-image's with ``gaussian_weights=True``. Its data range is 1 in scaled units,
        or the range of a sharp image that is not in [0, 1].
        """
        from skvarpro.unrolled import mean_ssim

        deblurrer, scores = self._deblurrer(self._current_weights()), []
        for blurred, sharp in self._read_pairs(X, y):
            span = 1.0 if is_in_unit_range(sharp.planes) else float(np.ptp(sharp.planes)) or 1.0
            restored = self._restore(blurred, deblurrer, lambda share: None)
            scores.append(mean_ssim(restored / span, sharp.planes / span))
        return float(np.mean(scores))

    def trace(self, image: Any) -> LayerTrace:
        """Return each layer's iterate, step γ, barrier weight μ and regularisation λ.

        The image is one grey or RGB image, and is not tiled. For ``architecture="fast"``, γ is 1
        and λ is the value of ρ for luminance at frequency zero.
        """
        picture, deblurrer = self._read(image), self._deblurrer(self._current_weights())
        if len(picture.planes) not in (1, 3):
            raise ValueError(f"image must be grey or RGB, got {len(picture.planes)} channels.")
        ((_, contrast, scene),) = self._scenes(picture, deblurrer)
        iterates, *parameters = zip(*deblurrer.layers(scene), strict=True)
        images = [picture.like(contrast.undo(iterate)) for iterate in iterates]
        return LayerTrace(np.stack(images), *map(np.array, parameters))

    def _read(self, image: Any) -> Picture:
        picture = read_picture(image, "X", self.channel_axis, self.data_range)
        check_kernel_fits(np.asarray(self.kernel), picture.shape)
        return picture

    def _read_pairs(self, X: Any, y: Any) -> Iterator[tuple[Picture, Picture]]:
        inputs, targets = (
            split_images(*pair, self.channel_axis)[0] for pair in ((X, "X"), (y, "y"))
        )
        if len(inputs) != len(targets):
            raise ValueError(f"y must hold {len(inputs)} images like X, got {len(targets)}.")
        for blurred, target in zip(map(self._read, inputs), targets, strict=True):
            sharp = read_picture(target, "y", self.channel_axis, self.data_range)
            if sharp.planes.shape != blurred.planes.shape:
                raise ValueError(
                    f"y must match X in channels, height and width, {blurred.planes.shape}, "
                    f"got {sharp.planes.shape}."
                )
            yield blurred, sharp

    def _current_weights(self) -> "Weights":
        from skvarpro.unrolled import find_weights

        if hasattr(self, "weights_") or self.weights is None:
            check_is_fitted(self)
            return self.weights_
        return find_weights(self.architecture, self.weights)

    def _deblurrer(self, weights: "Weights", checks_kernel: bool = True) -> "Deblurrer":
        from skvarpro import unrolled

        kernel = centered_kernel(normalized_kernel(self.kernel), self.kernel_center)
        if max(kernel.shape) > _MAX_KERNEL_SIDE:
            raise ValueError(
                f"kernel must fit in {_MAX_KERNEL_SIDE} pixels once centred, got {kernel.shape}."
            )
        if checks_kernel and not weights.suits(kernel):
            raise ValueError(
                f"These {weights.architecture!r} weights were trained for another kernel. Use the "
                "pretrained architecture='fast', which serves any, or train with fit(X, y)."
            )
        is_open = check_option(self.boundary, "boundary", BOUNDARIES) == "open"
        device = unrolled.check_device(self.device)
        return unrolled.Deblurrer(unrolled.frozen_network(weights, device), kernel, is_open, device)

    def _scenes(
        self, picture: Picture, deblurrer: "Deblurrer"
    ) -> Iterator[tuple[slice, Contrast, "Scene"]]:
        """Yield the grey or RGB parts of a picture, as a network takes them."""
        from skvarpro.unrolled import NO_BOUNDS, Scene

        level = None if self.noise_level is None else check_number(self.noise_level, "noise_level")
        count = len(picture.planes)
        for channels in [slice(3)] if count == 3 else map(slice, range(count), range(1, count + 1)):
            contrast = Contrast.of(picture.planes[channels])
            planes = contrast.apply(picture.planes[channels])
            noise = deblurrer.estimate_noise(planes, level and level / contrast.scale)
            yield channels, contrast, Scene(planes, contrast.box(NO_BOUNDS), noise)

    def _restore(self, picture: Picture, deblurrer: "Deblurrer", advance: Any) -> Array:
        """Overwrite the picture's planes, which are a copy, with their restoration."""
        from skvarpro.unrolled import AUTO_TILE

        tile: Any = AUTO_TILE if self.tile_size == "auto" else self.tile_size
        tile = max(*picture.shape, _LEAST_TILE) if tile is None else tile
        if check_count(tile, "tile_size") < _LEAST_TILE:
            raise ValueError(f"tile_size must be at least {_LEAST_TILE}, got {tile}.")
        planes = picture.planes
        for channels, contrast, scene in self._scenes(picture, deblurrer):
            share = len(scene.planes) / len(planes)
            planes[channels] = deblurrer.restore(scene, tile, advance, share)
            contrast.undo(planes[channels])
        return planes

    def _plan(self) -> "Plan":
        from skvarpro.unrolled import Plan, default_rate

        rate = default_rate(self.weights) if self.learning_rate == "auto" else self.learning_rate
        return Plan(
            check_count(self.max_iter, "max_iter"),
            inf if self.max_time is None else check_positive(self.max_time, "max_time"),
            check_positive(rate, "learning_rate"),
            self.schedule,
            None if self.checkpoint is None else Path(self.checkpoint),
            verbose=self.verbose,
        )
