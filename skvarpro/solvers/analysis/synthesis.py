"""The generalised Lasso as a Lasso in `θ = Lx`, when `L` has full row rank."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from skvarpro._typing import Array
from skvarpro.core.designs import make_design
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import matmul
from skvarpro.core.penalties import ElasticNetPenalty
from skvarpro.core.spectrum import singular_vectors
from skvarpro.solvers.driver import Outcome, Settings
from skvarpro.solvers.least_squares import PenalizedLeastSquares

# A direction of `null(L)` that the design shrinks more than this is rounding, as after centring.
_RANK_CUT = 1e-11


class Synthesis:
    """`rows` is `Aᵀ`, and `leading` columns on which the operator is invertible."""

    def __init__(self, rows: Array, target: Array, operator: Any, leading: Array) -> None:
        self.rows, self.target, self.operator = rows, target, operator
        self.leading, free = leading, np.setdiff1d(np.arange(len(rows)), leading)
        by_column = sparse.csc_array(operator)
        self.factor = splu(by_column[:, leading])
        null = np.zeros((len(rows), free.size))
        null[free, np.arange(free.size)] = 1
        null[leading] = -self.factor.solve(by_column[:, free].toarray())
        self.null = linalg.qr(null, mode="economic")[0]

        # What the unpenalised directions explain is taken out of the Lasso.
        left, values, right = singular_vectors(matmul(self.null.T, rows))
        kept = values > _RANK_CUT * np.sqrt(np.einsum("ij,ij->i", rows, rows).max())
        self.basis, self.lift = right[kept], (self.null @ left[:, kept] / values[kept]).T
        atoms = self.factor.solve(self._project(rows[leading]), "T")
        data = LeastSquares(make_design(atoms.T), self._project(target))
        self.lasso = PenalizedLeastSquares(
            data, ElasticNetPenalty(np.ones(leading.size), 1.0, False)
        )

    def _project(self, vectors: Array) -> Array:
        return vectors - matmul(matmul(vectors, self.basis.T), self.basis)

    def solve(
        self, alphas: Array, settings: Settings, start: Array | None
    ) -> Iterator[tuple[Array, list[Outcome]]]:
        """Yield blocks of solutions, one in each row, with their outcomes."""
        jumps = None if start is None else self.operator @ start
        if jumps is not None:  # rounding would make every row a jump
            jumps[abs(jumps) < 1e-6 * abs(jumps).max()] = 0
        for block in self.lasso.solve(alphas, settings, jumps):
            theta = np.zeros((len(block.outcomes), self.leading.size))
            theta[:, block.columns] = block.values
            x = np.zeros((len(theta), len(self.rows)))
            x[:, self.leading] = self.factor.solve(theta.T).T
            x -= x @ self.null @ self.null.T
            yield (
                x + (self.target - matmul(x, self.rows)) @ self.basis.T @ self.lift,
                block.outcomes,
            )
