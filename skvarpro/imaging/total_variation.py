"""Total-variation restoration of images and volumes."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skvarpro._checks import check_number, check_option, check_positive
from skvarpro._typing import Array
from skvarpro.core.analysis.restoration import Restoration
from skvarpro.core.operators.blur import (
    BOUNDARIES,
    Blur,
    Identity,
    centered_kernel,
    check_kernel_fits,
    normalized_kernel,
)
from skvarpro.core.operators.differences import Gradient
from skvarpro.imaging.conventions import Picture, map_images, read_picture, split_images
from skvarpro.imaging.noise import automatic_alpha
from skvarpro.solvers import Outcome, Settings
from skvarpro.solvers.analysis.restoration import solve_restoration
from skvarpro.solvers.report import warn_unless_converged


class Restored(NamedTuple):
    """An image with its certificate, which is in scaled units."""

    image: Array
    alpha: float
    objective: float
    dual_gap: float
    n_iter: int


def _hide_unknown(picture: Picture, known: Any) -> None:
    """Write NaN where `known` is false, and check that something is left."""
    planes = picture.planes
    if known is not None:
        mask = np.asarray(known)
        if mask.dtype != bool and not (
            mask.dtype.kind in "iuf" and np.isin(mask, (0, mask.max(initial=0))).all()
        ):
            raise ValueError(
                f"known must be boolean or have just two values, got {mask.dtype} with more."
            )
        if mask.ndim == planes.ndim and picture.channel_axis is not None:
            mask = np.moveaxis(mask, picture.channel_axis, 0)
            mask = mask[:-1] if len(mask) == len(planes) + 1 and picture.alpha is not None else mask
        if mask.shape not in (picture.shape, planes.shape, (1, *picture.shape)):
            raise ValueError(
                f"known must have the image's shape, {picture.shape} with or without channels, "
                f"got {np.shape(known)}."
            )
        np.copyto(planes, np.nan, where=mask == 0)


def _check_bounds(bounds: Any) -> tuple[float, float]:
    pair: Any = (None, None) if bounds is None else bounds
    if np.shape(pair) == (2,):
        lower, upper = (
            end if b is None else b for b, end in zip(pair, (-np.inf, np.inf), strict=True)
        )
        if isinstance(lower, Real) and isinstance(upper, Real) and float(lower) < float(upper):
            return float(lower), float(upper)
    raise ValueError(
        f"bounds must be None or a pair (lower, upper) with lower < upper, got {bounds!r}."
    )


def _check_spacing(spacing: Any, ndim: int) -> tuple[float, ...]:
    """Return the factor of the differences along each axis."""
    steps = [1 if spacing is None else spacing] * ndim if np.ndim(spacing) == 0 else spacing
    if len(steps) != ndim:
        raise ValueError(f"spacing must have a value for each of {ndim} axes, got {spacing!r}.")
    return tuple(1 / check_positive(step, "spacing") for step in steps)


class TVRestoration(TransformerMixin, BaseEstimator):
    """Total-variation restoration as a transformer, which learns nothing and needs no `fit`.

    The parameters are those of `tv_restore`. `transform` and `predict` take one image, a stack with
    images first, or a list, and answer in the same form. Three axes without channels are a stack,
    unless `spacing` or `kernel` has three axes too; a list can hold volumes. `n_jobs` is how many
    images joblib restores at once.

    Examples
    --------
    >>> TVRestoration(alpha=0.25).transform(np.array([[0.0, 1.0]])).round(2)
    array([[0.25, 0.75]])
    """

    def __init__(
        self,
        alpha: float | str = "auto",
        *,
        known: Any = None,
        kernel: Any = None,
        loss: str = "l2",
        channel_axis: int | str | None = "auto",
        spacing: Any = None,
        bounds: tuple[float | None, float | None] | None = None,
        tol: float = 1e-4,
        boundary: str = "open",
        kernel_center: tuple[int, ...] | None = None,
        data_range: float | None = None,
        solver: str = "auto",
        max_iter: int = 100_000,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.known = known
        self.kernel = kernel
        self.loss = loss
        self.channel_axis = channel_axis
        self.spacing = spacing
        self.bounds = bounds
        self.tol = tol
        self.boundary = boundary
        self.kernel_center = kernel_center
        self.data_range = data_range
        self.solver = solver
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.allow_nan, tags.input_tags.three_d_array = (
            False,
            True,
            True,
        )
        return tags

    def fit(self, X: Any = None, y: Any = None) -> "TVRestoration":
        """Do nothing."""
        return self

    def transform(self, X: Any) -> Any:
        """Return the restored images."""
        has_volumes = 3 in (np.size(self.spacing), np.ndim(self.kernel))
        images, combine = split_images(X, "X", self.channel_axis, 3 if has_volumes else 2)
        results = list(map_images(self._solve, images, self.n_jobs))
        warn_unless_converged([outcome for _, outcome in results], self._settings())
        return combine([restored.image for restored, _ in results])

    def predict(self, X: Any) -> Any:
        """Return the restored images, as `transform` does."""
        return self.transform(X)

    def restore(self, image: Any) -> Restored:
        """Return one restored image or volume, with its `alpha`, objective and duality gap."""
        restored, outcome = self._solve(image)
        warn_unless_converged([outcome], self._settings())
        return restored

    def _settings(self) -> Settings:
        return Settings.checked(self.tol, self.max_iter, self.solver)

    def _solve(self, image: Any) -> tuple[Restored, Outcome]:
        settings = self._settings()
        if settings.solver == "lbfgs" and self.bounds is not None:
            raise ValueError(f"solver='lbfgs' needs bounds=None, got {self.bounds!r}.")
        picture = read_picture(
            image, "image", self.channel_axis, self.data_range, ndims=(2, 3), allow_nan=True
        )
        _hide_unknown(picture, self.known)
        center, span = _normalize(picture.planes)
        problem, alpha = self._problem(picture.planes, center, span)
        unit = span ** (-1 if problem.is_l1 else -2)
        if problem.alpha == 0:
            x = problem.y.clip(problem.lower, problem.upper)
            outcome = Outcome(problem.loss(x) / unit, 0.0, 0, True)
        else:
            candidate, outcome = solve_restoration(problem, settings, unit)
            x = candidate.x[problem.forward.window]
            del candidate
        planes = np.multiply(
            x, span, out=picture.planes, dtype=picture.planes.dtype, casting="same_kind"
        )
        del x, problem  # they are several times the size of the image
        planes += center
        if self.bounds is not None:
            planes.clip(*_check_bounds(self.bounds), out=planes)
        return Restored(picture.like(planes), alpha, *outcome[:3]), outcome

    def _problem(self, y: Array, center: Array, span: float) -> tuple[Restoration, float]:
        """Return the problem for normalised planes, and `alpha` in scaled units."""
        shape, kernel = y.shape[1:], None
        is_l1 = check_option(self.loss, "loss", ("l2", "l1")) == "l1"
        is_open = check_option(self.boundary, "boundary", BOUNDARIES) == "open"
        forward = Identity(shape)
        if self.kernel is not None:
            check_kernel_fits(kernel := normalized_kernel(self.kernel, len(shape)), shape)
            forward = Blur(shape, kernel := centered_kernel(kernel, self.kernel_center), is_open)
        elif self.kernel_center is not None or not is_open:
            raise ValueError(
                "kernel_center and boundary='periodic' need a kernel, got kernel=None."
            )
        scales = _check_spacing(self.spacing, len(shape))
        # The solvers' constants assume differences of unit scale.
        unit = max(scales) / (1 if is_l1 else span)
        gradient = Gradient(forward.scene_shape, tuple(scale / max(scales) for scale in scales))
        if isinstance(self.alpha, str):
            check_option(self.alpha, "alpha", ("auto",))
            alpha = automatic_alpha(y, kernel, is_l1, gradient.scales) / unit
        else:
            alpha = check_number(self.alpha, "alpha")
        if alpha == 0 and (kernel is not None or np.isnan(y.min())):
            raise ValueError("alpha must be > 0 with a kernel or unknown pixels, got 0.")
        lower, upper = (
            (bound - center.astype(float)) / span for bound in _check_bounds(self.bounds)
        )
        strength = alpha and min(max(alpha * unit, 1e-100), 1e100)  # its square must be finite
        return Restoration(y, strength, is_l1, forward, gradient, lower, upper), alpha


def _normalize(planes: Array) -> tuple[Array, float]:
    """Bring the known values within ±1/2 in place; return each channel's centre, and the span."""
    axes = tuple(range(1, planes.ndim))
    low, high = (extreme.reduce(planes, axes, keepdims=True) for extreme in (np.fmin, np.fmax))
    if np.isnan(low).any():
        raise ValueError(
            "image must have a known pixel in every channel, got nothing known in one."
        )
    if np.isinf(low).any() or np.isinf(high).any():
        raise ValueError("image must be finite where it is known, got infinity.")
    center, span = low / 2 + high / 2, float((high.astype(float) - low).max()) or 1.0
    planes -= center
    planes /= span
    return center, span


