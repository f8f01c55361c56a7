import numpy as np
import pytest

from skvarpro import VarProLasso, alpha_max


@pytest.fixture
def planted():
    """A noiseless 40 × 100 problem: X, y, the four ones that made y, and alpha_max."""
    X = np.random.default_rng(0).standard_normal((40, 100))
    coef = np.zeros(100)
    coef[:4] = 1
    return X, X @ coef, coef, alpha_max(VarProLasso(), X, X @ coef)
