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
    "groups": """
        groups : int, list, dict or callable, default=None
            A size, for contiguous groups; a label for each column; a list of sizes; lists of
            column indices or names, which may overlap, or a dict of them by label; or a
            callable from the feature names to labels. Each column left out is its own group.
        penalty_weights : array-like of shape (n_groups,), dict or "sqrt_size", default=None
            The weights ``c``, 1 by default, in the order of ``groups_``; a dict gives some by
            label. A weight of 0 leaves a group unpenalised, and ``inf`` excludes it.
        """,
    "common": """
        {unpenalized}
        {model}
        {solver}
        {linear_solver}
        """,
    "unpenalized": """
        unpenalized : list of int or str, default=None
            Columns to leave unpenalised, whatever ``penalty_weights`` says.
        """,
    "model": """
        fit_intercept : bool, default=True
            Whether to fit an unpenalised intercept ``b``.
        {scaling_and_stopping}
        """,
    "scaling_and_stopping": """
        standardize : bool, default=False
            Whether the penalty acts on columns scaled to unit variance. ``coef_`` is in the
            units of ``X`` either way.
        tol : float, default=1e-6
            The fit stops when the duality gap is at most ``tol`` times the objective, or is as
            small as rounding allows. Any other stop warns.
        max_iter : int, default=1000
            Limit on the rounds, each of which ends in a certificate, plus the iterations of L-BFGS.
        """,
    "solver": """
        solver : {"auto", "lbfgs"}, default="auto"
            ``"auto"`` takes Newton steps on as few variables as it can. ``"lbfgs"`` runs L-BFGS on
            the bilevel function of all features; it finds the same answer, usually more slowly.
        """,
    "linear_solver": """
        linear_solver : {"auto", "cholesky", "woodbury", "cg"}, default="auto"
            How inner systems are solved: by a factor on the features' side, by one on the
            samples' side, or with no factor (conjugate gradients or accelerated sweeps).
            ``"auto"`` takes the cheapest.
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
    "inert_multi_task": """
        copy_X, random_state, selection
            Accepted as in scikit-learn. They cannot affect the result.
        """,
    "search": """
        eps : float, default=1e-3
            The ratio of the grid's last ``alpha`` to its first, if ``alphas`` is a count.
        alphas : int or array-like, default=100
            The grid, or how many values to space geometrically down from ``alpha_max``.
        cv : int, splitter or iterable of splits, default=None
            As in scikit-learn; five folds by default.
        rule : {"min", "1se"}, default="min"
            Take the ``alpha`` of least mean error, or the largest within one standard error.
        n_jobs : int, default=None
            How many folds joblib runs at once. It cannot affect the result.
        verbose : bool or int, default=False
            Whether to show a progress bar.
        """,
    "chosen": """
        alpha_ : float
            The chosen value: ``alpha_min_`` or ``alpha_1se_``.
        alpha_min_, alpha_1se_ : float
            The choice of each ``rule``.
        alphas_ : ndarray of shape (n_alphas,)
            The grid, in decreasing order.
        mse_path_ : ndarray of shape (n_alphas, n_folds)
            The held-out mean squared errors.
        """,
    "chosen_ratio": """
        l1_ratio_ : float
            The chosen ratio. With several, ``mse_path_`` and a computed ``alphas_`` have one
            more axis for them, at the front.
        """,
    "coef": """
        coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
            The coefficients ``w``, with exact zeros; float32 if ``X`` is.
        intercept_ : float or ndarray of shape (n_targets,)
            The intercept ``b``.
        """,
    "fitted_groups": """
        groups_ : list of ndarray
            The columns of each group: sorted by label, or in the order given, then those left
            out.
        active_groups_ : ndarray
            The positions in ``groups_`` of the groups that the model uses.
        """,
    "class_weight": """
        class_weight : dict or "balanced", default=None
            A factor on the weights of each class's samples, 1 if it is left out. ``"balanced"``
            gives all classes the same total weight.
        """,
    "classes": """
        classes_ : ndarray of shape (n_classes,)
            The sorted labels.
        coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
            The coefficients, with exact zeros. With two classes, those of the second.
        intercept_ : ndarray of shape (1,) or (n_classes,)
            The intercepts. Those of several classes sum to 0.
        """,
    "task_column": """
        task_column : int or str, default=None
            The column of ``X``, by position or name, that holds each row's task. It is not a
            feature. Labels may be numbers or strings.
        """,
    "low_rank": """
        tasks_ : ndarray of shape (n_tasks,)
            The sorted labels in ``task_column``, or else the names or positions of ``y``'s columns.
        coef_ : ndarray of shape (n_tasks, n_features)
            ``W``, which is ``loadings_ @ components_``. It has no column for ``task_column``.
        intercept_ : ndarray of shape (n_tasks,)
            The intercepts ``b``.
        rank_ : int
            The exact rank of ``coef_``.
        components_ : ndarray of shape (rank, n_features)
            The shared features: the right singular vectors of ``coef_``.
        loadings_ : ndarray of shape (n_tasks, rank)
            Each task's coefficients on them.
        singular_values_ : ndarray of shape (rank,)
            Those of ``coef_``, in decreasing order.
        """,
    "fitted": """
        dual_gap_ : float or ndarray of shape (n_targets,)
            A proven bound on how far the objective is above its minimum.
        n_iter_ : int or list of int
            The number of iterations, as ``max_iter`` counts them.
        n_features_in_ : int
            The number of features seen in ``fit``.
        feature_names_in_ : ndarray of shape (n_features,)
            Their names, if ``X`` had string column names.
        """,
}


def _expand(text: str) -> str:
    return re.sub(
        r"^\{(\w+)\}$", lambda match: _expand(_PARTS[match[1]]), cleandoc(text), flags=re.MULTILINE
    )


def with_shared_parts(documented: _Documented) -> _Documented:
    """Expand each line of a docstring that holds only `{name}`."""
    documented.__doc__ = _expand(documented.__doc__ or "")
    return documented
