"""Several least-squares tasks on the same features: on one design, or each on its own rows."""

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.designs import Design
from skvarpro.core.tasks.base import Curvature, Tasks, TaskSystem
from skvarpro.core.tasks.masked import MaskedTasks
from skvarpro.core.tasks.separate import SeparateTasks, TaskRows
from skvarpro.core.tasks.shared import SharedTasks

__all__ = ["Curvature", "TaskRows", "TaskSystem", "Tasks", "make_tasks"]


def make_tasks(design: Design, y: Array, task_rows: TaskRows | None) -> Tasks:
    """Wrap a `y` with a row for each task, where NaN is missing, or else with `task_rows`."""
    if task_rows is not None:
        return SeparateTasks(design, y, task_rows)
    return MaskedTasks(design, y) if np.isnan(y).any() else SharedTasks(design, y)
