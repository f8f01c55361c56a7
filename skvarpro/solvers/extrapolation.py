"""Guessing the solution for the next `lam` from the last two."""

from math import inf

import numpy as np

from skvarpro._typing import Array
from skvarpro.core.penalties import Penalty


class Extrapolation:
    """Remembers the `previous` solution, its `lam`, and the `lam` of the current one."""

    def __init__(self) -> None:
        self.previous: Array | None = None
        self.lams = (inf, inf)

    def advance(self, penalty: Penalty, coef: Array, lam: float) -> None:
        """On first meeting a new `lam`, move `coef` along the line through the last two."""
        (before, last), previous = self.lams, self.previous
        if lam == last:
            return
        self.lams, self.previous = (last, lam), coef.copy()
        if previous is not None and 0 < last - lam < 2 * (before - last) < inf:
            step = (coef - previous) * ((last - lam) / (before - last))
            # A term that would pass through zero, or has reached it, is left as it is.
            step *= penalty.spread(penalty.norms(2 * coef + step) > penalty.norms(step))
            coef += np.maximum(step, -coef) if penalty.positive else step

    def catch_up(self, lams: Array, coefs: Array) -> None:
        """Follow a method that has solved for the leading `lams` and begun on the next."""
        if reached := min(len(coefs), lams.size - 1):
            self.lams = lams.item(reached - 1), lams.item(reached)
            self.previous = coefs[reached - 1]
