"""The variational form of total-variation restoration: one η for each pixel, and each ℓ1 term."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from skvarpro._typing import Array
from skvarpro.core.analysis.base import InnerSolution, factor_laplacian
from skvarpro.core.analysis.restoration import Restoration
from skvarpro.core.operators.blur import Blur

# A factor grows with the cross-section of the grid. Beyond this, conjugate gradients are cheaper.
_MAX_CROSS_SECTION = 1100


class RestorationBilevel:
    """The inner problem is `(AᵀWA + Dᵀ diag(alpha / η) D) x = AᵀWy`. There are no bounds."""

    typical_norm = 0.1

    def __init__(self, problem: Restoration) -> None:
        self.problem, self.known = problem, ~np.isnan(problem.y)
        n_losses = int(self.known.sum()) if problem.is_l1 else 0
        self.costs = np.repeat([problem.alpha, 1.0], [problem.gradient.size, n_losses])
        self.x = np.zeros((len(problem.y), *problem.gradient.shape))

    def solve_inner(self, eta: Array) -> InnerSolution:
        problem, gradient = self.problem, self.problem.gradient
        stiffness = problem.alpha / eta[: gradient.size].reshape(gradient.shape)
        weights = self.known.astype(np.float64)
        if problem.is_l1:
            weights[self.known] = 1 / eta[gradient.size :]
        self.x = x = self._solve(stiffness, weights)
        field, misfit = gradient.apply(x), problem.misfit(x)
        squares = [gradient.norms(field).ravel(), misfit[self.known & problem.is_l1]]
        return InnerSolution(
            0.0 if problem.is_l1 else float((misfit**2).sum() / 2),
            np.concatenate(squares) ** 2,
            lambda: problem.certify(x, stiffness * field, weights * misfit),
        )

    def _solve(self, stiffness: Array, weights: Array) -> Array:
        forward, gradient = self.problem.forward, self.problem.gradient
        differences, shape = gradient.matrix, self.x.shape
        scaled = sparse.diags_array(np.tile(stiffness.ravel(), len(gradient.axes))) @ differences
        laplacian = differences.T @ scaled
        rhs = forward.adjoint(weights * np.nan_to_num(self.problem.y)).reshape(len(weights), -1)
        diagonals = forward.adjoint(weights).reshape(rhs.shape).clip(min=0)
        can_factor = gradient.size <= _MAX_CROSS_SECTION * max(gradient.shape)

        def inverse(diagonal: Array) -> Callable[[Array], Array]:
            if can_factor:
                return factor_laplacian(laplacian + sparse.diags_array(diagonal))
            jacobi = laplacian.diagonal() + diagonal
            return lambda vectors: vectors / jacobi

        # Channels with the same weights share one factor.
        is_shared = (diagonals == diagonals[0]).all()
        inverses = [inverse(diagonal) for diagonal in diagonals[: 1 if is_shared else None]]

        def precondition(vector: Array) -> Array:
            parts = np.split(vector.reshape(rhs.shape), len(inverses))
            return np.concatenate(
                [f(part) for f, part in zip(inverses, parts, strict=True)]
            ).ravel()

        def multiply(vector: Array) -> Array:
            data_part = forward.adjoint(weights * forward.apply(vector.reshape(shape)))
            return data_part.ravel() + (vector.reshape(rhs.shape) @ laplacian).ravel()

        if can_factor and not isinstance(forward, Blur):
            return precondition(rhs).reshape(shape)
        system, preconditioner = (
            LinearOperator((rhs.size, rhs.size), product, dtype=np.float64)
            for product in (multiply, precondition)
        )
        return cg(system, rhs.ravel(), self.x.ravel(), rtol=1e-12, M=preconditioner)[0].reshape(
            shape
        )
