"""Problems `F(x) + R(Lx)`, where `R` is a sum of norms, on the solvers' own certificates."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from skvarpro._checks import check_positive, check_real_array
from skvarpro._lazy import lazy
from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate, factor_laplacian
from skvarpro.core.analysis.flow import FlowProblem
from skvarpro.core.analysis.restoration import Restoration
from skvarpro.core.bilevel import Bilevel
from skvarpro.core.certificate import estimate_gap
from skvarpro.core.designs import make_design
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.linalg import EPS
from skvarpro.core.operators.blur import Identity
from skvarpro.core.operators.differences import Gradient, graph_operator
from skvarpro.core.penalties import GroupPenalty
from skvarpro.core.problem import Problem
from skvarpro.solvers.driver import Outcome, Settings, converge
from skvarpro.solvers.report import warn_unless_converged


class Iterate(NamedTuple):
    """A point, with the multiplier of `Lx` if the method has one."""

    x: Array
    dual: Array | None = None


class Composite(ABC):
    """What the methods need of a problem. `L` is the identity unless a subclass says otherwise."""

    #: That of `x`.
    shape: tuple[int, ...]
    #: A bound on the squared norm of `L`.
    squared_norm = 1.0

    def apply(self, x: Array) -> Array:
        """Return `Lx`."""
        return x

    def adjoint(self, z: Array) -> Array:
        """Return `Lᵀz`."""
        return z

    @abstractmethod
    def norms(self, z: Array) -> Array:
        """Return the norm of each group of `z` over its weight in `R`, to broadcast against `z`."""

    def shrink(self, z: Array, step: float) -> Array:
        """Return the proximity operator of `step * R`."""
        return z * (1 - step / np.maximum(self.norms(z), step))

    @abstractmethod
    def prox(self, x: Array, step: float) -> Array:
        """Return the proximity operator of `step * F`."""

    def coupled_solver(self, rho: float) -> Callable[[Array], Array]:
        """Return the map from `z` to the minimiser of `F(x) + rho |Lx - z|² / 2`."""
        return lambda z: self.prox(z, 1 / rho)

    @abstractmethod
    def certify(self, iterate: Iterate) -> Candidate:
        """Return a feasible point near the iterate, its objective and its duality gap."""


class LassoProblem(Composite):
    """Minimise ``|Ax - y|² / (2 lam) + Σ_j |x_j|``.

    Parameters
    ----------
    A : array-like or sparse matrix of shape (n_samples, n_features)
        The design.
    y : array-like of shape (n_samples,) or (n_samples, n_targets)
        With several targets, ``x`` has a row for each, and ``|x_j|`` is the norm of its column.
    lam : float
        Above 0; it is ``alpha * n_samples`` of the estimators.
    """

    def __init__(self, A: Any, y: Any, lam: float) -> None:
        A = sparse.csr_array(A, dtype=float) if sparse.issparse(A) else check_real_array(A, "A")
        y, self.lam = check_real_array(y, "y"), check_positive(lam, "lam")
        if A.ndim != 2 or y.ndim not in (1, 2) or len(y) != A.shape[0]:
            raise ValueError(f"A and y must be a matrix and its targets, got {A.shape}, {y.shape}.")
        design = make_design(A if sparse.issparse(A) else np.ascontiguousarray(A))
        data, ones = LeastSquares(design, np.ascontiguousarray(y.T), 1000), np.ones(A.shape[1])
        penalty = GroupPenalty(ones, ones.astype(np.intp), multi_task=y.ndim == 2)
        self._whole = Problem(data, penalty).restrict(np.arange(ones.size))
        self._data, self.shape = self._whole.data, data.correlation.shape
        self._bilevel = Bilevel(self._whole, self.lam, "auto", self._whole.zeros())

    def gradient(self, x: Array) -> Array:
        """Return the gradient of `F`."""
        return -self._data.fit(x).correlation / self.lam

    def objective(self, x: Array) -> float:
        """Return `F(x) + R(x)`."""
        return self._whole.objective(x, self.lam, self._data.fit(x).squared_error) / self.lam

    def ridge(self, eta: Array) -> Array:
        """Return the `ξ` for which `x = eta * ξ` minimises `F(x) + Σ |x_j|² / (2 eta_j)`."""
        return self._bilevel(eta).rates

    @lazy
    def _spectrum(self) -> tuple[Array, Array]:
        """The eigenvalues and eigenvectors of the smaller of `AᵀA` and `AAᵀ`."""
        data = self._data
        return linalg.eigh(data.columns.outer(np.ones(data.size)) if self._is_wide else data.gram)

    @property
    def _is_wide(self) -> bool:
        return self._data.size > self._data.whole.design.n_samples

    @property
    def lipschitz(self) -> float:
        """The Lipschitz constant of `gradient`."""
        return float(self._spectrum[0][-1]) / self.lam or 1.0

    @property
    def coherence(self) -> float:
        """That constant from the ℓ1 norm to the maximum norm, which a finer grid does not raise."""
        return float(self._data.squared_norms.max()) / self.lam or 1.0

    def norms(self, z: Array) -> Array:
        return self._whole.penalty.norms(z)

    def prox(self, x: Array, step: float) -> Array:
        (values, vectors), data = self._spectrum, self._data
        misfit = data.residual(x) if self._is_wide else data.fit(x).correlation
        solved = (misfit @ vectors / (values + self.lam / step)) @ vectors.T
        return x + (data.columns.correlate(solved) if self._is_wide else solved)

    def certify(self, iterate: Iterate) -> Candidate:
        x, floor = iterate.x, EPS * self._data.whole.squared_norm / self.lam
        objective, gap = estimate_gap(self._whole, x, self.lam, self._data.fit(x))
        return Candidate(x, objective / self.lam, gap / self.lam, floor)


class TVProblem(Composite):
    """Minimise ``|x - y|² / (2 lam) + Σ_pixels |∇x|``, over the known values of ``y``.

    Parameters
    ----------
    y : array-like of shape (n_channels, height, width)
        NaN marks a pixel that is unknown in all channels.
    lam : float
        Above 0; it is the ``alpha`` of `tv_restore`.
    """

    squared_norm = 8.0

    def __init__(self, y: Any, lam: float) -> None:
        self._values = check_real_array(np.nan_to_num(y, posinf=np.inf, neginf=-np.inf), "y")
        y, self.lam = np.asarray(y, dtype=float), check_positive(lam, "lam")
        if y.ndim != 3 or (np.isnan(y) != np.isnan(y[0])).any() or np.isnan(y).all():
            raise ValueError(f"y must be 3-D, with the same pixels known in each plane: {y.shape}.")
        self.shape, self._known, self._gradient = y.shape, ~np.isnan(y[0]), Gradient(y.shape[1:])
        bound = np.full((len(y), 1, 1), np.inf)
        self._problem = Restoration(
            y, lam, False, Identity(y.shape[1:]), self._gradient, -bound, bound
        )

    def apply(self, x: Array) -> Array:
        return self._gradient.apply(x)

    def adjoint(self, z: Array) -> Array:
        return self._gradient.adjoint(z)

    def norms(self, z: Array) -> Array:
        return self._gradient.norms(z)

    def prox(self, x: Array, step: float) -> Array:
        return x + self._known * (step / (step + self.lam)) * (self._values - x)

    def coupled_solver(self, rho: float) -> Callable[[Array], Array]:
        D, weight = self._gradient.matrix, 1 / (rho * self.lam)
        solve = factor_laplacian(D.T @ D + sparse.diags_array(weight * self._known.ravel()))
        return lambda z: solve(
            (weight * self._values + self.adjoint(z)).reshape(self.shape[0], -1)
        ).reshape(self.shape)

    def certify(self, iterate: Iterate) -> Candidate:
        q = self.lam * np.asarray(iterate.dual)
        x, *values = self._problem.certify(iterate.x, q, -(self._known * self.adjoint(q)))
        return Candidate(x, *(value / self.lam for value in values))


class TransportProblem(Composite):
    """Minimise ``Σ_e lengths_e |x_e|`` over the flows on a connected graph that meet a demand.

    Parameters
    ----------
    demand : array-like of shape (n_nodes,)
        ``b - a``, in the terms of `wasserstein1`.
    edges : array-like of shape (n_edges, 2)
        The pairs of nodes.
    lengths : array-like of shape (n_edges,)
        Above 0.
    """

    def __init__(self, demand: Any, edges: Any, lengths: Any) -> None:
        demand, self.lengths = (
            check_real_array(demand, "demand"),
            check_real_array(lengths, "lengths"),
        )
        check_positive(float(self.lengths.min()), "each of lengths")
        if abs(demand.sum()) > 1e-9 * abs(demand).sum():
            raise ValueError(f"demand must sum to 0, got {demand.sum()}.")
        differences, self.shape = graph_operator(edges, demand.size), self.lengths.shape
        self._problem = FlowProblem(differences, self.lengths, demand, np.zeros(1, np.intp))

    def norms(self, z: Array) -> Array:
        return abs(z) / self.lengths

    def prox(self, x: Array, step: float) -> Array:
        return self._problem.repair(x[None])[0]

    def certify(self, iterate: Iterate) -> Candidate:
        problem = self._problem
        potential = problem.solve_poisson(problem.transpose @ iterate.dual)
        candidate = problem.certify(iterate.x[None], potential)
        return candidate._replace(x=candidate.x[0][0])


def solve(
    problem: Composite, iterates: Iterable[Iterate], *, tol: float = 1e-6, max_iter: int = 100_000
) -> tuple[Array, Outcome]:
    """Run a method until the duality gap is at most `tol` times the objective, or else warn.

    Returns
    -------
    x : ndarray
        The last point.
    outcome : Outcome
        Its ``objective`` and ``gap``, ``n_iter``, and whether it ``converged``.

    Examples
    --------
    >>> from skvarpro.reference import LassoProblem, fista, solve
    >>> problem = LassoProblem([[1, 0], [0, 2]], [3, 0.25], lam=1.0)
    >>> solve(problem, fista(problem), tol=1e-12)[0].round(3)
    array([2., 0.])
    """
    settings = Settings.checked(tol, max_iter)
    candidate, outcome = converge(zip(map(problem.certify, iterates), count(1)), settings)
    warn_unless_converged([outcome], settings)
    return candidate.x, outcome
