"""Nearly dependent and badly scaled columns, at tiny `alpha`, for every convex regression."""

import pytest

from tests.extreme_problems import check_extreme_problem


@pytest.mark.parametrize("seed", range(150))
def test_no_rival_beats_a_fit(seed):
    check_extreme_problem(seed)
