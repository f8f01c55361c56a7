"""Least squares with the penalty `‖Lx‖₁`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import optimize, sparse

from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate
from skvarpro.core.analysis.generalized import GeneralizedProblem
from skvarpro.core.analysis.saddle import (
    Solver,
    basis_columns,
    choose_saddle_system,
    dense_rows,
    needs_centering,
    sparse_rows,
)
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import MAX_FACTOR_SIZE
from skvarpro.core.penalties import ElasticNetPenalty
from skvarpro.solvers.analysis.hildreth import hildreth_iterates, is_graph
from skvarpro.solvers.analysis.interior_point import interior_point_iterates
from skvarpro.solvers.analysis.lbfgs import lbfgs_iterates
from skvarpro.solvers.analysis.synthesis import Synthesis
from skvarpro.solvers.driver import Outcome, Settings, converge
from skvarpro.solvers.least_squares import PenalizedLeastSquares
from skvarpro.solvers.regression import HUGE_ALPHA, DesignRegression, Solutions


class GeneralizedLeastSquares(DesignRegression):
    """Minimise `|y - Ax|² / (2n) + alpha ‖Lx‖₁`. `operator` is CSR, with sorted, non-empty rows."""

    def __init__(self, data: LeastSquares, operator: Any) -> None:
        super().__init__(data)
        self.operator, self.indices = operator, np.arange(data.design.n_features)
        self.columns, self.basis = data.design.take(self.indices), basis_columns(operator)
        self.rows = sparse_rows(data.design, operator)

    @lazy
    def graph_diagonal(self) -> Array | None:
        """The Gram matrix, if it is diagonal and positive, and `L` is a graph but no chain."""
        rows, design = self.rows, self.data.design
        if rows is None or self.basis is not None or not is_graph(self.operator):
            return None
        if np.diff(rows.indptr).max() > 1 or needs_centering(design, rows, self.operator):
            return None
        diagonal = rows.power(2).sum(axis=0)
        return diagonal if diagonal.all() else None

    @lazy
    def synthesis(self) -> Synthesis | None:
        """The equivalent Lasso, unless it would make a sparse problem dense."""
        n_rows, n_columns = self.operator.shape
        has_large_null_space = (n_columns - n_rows) * n_columns > MAX_FACTOR_SIZE**2 / 4
        if self.basis is None or self.rows is not None or has_large_null_space:
            return None
        return Synthesis(dense_rows(self.columns), self.data.target, self.operator, self.basis)

    @lazy
    def problem(self) -> GeneralizedProblem:
        system = choose_saddle_system(self.data.design, self.columns, self.rows, self.operator)
        operators = (self.operator, self.operator.T.tocsr())
        return GeneralizedProblem(self.columns, self.data.target, *operators, system, 1.0)

    @lazy
    def fused(self) -> tuple[Array, Array, Solver]:
        """The best `x` with `Lx = 0`, and multipliers that prove it."""
        n_rows, n_columns = self.operator.shape
        return self.problem.solve_signs(np.zeros(n_rows), np.zeros(n_columns), np.zeros(n_rows))

    def alpha_max(self) -> float:
        if not self.operator.shape[0]:
            return 0.0
        if self.synthesis:
            return self.synthesis.lasso.alpha_max()
        q = self.fused[1]
        largest = float(abs(q).max())
        if self.basis is None and largest:  # other multipliers may be smaller
            pull = self.problem.transpose @ q / largest
            constraints = sparse.hstack([self.problem.transpose, -pull[:, None]])
            costs, bounds = np.append(0 * q, -1), [(-1, 1)] * q.size + [(0, None)]
            result = optimize.linprog(costs, A_eq=constraints, b_eq=0 * pull, bounds=bounds)
            largest /= max(-result.fun, 1) if result.success else 1  # then `q` is mere rounding
        return largest / self.data.design.n_samples

    def solve(
        self, alphas: Array, settings: Settings, start: Array | None = None
    ) -> Iterator[Solutions]:
        count = np.count_nonzero(alphas) if self.operator.shape[0] else 0
        blocks: Iterator[tuple[Array, list[Outcome]]]
        blocks = (self._solve_one(alpha, settings) for alpha in alphas[:count])
        if count and settings.solver == "auto" and self.synthesis:
            blocks = self.synthesis.solve(alphas[:count], settings, self._on_design(start))
        first = 0
        for values, outcomes in blocks:
            yield self._solutions(first, outcomes, self.indices, values)
            first += len(outcomes)
        if count < alphas.size:  # plain least squares
            plain = PenalizedLeastSquares(
                self.data, ElasticNetPenalty(self.indices + 1.0, 1.0, False)
            )
            for block in plain.solve(0 * alphas[count:], settings):
                yield block._replace(
                    points=slice(count + block.points.start, count + block.points.stop)
                )

    def _solve_one(self, alpha: float, settings: Settings) -> tuple[Array, list[Outcome]]:
        n_samples = self.data.design.n_samples
        problem = self.problem._replace(lam=min(alpha, HUGE_ALPHA) * n_samples)
        candidate, outcome = converge(self._iterates(problem, settings), settings, n_samples)
        return candidate.x[None], [outcome]

    def _iterates(
        self, problem: GeneralizedProblem, settings: Settings
    ) -> Iterator[tuple[Candidate, int]]:
        if settings.solver == "auto" and self.graph_diagonal is not None:
            yield from hildreth_iterates(problem, self.graph_diagonal)
        x, q, solve = self.fused
        if problem.lam >= (largest := float(abs(q).max())):
            # A much larger `lam` would only magnify the rounding in `Lx`.
            enough = largest + (abs(self.data.correlation).max() / abs(self.operator).max() or 1)
            yield problem._replace(lam=min(problem.lam, enough)).certify(x, q, solve), 1
        elif settings.solver == "lbfgs":
            yield from lbfgs_iterates(problem, settings.max_iter)
        else:
            yield from interior_point_iterates(problem, x, settings.tol)
