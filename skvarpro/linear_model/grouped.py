"""What the estimators with a parameter `groups` share."""

from typing import Any

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.penalties import ElasticNetPenalty, GroupPenalty, Penalty
from skvarpro.linear_model.base import PenalizedModel, PenalizedRegressor
from skvarpro.linear_model.groups import Grouping, check_groups
from skvarpro.linear_model.inputs import Inputs
from skvarpro.linear_model.penalty_weights import check_penalty_weights
from skvarpro.solvers import Regression, Solutions


class ReportsGroups:
    """The attribute `groups_`, made on demand: for many groups that takes longer than a fit."""

    _grouping: Grouping

    @property
    def groups_(self) -> list[Array]:
        """The columns of each group."""
        return self._grouping.to_list()


class GroupedModel(ReportsGroups, PenalizedModel):
    """Builds a penalty from `groups`, `penalty_weights` and `unpenalized`."""

    groups: Any
    penalty_weights: Any
    unpenalized: Any

    def _group_penalty(
        self,
        l1_ratio: float = 0.0,
        positive: bool = False,
        multi_task: bool = False,
        threshold: float = 1.0,
        keeps_groups: bool = False,
    ) -> Penalty:
        """Return a penalty with a term for each column if it can, unless it `keeps_groups`."""
        features = self._features
        self._grouping = grouping = check_groups(self.groups, features)
        sizes, members = grouping.sizes, grouping.members
        if l1_ratio and grouping.columns.size > features.count:
            shared = np.bincount(grouping.columns).argmax()
            raise ValueError(
                f"l1_ratio must be 0 when groups overlap, as they do in column {shared},"
                f" got {l1_ratio}."
            )
        free = np.empty(0, dtype=np.intp)
        if self.unpenalized is not None:  # these columns leave their groups for one of their own
            free = np.unique(features.positions(self.unpenalized, "unpenalized"))
            stays = ~np.isin(grouping.columns, free)
            sizes = np.bincount(grouping.owners[stays], minlength=sizes.size)
            members = np.concatenate([grouping.columns[stays], free])
        weights = check_penalty_weights(self.penalty_weights, sizes, grouping.position)
        self._term_groups = sizes.nonzero()[0]
        if free.size:
            weights = np.append(weights[self._term_groups], 0.0)
            sizes = np.append(sizes[self._term_groups], free.size)

        self._overlaps = sizes.sum() > features.count
        is_separable = l1_ratio == 1 or sizes.size == sizes.sum() == features.count
        if is_separable and not (multi_task or keeps_groups):
            by_column = np.empty(features.count)
            by_column[slice(None) if members is None else members] = weights.repeat(sizes)
            return ElasticNetPenalty(by_column, threshold, positive)
        return GroupPenalty(weights, sizes, members, l1_ratio, positive, threshold, multi_task)

    def _store(
        self, problems: list[Regression], solutions: list[Solutions], inputs: Inputs
    ) -> None:
        super()._store(problems, solutions, inputs)
        grouping = self._grouping
        if self._overlaps:  # a shared column does not make all its groups active
            terms = np.unique(np.concatenate([solution.active_terms for solution in solutions]))
            self.active_groups_ = self._term_groups[terms[terms < self._term_groups.size]]
        else:
            used = np.abs(np.atleast_2d(self.coef_)).max(axis=0)[grouping.columns] > 0
            self.active_groups_ = np.bincount(grouping.owners[used]).nonzero()[0]


class GroupedRegressor(GroupedModel, PenalizedRegressor):
    """A regressor with a parameter `groups`."""
