"""The unpenalised columns, for methods that keep them out of the working set."""

import numpy as np
from scipy.linalg import svd

from skvarpro._typing import Array
from skvarpro.core.linalg import EPS, matmul
from skvarpro.core.problem import Problem, WorkingSet


class FreeColumns:
    """An orthonormal `basis` of their span, in rows; with `constant`, of the intercept's too."""

    def __init__(self, problem: Problem, constant: bool = False) -> None:
        design = problem.data.design
        self.terms = problem.penalty.free_terms
        self.columns = np.unique(problem.penalty.columns(self.terms))
        rows = np.empty((0, design.n_samples))
        if self.columns.size:
            rows = design.take(self.columns).to_rows()
        if constant:
            rows = np.vstack([rows, design.roots])
        self.basis, self._inverse = rows, np.empty((0, 0))
        if len(rows):
            norms = np.linalg.norm(rows, axis=1)
            inverse_norms = 1 / np.where(norms > 0, norms, np.inf)
            left, values, right = svd(rows * inverse_norms[:, None], full_matrices=False)
            rank = np.count_nonzero(values > 100 * EPS * values[0])
            self.basis = np.ascontiguousarray(right[:rank])
            self._inverse = (left[:, :rank] / values[:rank]).T * inverse_norms

    def project(self, vectors: Array) -> Array:
        """Return `vectors` less their parts in the span."""
        if not len(self.basis):
            return vectors
        return vectors - matmul(matmul(vectors, self.basis.T), self.basis)

    def regress(self, vectors: Array) -> Array:
        """Return the least-squares coefficients of `vectors`; the constant's is the last."""
        return matmul(matmul(vectors, self.basis.T), self._inverse)

    def support(
        self, working_set: WorkingSet, coef: Array, free_values: Array
    ) -> tuple[Array, Array, Array]:
        """Return the columns, values and terms of a batch of one, with ours added."""
        columns, values, terms = working_set.support(coef[None])
        if not self.columns.size:
            return columns, values, terms
        return (
            np.concatenate([columns, self.columns]),
            np.concatenate([values, free_values[None, ..., : self.columns.size]], axis=-1),
            np.concatenate([terms, self.terms]),
        )