def tv_restore(
    image: Any,
    alpha: float | str = "auto",
    *,
    known: Any = None,
    kernel: Any = None,
    loss: str = "l2",
    channel_axis: int | str | None = "auto",
    spacing: Any = None,
    bounds: tuple[float | None, float | None] | None = None,
    tol: float = 1e-4,
    boundary: str = "open",
    kernel_center: tuple[int, ...] | None = None,
    data_range: float | None = None,
    solver: str = "auto",
    max_iter: int = 100_000,
) -> Array:
    """Denoise, inpaint or deblur an image or a volume by total variation.

    It minimises ``½|Ax - y|² + alpha Σ_pixels |∇x|``, or that with ``|Ax - y|₁``. `A` blurs by
    `kernel` and keeps the known pixels. `∇` takes forward differences, none across the border, and
    its norm runs over all axes and channels.

    Parameters
    ----------
    image : array-like
        Two or three axes, and channels. Integers are scaled to [0, 1] by their type's range. NaN
        marks an unknown value.
    alpha : float or "auto", default="auto"
        The strength, in scaled units; it is the ``weight`` of scikit-image's
        ``denoise_tv_chambolle``. "auto" follows from the noise, the contrast and the kernel.
    known : array-like of bool, default=None
        True where a pixel was observed. Other values of the image are never read.
    kernel : array-like, default=None
        A convolution kernel, which is scaled to sum to 1.
    loss : {"l2", "l1"}, default="l2"
        "l1" suits impulse noise.
    channel_axis : int, "auto" or None, default="auto"
        "auto" takes a last axis of length 4 or less, and passes an alpha channel through.
    spacing : float or sequence of floats, default=None
        The size of a pixel along each axis, by which differences are divided.
    bounds : pair of floats or None, default=None
        Limits on the result, in scaled units.
    tol : float, default=1e-4
        Stop when the duality gap is at most ``tol`` times the objective. Any other stop warns.
    boundary : {"open", "periodic"}, default="open"
        With a kernel, "open" restores the scene as far beyond the frame as the kernel reaches, and
        returns the part inside. "periodic" is only for images that were blurred circularly.
    kernel_center : tuple of ints, default=None
        The index of the kernel's centre, ``shape // 2`` by default.
    data_range : float, default=None
        The value of white, if it is not the largest integer of the type, or 1 for floats.
    solver : {"auto", "lbfgs"}, default="auto"
        "auto" takes primal-dual steps. "lbfgs" minimises the bilevel function, with a sparse
        factorisation in each step; it is much slower and takes no `bounds`.
    max_iter : int, default=100000
        A limit on the steps.

    Returns
    -------
    ndarray
        The result, float32 if the image is and otherwise float64. Floats keep their scale.
        `TVRestoration.restore` returns the certificate too.

    Examples
    --------
    >>> tv_restore(np.array([[0.0, np.nan, 0.0, 1.0, 1.0]]), alpha=0.2).round(2)
    array([[0.1, 0.1, 0.1, 0.9, 0.9]])
    """
    parameters = {name: value for name, value in locals().items() if name != "image"}
    return TVRestoration(**parameters).restore(image).image
