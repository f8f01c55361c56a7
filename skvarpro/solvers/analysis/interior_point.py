"""The generalised Lasso by Mehrotra's interior-point method, finished on the signs it finds.

`Lx` is split as `parts[0] - parts[1]`, whose multipliers are `slacks = (lam - q, lam + q)`.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.analysis.base import Candidate
from skvarpro.core.analysis.generalized import GeneralizedProblem
from skvarpro.core.linalg import dot

_TO_BOUNDARY = 0.995
_SIGNS = np.array([[-1.0], [1.0]])
_POLISH_STEPS = 3
# Steps that may go into finding exact signs once `tol` is met.
_EXTRA_STEPS = 4


class _Iterate:
    def __init__(self, problem: GeneralizedProblem, x: Array) -> None:
        shape = (2, problem.operator.shape[0])
        self.problem, self.x, self.q = problem, x, np.zeros(shape[1])
        self.parts, self.slacks = np.full(shape, problem.typical_norm), np.full(shape, problem.lam)

    def step(self) -> None:
        problem, parts, slacks = self.problem, self.parts, self.slacks
        ratios, imbalance = parts / slacks, problem.imbalance(self.x, self.q)
        self.solve, jumps = problem.system(ratios[0] + ratios[1]), problem.operator @ self.x

        def direction(aims: Array) -> tuple[Array, Array, Array, float]:
            """`aims` is what `parts` would become if `q` stayed."""
            x_move, q_move = self.solve(imbalance, aims[0] - aims[1] - jumps)
            slack_moves = _SIGNS * q_move
            part_moves = aims - parts - ratios * slack_moves
            worst = min((part_moves / parts).min(), (slack_moves / slacks).min(), -1e-3)
            return x_move, part_moves, slack_moves, -1 / worst

        _, part_moves, slack_moves, length = direction(0 * parts)
        length, total = min(length, 1), dot(parts, slacks)
        reached = (1 - length) * total + length**2 * dot(part_moves, slack_moves)
        aim = (reached / total) ** 3 * total / parts.size
        x_move, part_moves, slack_moves, length = direction(
            (aim - part_moves * slack_moves) / slacks
        )
        length = min(_TO_BOUNDARY * length, 1)
        self.x, self.q = self.x + length * x_move, self.q + length * slack_moves[1]
        self.parts, self.slacks = parts + length * part_moves, slacks + length * slack_moves
        # A part that outlasts its slack belongs to a jump.
        grows = self.parts / parts > self.slacks / slacks
        self.signs = 1 * grows[0] - grows[1]

    def polished(self) -> Candidate:
        """Return the solution for the guessed signs, after a few corrections of these."""
        problem, signs, x, q = self.problem, self.signs, self.x, self.q
        for _ in range(_POLISH_STEPS):
            x, q, solve = problem.solve_signs(signs, x, q)
            opens = (abs(q) > problem.lam * (1 + 1e-9)) * np.sign(q)
            closes = signs * (problem.operator @ x) < -1e-12 * problem.typical_norm
            if not (opens.any() or closes.any()):
                break
            signs = np.where(closes, 0, signs + opens)
        return problem.certify(x, q, solve)


def interior_point_iterates(
    problem: GeneralizedProblem, start: Array, tol: float
) -> Iterator[tuple[Candidate, int]]:
    """Yield candidates; one that meets `tol` is held back a little, in the hope of an exact one."""
    iterate, extra_steps = _Iterate(problem, start), 0
    best = Candidate(start, np.inf, np.inf, 0.0)
    for n_iter in count(1):
        iterate.step()
        objective = problem.objective(iterate.x)
        closeness = dot(iterate.parts, iterate.slacks) / objective
        if closeness > max(tol, 1e-8):  # zero is a lower bound
            yield Candidate(iterate.x, objective, objective, 0.0), n_iter
            continue
        exact, extra_steps = iterate.polished(), extra_steps + 1
        if exact.meets(min(tol, 1e-9)):
            yield exact, n_iter
        inexact = problem.certify(iterate.x, iterate.q, iterate.solve)
        best = min(best, exact, inexact, key=lambda point: point.gap)
        if extra_steps > _EXTRA_STEPS or closeness < 1e-18:
            yield best, n_iter
        if closeness < 1e-18 or extra_steps > 10 * _EXTRA_STEPS:
            return
