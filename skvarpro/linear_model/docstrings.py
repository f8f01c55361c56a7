"""Descriptions that several estimators share, inserted where a docstring says `{name}`."""

import re
from inspect import cleandoc
from typing import TypeVar

_Documented = TypeVar("_Documented")

_PARTS = {
    "alpha": """
        alpha : float, default=1.0
            Strength of the penalty, at least 0. With 0 the fit is least squares.
        """,
    "column_weights": """
        penalty_weights : array-like of shape (n_features,) or dict, default=None
            The weights ``c``, 1 by default; a dict gives some by column name or index. A weight
            of 0 leaves a column unpenalised, and ``inf`` excludes it.
        """,
    "common": """
        unpenalized : list of int or str, default=None
            Columns to leave unpenalised, whatever ``penalty_weights`` says.
        fit_intercept : bool, default=True
            Whether to fit an unpenalised intercept ``b``.
        standardize : bool, default=False
            Whether the penalty acts on columns scaled to unit variance. ``coef_`` is in the
            units of ``X`` either way.
        tol : float, default=1e-6
            The fit stops when the duality gap is at most ``tol`` times the objective, or is as
            small as rounding allows. Any other stop warns.
        max_iter : int, default=1000
            Limit on the rounds of the working set, plus the iterations of L-BFGS.
        solver : {"auto", "lbfgs"}, default="auto"
            ``"auto"`` takes Newton steps on a working set. ``"lbfgs"`` runs L-BFGS on the
            bilevel function of all features; it finds the same answer, usually more slowly.
        linear_solver : {"auto", "cholesky", "woodbury", "cg"}, default="auto"
            How inner systems are solved: by a factor on the features' side, by one on the
            samples' side, or by conjugate gradients. ``"auto"`` takes the cheapest.
        """,
    "positive": """
        positive : bool, default=False
            Whether all coefficients must be at least 0.
        """,
    "warm_start": """
        warm_start : bool, default=False
            Whether to start from ``coef_``, if it has the right shape.
        """,
    "inert": """
        precompute, copy_X, random_state, selection
            Accepted as in scikit-learn. They cannot affect the result: the solver is
            deterministic, forms a Gram matrix when that pays, and never writes to ``X``.
        """,
    "coef": """
        coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
            The coefficients ``w``, with exact zeros; float32 if ``X`` is.
        intercept_ : float or ndarray of shape (n_targets,)
            The intercept ``b``.
        """,
    "fitted": """
        dual_gap_ : float or ndarray of shape (n_targets,)
            A proven bound on how far the objective is above its minimum.
        n_iter_ : int or list of int
            The number of iterations, as ``max_iter`` counts them.
        n_features_in_ : int
            The number of features seen in ``fit``.
        feature_names_in_ : ndarray of shape (n_features_in_,)
            Their names, if ``X`` had string column names.
        """,
}


def with_shared_parts(documented: _Documented) -> _Documented:
    """Expand each line of a docstring that holds only `{name}`."""
    documented.__doc__ = re.sub(
        r"^\{(\w+)\}$",
        lambda match: cleandoc(_PARTS[match[1]]),
        cleandoc(documented.__doc__ or ""),
        flags=re.MULTILINE,
    )
    return documented
