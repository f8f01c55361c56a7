"""The bilevel function of variable projection.

With the penalty in its variational form, minimising over the coefficients leaves

    f(η) = Σ_g c_g η_g / 2 + min_x |y - Ax|² / (2 lam) + Σ_g c_g |x_g|² / (2 η_g) + rest(x),

where `c` are the penalty's strengths and `rest` its ridge and kinks. It is convex in `η ≥ 0`
and smooth in `v = √η`, and `lam f` has the same minimum as the problem.
"""

from typing import NamedTuple

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.linalg import bounds_of, dot, gram_of_rows
from skvarpro.core.problem import WorkingSet
from skvarpro.core.systems import Directions, InnerSystem, RidgeSolution, choose_system

_NEGLIGIBLE_VARIANCE = 1e-200
_MAX_SIGN_UPDATES = 100


class Evaluation(NamedTuple):
    """The bilevel function at one `η`."""

    value: float
    coef: Array
    # `x_g / η_g`, which stays finite at `η_g = 0`, and its norm, at most 1 at the optimum.
    rates: Array
    speeds: Array
    # `∂f/∂η`.
    gradient: Array
    system: InnerSystem


class Bilevel:
    """`f` on a working set. Each evaluation starts its inner solve from the previous one."""

    def __init__(
        self, working_set: WorkingSet, lam: float, linear_solver: str, guess: Array
    ) -> None:
        self.data, self.penalty = working_set.data, working_set.penalty
        self.lam, self.linear_solver = lam, linear_solver
        self.strengths = self.penalty.spread(self.penalty.strengths)
        self.coef = guess

    def __call__(self, eta: Array) -> Evaluation:
        penalty, spread = self.penalty, self.penalty.spread(eta)
        ridge = np.zeros(self.data.size) if penalty.ridge is None else penalty.ridge
        stiffness = self.strengths + ridge * spread
        with np.errstate(divide="ignore", invalid="ignore"):
            variances = np.where(self.strengths > 0, spread / stiffness, 1 / ridge)
        variances[variances < _NEGLIGIBLE_VARIANCE] = 0

        kinks = penalty.kinks
        if kinks is None:
            system = self._system(variances, np.flatnonzero(variances))
            solution = system.minimize(None, self.coef)
            pull, rest = solution.xi, 0.0
        else:
            system, solution = self._minimize_with_kinks(variances, kinks)
            pull, rest = _shrink(solution.xi, kinks), dot(kinks[0], np.abs(solution.coef))
        self.coef = solution.coef

        rates = pull / np.where(self.strengths > 0, stiffness, np.inf)
        speeds = penalty.norms(rates)
        squares = speeds * speeds
        rest += dot(ridge * self.coef, self.coef) / 2
        value = solution.loss + rest + dot(penalty.strengths * eta, 1 + squares) / 2
        gradient = penalty.strengths * (1 - squares) / 2
        return Evaluation(value, self.coef, rates, speeds, gradient, system)

    def unit_hessian(self, at: Evaluation, terms: Array) -> Array:
        """Return the Hessian of `f` in these terms, with the rates scaled to unit norm."""
        sizes, slots = self.penalty.sizes[terms], self.penalty.columns(terms)
        speeds = np.maximum(at.speeds[terms], 1e-300).repeat(sizes)
        directions, bounds = at.rates.take(slots, axis=-1) / speeds, bounds_of(sizes)
        if directions.size == slots.size:
            return at.system.coupling(Directions(slots, directions.ravel(), bounds))
        # With several targets, the size of the system still does not depend on their number.
        positions, ones = np.arange(slots.size + 1), np.ones(slots.size)
        hessian = at.system.coupling(Directions(slots, ones, positions))
        hessian *= gram_of_rows(directions.T)
        if terms.size == slots.size:
            return hessian
        sums = Directions(positions[:-1], ones, bounds)
        return sums.times(sums.times(hessian).T)

    def _system(self, variances: Array, active: Array) -> InnerSystem:
        system = choose_system(self.data, active.size, self.lam, self.linear_solver)
        return system(self.data, active, variances[active], self.lam)

    def _minimize_with_kinks(
        self, variances: Array, kinks: Array
    ) -> tuple[InnerSystem, RidgeSolution]:
        """Solve an inner problem with an ℓ1 term or a bound, by linear solves on guessed signs.

        The guess is corrected wholesale while that works, then by an active-set rule that
        lowers the objective at each step and so cannot cycle.
        """
        coef = np.where(variances > 0, self.coef, 0.0)
        signs, fewest, patience = np.sign(coef), coef.size + 1, 3
        for _ in range(_MAX_SIGN_UPDATES + signs.size):
            active = np.flatnonzero(signs)
            system = self._system(variances, active)
            tilt = np.where(signs > 0, kinks[0], -kinks[1])[active]
            solution = system.minimize(tilt, coef)
            leaving = signs * solution.coef < 0
            pull = _shrink(solution.xi, kinks * (1 + 1e-10) + 1e-12 * self.strengths.max())
            entering = (signs == 0) & (variances > 0) & (pull != 0)
            wrong = int(np.count_nonzero(leaving | entering))
            if not wrong:
                break
            patience, fewest = patience - (wrong >= fewest), min(wrong, fewest)
            if patience > 0 or not leaving.any():
                coef = np.where(leaving, 0.0, solution.coef)
                signs = np.where(entering, np.sign(pull), np.sign(coef))
            else:
                lengths = np.full(coef.size, np.inf)
                lengths[leaving] = coef[leaving] / (coef - solution.coef)[leaving]
                coef = coef + lengths.min() * (solution.coef - coef)
                coef[lengths == lengths.min()] = signs[lengths == lengths.min()] = 0
        return system, solution._replace(coef=np.where(leaving, 0.0, solution.coef))


def _shrink(xi: Array, kinks: Array) -> Array:
    return xi - np.clip(xi, -kinks[1], kinks[0])
