"""Telling the user that a solve stopped short."""

import warnings
from collections.abc import Sequence
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack

from sklearn.exceptions import ConvergenceWarning

from skvarpro.solvers.driver import Outcome, Settings


def caller_level() -> int:
    """Return the `stacklevel` of the nearest frame outside this package, for our caller."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    return sum(1 for _ in takewhile(lambda name: name.startswith("skvarpro."), modules))


def warn_unless_converged(outcomes: Sequence[Outcome], settings: Settings) -> None:
    """Warn once, at the public call, about the worst of the solves that stopped short."""
    failed = [outcome for outcome in outcomes if not outcome.converged]
    if not failed:
        return
    worst = max(failed, key=lambda outcome: outcome.relative_gap)
    where = f" in {len(failed)} of {len(outcomes)} fits" if len(outcomes) > 1 else ""
    if worst.n_iter >= settings.max_iter:
        advice = f"max_iter={settings.max_iter} was reached: raise it."
    else:
        advice = "Rounding errors prevent progress: raise tol or the penalty, or rescale the data."
    warnings.warn(
        f"The solver did not converge{where}: the duality gap is {worst.relative_gap:.1e}"
        f" times the objective, above tol={settings.tol:g}. {advice}",
        ConvergenceWarning,
        stacklevel=caller_level(),
    )
