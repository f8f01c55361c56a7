"""Choosing `alpha` by cross-validation, for any estimator that can state its problem."""

from typing import Any, ClassVar, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy.sparse.linalg import LinearOperator
from sklearn import get_config
from sklearn.base import ClassifierMixin
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import column_or_1d

from skvarpro._checks import check_n_jobs, check_option
from skvarpro._progress import progress
from skvarpro._typing import Array, MatrixLike
from skvarpro.core.designs.chunks import Chunks
from skvarpro.linear_model.base import LinearModel, LinearPredictor, PenalizedModel, Prepared
from skvarpro.linear_model.folds import Folds, Splits
from skvarpro.linear_model.inputs import Inputs
from skvarpro.linear_model.parameters import check_inert
from skvarpro.linear_model.path import AlphaGrid
from skvarpro.linear_model.threads import share_blas_threads
from skvarpro.solvers.report import warn_unless_converged


class PenalizedModelCV(LinearModel):
    """Runs the path of `_model` on each fold, then fits it on all the data."""

    eps: float
    alphas: Any
    cv: Any
    rule: str
    verbose: bool | int
    n_jobs: int | None

    _model: ClassVar[type[PenalizedModel]]

    def _candidates(self, parameters: dict[str, Any]) -> list[dict[str, Any]]:
        """Return the model's parameters for each path: one for each `l1_ratio`, if it has one."""
        ratios = parameters.get("l1_ratio", 0)
        if np.ndim(ratios) == 0:
            return [parameters]
        if np.ndim(ratios) > 1 or not np.size(ratios):
            raise ValueError(f"l1_ratio must be a number or a list of numbers, got {ratios!r}.")
        return [parameters | {"l1_ratio": ratio} for ratio in ratios]

    def fit(self, X: MatrixLike, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose ``alpha`` by cross-validation, then fit on all the data.

        Parameters
        ----------
        X : array-like, sparse matrix or LinearOperator of shape (n_samples, n_features)
            Training data. It is never modified.
        y : array-like of shape (n_samples,), or (n_samples, n_targets) for a multi-task model
            Targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            How many times each sample counts, in the grid, the fits and the errors.
        **params
            Metadata for the splitter, such as ``groups``. It needs metadata routing enabled.

        Returns
        -------
        self
            The fitted estimator.
        """
        grid, rule = (
            AlphaGrid(self.alphas, self.eps),
            check_option(self.rule, "rule", ("min", "1se")),
        )
        check_n_jobs(self.n_jobs)
        if params and not get_config()["enable_metadata_routing"]:
            raise ValueError(
                "Passing extra keyword arguments to fit is only supported if"
                f" enable_metadata_routing=True is set with sklearn.set_config, got {list(params)}."
            )
        check_inert(self)
        names = self.get_params(deep=False).keys() & self._model().get_params().keys()
        shared = {name: getattr(self, name) for name in names}
        candidates = self._candidates(shared)
        model = self._model(**candidates[0])
        prepared = model._prepare(X, y, sample_weight)
        inputs, settings = prepared.inputs, prepared.settings
        if not model._couples_targets and inputs.y.ndim > 1:
            inputs = inputs._replace(y=self._single_target(inputs.y.T))
            prepared = prepared._replace(inputs=inputs)
        poses = [prepared.pose]
        poses += [model.set_params(**other)._formulate() for other in candidates[1:]]

        splits = self._split(X, inputs, sample_weight, params)
        folds = self._folds(model, prepared, splits, grid.n_passes * len(poses), sample_weight)
        problems = [pose(folds.whole) for pose in poses]
        grids = [grid.values([problem]) for problem in problems]
        n_jobs = min(effective_n_jobs(self.n_jobs), len(folds.folds))
        errors, outcomes = [], []
        with (
            share_blas_threads(n_jobs),
            progress(len(folds.folds), "fold", self.verbose) as advance,
        ):
            results = Parallel(self.n_jobs, prefer="threads", return_as="generator")(
                delayed(folds.validate)(fold, poses, grids, settings) for fold in folds.folds
            )
            for fold_errors, fold_outcomes in results:
                errors.append(fold_errors)
                outcomes += fold_outcomes
                advance(1)

        mse = np.moveaxis(np.array(errors), 0, -1)
        best, at_min, at_1se = _choose(mse)
        alpha = float(grids[best][at_min if rule == "min" else at_1se])
        solution = next(problems[best].solve(np.array([alpha]), settings))
        model.set_params(**candidates[best])._store([problems[best]], [solution], inputs)

        self.__dict__.pop("feature_names_in_", None)
        fitted = {name: value for name, value in vars(model).items() if "_" in (name[0], name[-1])}
        self.__dict__.update(fitted)
        self.alpha_ = alpha
        self.alpha_min_, self.alpha_1se_ = grids[best][[at_min, at_1se]].tolist()
        self.alphas_ = np.array(grids) if len(grids) > 1 and grid.given is None else grids[0]
        self.mse_path_ = mse if len(grids) > 1 else mse[0]
        if "l1_ratio" in shared:
            self.l1_ratio_ = candidates[best]["l1_ratio"]
        warn_unless_converged(outcomes + solution.outcomes, settings)
        return self

    def _folds(
        self, model: Any, prepared: Prepared, splits: Splits, n_passes: float, sample_weight: Any
    ) -> Folds:
        return model._folds(prepared, splits, n_passes)

    def _single_target(self, y: Array) -> Array:
        if y.shape[1] > 1:
            raise ValueError(
                f"y must be 1-D for {type(self).__name__}, got shape {y.shape}. For multi-task"
                " outputs, use VarProMultiTaskLassoCV."
            )
        return column_or_1d(y, warn=True)

    def _split(
        self, X: MatrixLike, inputs: Inputs, sample_weight: Any, params: dict[str, Any]
    ) -> Splits:
        y = inputs.y.T
        splitter = check_cv(self.cv, y, classifier=isinstance(self, ClassifierMixin))
        if get_config()["enable_metadata_routing"]:
            if get_routing_for_object(splitter).consumes("split", ["sample_weight"]):
                params["sample_weight"] = sample_weight
            params = process_routing(self, "fit", **params).splitter.split
        is_abstract = isinstance(inputs.X, (Chunks, LinearOperator))
        return splitter.split(np.empty((len(y), 0)) if is_abstract else X, y, **params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routing of ``fit``'s metadata to the splitter."""
        # check_cv would use up a generator of splits, which takes no metadata anyway.
        splitter = check_cv(self.cv if hasattr(self.cv, "split") else None)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(
            splitter=splitter, method_mapping=MethodMapping().add(caller="fit", callee="split")
        )


class PenalizedRegressorCV(LinearPredictor, PenalizedModelCV):
    """A regressor whose `alpha` is chosen by the mean squared error."""


def mean_and_standard_error(mse: Array) -> tuple[Array, Array]:
    """Summarise errors over the folds, which lie along the last axis."""
    n_folds = mse.shape[-1]
    return mse.mean(axis=-1), mse.std(axis=-1) / np.sqrt(max(n_folds - 1, 1))


def _choose(mse: Array) -> tuple[int, int, int]:
    """Return the best path, its best point, and its first point within a standard error."""
    mean, error = mean_and_standard_error(mse)
    best, at_min = map(int, np.unravel_index(mean.argmin(), mean.shape))
    return best, at_min, int(np.argmax(mean[best] <= mean[best, at_min] + error[best, at_min]))
