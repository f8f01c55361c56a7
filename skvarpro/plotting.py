"""Displays of a coefficient path and of a cross-validation curve. They need matplotlib."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skvarpro._typing import Array, MatrixLike
from skvarpro.linear_model import regularization_path
from skvarpro.linear_model.cv import PenalizedModelCV, mean_and_standard_error


def _alpha_axes(ax: Any, alphas: Array, ylabel: str) -> Any:
    """Return labelled axes on which alpha falls, and so the model grows, to the right."""
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise ImportError("Plots need matplotlib: pip install matplotlib") from error
        ax = pyplot.subplots(layout="constrained")[1]
    if alphas.min() > 0:
        ax.set_xscale("log")
    else:
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min(initial=1.0))
    ax.set(xlabel="α", ylabel=ylabel)
    ax.xaxis.set_inverted(True)
    return ax


class CoefficientPathDisplay:
    """Each coefficient against ``alpha``; with several targets, each feature's norm.

    Parameters
    ----------
    alphas : ndarray of shape (n_alphas,)
        The path's values of ``alpha``.
    coefs : ndarray of shape (n_features, n_alphas) or (n_targets, n_features, n_alphas)
        The coefficients.
    feature_names : array-like of shape (n_features,), default=None
        Names for the legend.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where the path was drawn.
    lines_ : list of matplotlib Line2D
        A line for each feature that is ever non-zero, the largest first.
    """

    def __init__(self, *, alphas: Array, coefs: Array, feature_names: Any = None) -> None:
        self.alphas, self.coefs, self.feature_names = alphas, coefs, feature_names

    def plot(self, ax: Any = None, *, n_labels: int = 10, **line_kw: Any) -> Self:
        """Draw the path, with the ``n_labels`` largest features in colour and in the legend."""
        alphas, coefs = np.asarray(self.alphas), np.asarray(self.coefs)
        coefs = coefs[0] if coefs.ndim == 3 and len(coefs) == 1 else coefs
        ax = _alpha_axes(ax, alphas, "Coefficient" if coefs.ndim == 2 else "Norm across targets")
        curves = coefs if coefs.ndim == 2 else np.linalg.norm(coefs, axis=0)
        heights = np.abs(curves).max(axis=1)
        names = None if self.feature_names is None else list(self.feature_names)
        self.lines_ = []
        for rank, j in enumerate(np.argsort(-heights)[: np.count_nonzero(heights)]):
            style: dict[str, Any] = {"color": "0.75", "linewidth": 0.7, "zorder": 1}
            if rank < n_labels:
                style = {"label": f"x{j}" if names is None else str(names[j])}
            self.lines_ += ax.plot(alphas, curves[j], **style | line_kw)
        if self.lines_ and n_labels:
            ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: MatrixLike,
        y: Any,
        *,
        alphas: Any = 100,
        eps: float = 1e-3,
        sample_weight: Any = None,
        feature_names: Any = None,
        ax: Any = None,
        **plot_kw: Any,
    ) -> Self:
        """Compute the path with `regularization_path`, whose arguments these are, and plot it."""
        path = regularization_path(
            estimator, X, y, alphas=alphas, eps=eps, sample_weight=sample_weight
        )
        names = getattr(X, "columns", None) if feature_names is None else feature_names
        return cls(alphas=path.alphas, coefs=path.coefs, feature_names=names).plot(ax, **plot_kw)


class CVCurveDisplay:
    """The held-out error against ``alpha``, with its standard error and the two choices.

    Parameters
    ----------
    alphas : ndarray of shape (n_alphas,)
        The grid.
    mse_path : ndarray of shape (n_alphas, n_folds)
        The error on each fold.
    alpha_min, alpha_1se : float
        The values to mark.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        Where the curve was drawn.
    line_ : matplotlib Line2D
        The mean error.
    """

    def __init__(
        self, *, alphas: Array, mse_path: Array, alpha_min: float, alpha_1se: float
    ) -> None:
        self.alphas, self.mse_path = alphas, mse_path
        self.alpha_min, self.alpha_1se = alpha_min, alpha_1se

    def plot(
        self, ax: Any = None, *, error_name: str = "mean squared error", **line_kw: Any
    ) -> Self:
        """Draw the curve."""
        ax = _alpha_axes(ax, np.asarray(self.alphas), f"Held-out {error_name}")
        mean, error = mean_and_standard_error(np.asarray(self.mse_path))
        (self.line_,) = ax.plot(self.alphas, mean, **{"label": "Mean ± standard error"} | line_kw)
        color = self.line_.get_color()
        ax.fill_between(self.alphas, mean - error, mean + error, color=color, alpha=0.2, lw=0)
        ax.axvline(self.alpha_min, color="black", ls="--", label=f"Least: α = {self.alpha_min:.3g}")
        label = f"Within one standard error: α = {self.alpha_1se:.3g}"
        ax.axvline(self.alpha_1se, color="black", ls=":", label=label)
        ax.legend()
        self.ax_, self.figure_ = ax, ax.figure
        return self

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None, **line_kw: Any) -> Self:
        """Plot the curve of a fitted CV estimator, at its chosen ``l1_ratio`` if it had several."""
        if not isinstance(estimator, PenalizedModelCV):
            raise ValueError(f"estimator must be a skvarpro CV estimator, got {estimator!r}.")
        check_is_fitted(estimator)
        alphas, mse = estimator.alphas_, estimator.mse_path_
        if mse.ndim == 3:
            best = mse.mean(axis=2).min(axis=1).argmin()
            alphas, mse = alphas[best] if alphas.ndim == 2 else alphas, mse[best]
        if hasattr(estimator, "scoring"):
            line_kw.setdefault(
                "error_name", "log-loss" if estimator.scoring is None else "score, negated"
            )
        marks = {"alpha_min": estimator.alpha_min_, "alpha_1se": estimator.alpha_1se_}
        return cls(alphas=alphas, mse_path=mse, **marks).plot(ax, **line_kw)
