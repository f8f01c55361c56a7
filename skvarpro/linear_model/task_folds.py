"""The folds of a multi-task cross-validation."""

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs import Design
from skvarpro.core.linalg import dot
from skvarpro.core.tasks import TaskRows, Tasks, make_tasks
from skvarpro.linear_model.folds import Fold, Folds, Splits


def deal_by_task(tasks: Array, n_folds: int) -> Splits:
    """Deal each task's rows to the folds in turn, so that every fold sees every task it can."""
    folds = np.empty(tasks.size, dtype=np.intp)
    folds[np.argsort(tasks, kind="stable")] = np.arange(tasks.size) % n_folds
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(n_folds)]


class TaskFolds(Folds):
    """Judged by the mean squared error of the held-out targets that are not missing."""

    def __init__(
        self, design: Design, y: Array, task_rows: TaskRows | None, splits: Splits
    ) -> None:
        super().__init__(design, splits)
        self.y, self.task_rows = y, task_rows
        for index, fold in enumerate(self.folds):
            if np.isnan(y[..., fold.test[self.weights[fold.test] > 0]]).all():
                raise ValueError(f"cv must hold out a known target, got none in split {index}.")
        self.whole = make_tasks(design, y, task_rows)

    def _training_data(self, fold: Fold) -> Tasks:
        return make_tasks(self._training_design(fold), self.y, self.task_rows)

    def _errors(self, fold: Fold, columns: Array, coefs: Array, intercepts: Array) -> Array:
        design = self._test_design(fold)
        y, models = self.y[..., design.rows], zip(coefs, intercepts, strict=True)
        if self.task_rows is None:
            held_out = design.take(columns)
            fits = (held_out.predict(w) / design.roots + b[:, None] for w, b in models)
        else:
            X, tasks = design.X[design.rows], self.task_rows.tasks[design.rows]
            rows = self.task_rows._replace(tasks=tasks)
            fits = (rows.predict(X, w) + b[tasks] for w, b in models)
        weights, y = design.roots**2 * ~np.isnan(y), np.nan_to_num(y)
        return np.array([dot(weights, (y - fit) ** 2) for fit in fits]) / weights.sum()
