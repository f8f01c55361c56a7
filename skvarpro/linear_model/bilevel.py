"""The bilevel function as a public object, for use with any smooth optimiser."""

from typing import Any

import numpy as np

from skvarpro._checks import check_number, check_option
from skvarpro._typing import Array, MatrixLike
from skvarpro.core.bilevel import Bilevel, Evaluation
from skvarpro.core.designs import make_design
from skvarpro.core.least_squares import LeastSquares
from skvarpro.core.penalties import ElasticNetPenalty
from skvarpro.core.problem import Problem
from skvarpro.core.systems import LINEAR_SOLVERS
from skvarpro.linear_model.inputs import check_inputs


class BilevelObjective:
    """The smooth function whose minimum is that of ``|Ax - y|² / (2 lam) + |x|₁``.

    Writing ``x = u * v`` and minimising over ``u``, by one linear solve, leaves::

        f(v) = |v|² / 2 + min_u |u|² / 2 + |A(u * v) - y|² / (2 lam)

    Its stationary points are global minima or strict saddles [1]_. An entry of ``v`` that is
    zero has no gradient, so start an optimiser away from zero. Calling the object returns the
    value and the gradient, as ``scipy.optimize.minimize(..., jac=True)`` expects.

    Parameters
    ----------
    A : array-like, sparse matrix or LinearOperator of shape (n_samples, n_features)
        The design. No intercept is fitted.
    y : array-like of shape (n_samples,)
        The target.
    lam : float
        At least 0; it is ``alpha * n_samples`` of the estimators. With 0, the loss becomes the
        constraint ``Ax = y``, and ``f`` is infinite where ``v`` is too sparse to meet it.
    linear_solver : {"auto", "cholesky", "woodbury", "cg"}, default="auto"
        The features' side (which needs ``lam > 0``), the samples' side, or preconditioned
        conjugate gradients. ``"auto"`` takes the cheapest for each ``v``.

    References
    ----------
    .. [1] C. Poon and G. Peyré, "Smooth Bilevel Programming for Sparse Regularization",
       NeurIPS 2021.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.optimize import minimize
    >>> from skvarpro import BilevelObjective
    >>> f = BilevelObjective(np.eye(3), [3.0, 0.5, 2.0], lam=1.0)
    >>> v = minimize(f, np.ones(3), jac=True, method="L-BFGS-B").x
    >>> f.solution(v).round(3)
    array([2., 0., 1.])
    """

    def __init__(self, A: MatrixLike, y: Any, lam: float, *, linear_solver: str = "auto") -> None:
        lam = check_number(lam, "lam")
        check_option(linear_solver, "linear_solver", LINEAR_SOLVERS)
        if lam == 0 and linear_solver == "cholesky":
            raise ValueError("linear_solver='cholesky' needs lam > 0, got lam=0: use 'woodbury'.")
        inputs = check_inputs(A, y, None)
        if inputs.y.ndim != 1:
            raise ValueError(f"y must be 1-D, got shape {inputs.y.T.shape}.")
        data = LeastSquares(make_design(inputs.X), inputs.y)
        penalty = ElasticNetPenalty(np.ones(data.design.n_features))
        self._shape = penalty.weights.shape
        whole = Problem(data, penalty).restrict(np.arange(penalty.weights.size))
        self._bilevel = Bilevel(whole, lam, linear_solver, whole.zeros())
        self._latest: tuple[Array, Evaluation] | None = None

    def _evaluate(self, v: Any) -> tuple[Array, Evaluation]:
        v = np.array(v, dtype=np.float64)
        if v.shape != self._shape:
            raise ValueError(f"v must have shape {self._shape}, got {v.shape}.")
        if not np.isfinite(v).all():
            raise ValueError(f"v must be finite, got {v[~np.isfinite(v)][0]}.")
        if self._latest is None or not np.array_equal(v, self._latest[0]):
            with np.errstate(all="ignore"):  # conjugate gradients diverge where f is infinite
                evaluation, data = self._bilevel(v**2), self._bilevel.data
            if self._bilevel.lam == 0:
                miss = np.linalg.norm(data.residual(evaluation.coef))
                if not miss <= 1e-4 * data.whole.squared_norm**0.5:
                    evaluation = evaluation._replace(value=np.inf)
            self._latest = v, evaluation
        return self._latest

    def __call__(self, v: Any) -> tuple[float, Array]:
        """Return ``f(v)`` and its gradient, from one linear solve."""
        return self.value(v), self.gradient(v)

    def value(self, v: Any) -> float:
        """Return ``f(v)``."""
        return self._evaluate(v)[1].value

    def gradient(self, v: Any) -> Array:
        """Return ``v * (1 - ξ²)``, where ``ξ = Aᵀ(y - Ax) / lam``."""
        v, evaluation = self._evaluate(v)
        return 2 * v * evaluation.gradient

    def solution(self, v: Any) -> Array:
        """Return ``x = u(v) * v``."""
        return self._evaluate(v)[1].coef.copy()
