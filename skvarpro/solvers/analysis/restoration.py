"""The choice of algorithm for a restoration."""

from skvarpro.core.analysis.base import Candidate
from skvarpro.core.analysis.restoration import Restoration
from skvarpro.core.analysis.restoration_bilevel import RestorationBilevel
from skvarpro.core.operators.blur import Blur
from skvarpro.solvers.analysis.deblurring import deblurring_iterates
from skvarpro.solvers.analysis.lbfgs import lbfgs_iterates
from skvarpro.solvers.analysis.pointwise import pointwise_iterates
from skvarpro.solvers.driver import Outcome, Settings, converge


def solve_restoration(
    problem: Restoration, settings: Settings, unit: float
) -> tuple[Candidate, Outcome]:
    """Return the scene, and an outcome measured in `unit`."""
    if settings.solver == "lbfgs":
        iterates = lbfgs_iterates(RestorationBilevel(problem), settings.max_iter)
    elif isinstance(problem.forward, Blur):
        iterates = deblurring_iterates(problem, problem.forward, settings.max_iter)
    else:
        iterates = pointwise_iterates(problem, settings)
    return converge(iterates, settings, unit)
