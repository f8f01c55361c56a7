"""The folds of a cross-validation: views of one design that differ only in their weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, TypeAlias

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs import Design, make_design
from skvarpro.core.designs.moments import Moments
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import MAX_FACTOR_SIZE
from skvarpro.solvers import Outcome, Regression, Settings, Solutions

Splits: TypeAlias = Iterable[tuple[Array, Array]]

# Predictions, or coefficients, that are held at once.
_MAX_PREDICTIONS = 2**21


@dataclass
class Fold:
    """The rows of `X` in a split. With `held_out` moments, the fold needs no pass over `X`."""

    train: Array
    test: Array
    held_out: Moments | None = None


class Folds(ABC):
    """Weighted rows with their splits, and `whole`, the data of a fit on all of them."""

    whole: Any

    def __init__(self, design: Design, splits: Splits) -> None:
        self.design, rows = design, np.arange(design.X.shape[0])
        self.weights = np.ones(rows.size) if design.weights is None else design.weights
        self.folds = [Fold(_rows(rows, train), _rows(rows, test)) for train, test in splits]
        if not self.folds:
            raise ValueError("cv must give at least one split, got none.")
        for index, fold in enumerate(self.folds):
            for name, part in (("training", fold.train), ("test", fold.test)):
                if not self.weights[part].any():
                    raise ValueError(
                        f"cv must leave samples of positive weight in every {name} set, got none"
                        f" in split {index}."
                    )

    def _counts(self, *parts: Array) -> Array:
        return np.bincount(np.concatenate(parts), minlength=self.weights.size)

    def _training_design(self, fold: Fold) -> Design:
        return self.design.reweighted(self.weights * self._counts(fold.train))

    def _test_design(self, fold: Fold) -> Design:
        """Return the held-out rows, neither centred nor scaled."""
        return make_design(self.design.X, self.weights * self._counts(fold.test))

    @abstractmethod
    def _training_data(self, fold: Fold) -> Any:
        """Return the like of `whole` for the training rows."""

    @abstractmethod
    def _errors(self, fold: Fold, columns: Array, coefs: Array, intercepts: Array) -> Array:
        """Return the held-out error of each of several models on these columns."""

    def validate(
        self,
        fold: Fold,
        poses: list[Callable[[Any], Regression]],
        grids: list[Array],
        settings: Settings,
    ) -> tuple[list[Array], list[Outcome]]:
        """Return the held-out errors along the path of each problem, and the outcomes."""
        data, errors, outcomes = self._training_data(fold), [], []
        for pose, alphas in zip(poses, grids, strict=True):
            problem, held, parts = pose(data), [], []
            for solution in problem.solve(alphas, settings):
                held.append(solution)
                outcomes += solution.outcomes
                n_points = solution.points.stop - held[0].points.start
                is_last = solution.points.stop == alphas.size
                if is_last or n_points * solution.values[0].size > _MAX_PREDICTIONS:
                    parts.append(self._errors(fold, *_gather(held, problem.shape)))
                    held = []
            errors.append(np.concatenate(parts))
        return errors, outcomes


def _gather(solutions: list[Solutions], shape: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Return the columns that consecutive solutions use, their values there, and the intercepts."""
    used = np.zeros(shape[-1], dtype=bool)
    used[np.concatenate([solution.columns for solution in solutions])] = True
    positions, first = np.cumsum(used) - 1, solutions[0].points.start
    coefs = np.zeros((solutions[-1].points.stop - first, *shape[:-1], positions[-1] + 1))
    for points, columns, values, *_ in solutions:
        coefs[points.start - first : points.stop - first, ..., positions[columns]] = values
    return np.flatnonzero(used), coefs, np.concatenate([each.intercepts for each in solutions])


class DesignFolds(Folds):
    """The folds of one design, judged by their mean squared errors."""

    def __init__(self, design: Design, y: Array, splits: Splits, n_passes: float) -> None:
        super().__init__(design, splits)
        self.y, self.n_passes = y, n_passes
        with np.errstate(all="ignore"):  # X is yet to be checked
            self.total = self._share_moments()
        self.whole = LeastSquares(design, y, moments=self.total)

    def _share_moments(self) -> Moments | None:
        """On tall data, form the held-out moments of each fold, and return the total."""
        design, folds = self.design, self.folds
        if not (
            design.prefers_gram(0, self.n_passes * len(folds))
            and len(folds) * design.n_features**2 <= MAX_FACTOR_SIZE**2
            and all((self._counts(fold.train, fold.test) == 1).all() for fold in folds)
        ):
            return None
        self.is_partition = (self._counts(*(fold.test for fold in folds)) == 1).all()
        subsets = [np.flatnonzero(self._counts(fold.test)[design.rows]) for fold in folds]
        parts = design.moments_of(self.y, subsets if self.is_partition else [*subsets, None])
        total = reduce(add, parts) if self.is_partition else parts.pop()
        if not total.is_accurate(design.center, total):
            return None
        for fold, part in zip(folds, parts, strict=True):
            fold.held_out = part
        return total

    def _training_data(self, fold: Fold) -> LeastSquares:
        moments = None
        if self.total is not None and fold.held_out is not None:
            moments, source = self.total - fold.held_out, self.total
            if self.is_partition and not moments.is_accurate(self.design.center, source):
                others: list[Any] = [
                    other.held_out for other in self.folds if other.test is not fold.test
                ]
                source = reduce(add, others)  # a sum does not cancel
                moments = source
            moments = moments if moments.is_accurate(self.design.center, source) else None
        return LeastSquares(self._training_design(fold), self.y, self.n_passes, moments)

    def _errors(self, fold: Fold, columns: Array, coefs: Array, intercepts: Array) -> Array:
        if fold.held_out is not None:
            errors = fold.held_out.mean_squared_errors(
                columns, coefs, intercepts - self.whole.offset
            )
            if errors is not None:
                return errors.reshape(len(coefs), -1).mean(axis=1)
        design = self._test_design(fold)
        held_out, target = design.take(columns), design.prepare(self.y)[0]
        errors, step = np.empty(len(coefs)), max(1, _MAX_PREDICTIONS // target.size)
        for start in range(0, len(coefs), step):
            part = slice(start, start + step)
            residuals = held_out.predict(coefs[part]) - target
            residuals += intercepts[part, ..., None] * design.roots
            errors[part] = np.square(residuals).reshape(len(residuals), -1).mean(axis=1)
        return errors


def _rows(rows: Array, selection: Array) -> Array:
    try:
        return rows[np.asarray(selection)] if len(selection) else rows[:0]
    except IndexError as error:
        raise ValueError(f"cv must give row indices of X, but {error}") from None
