import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from skvarpro import (
    CoefficientPathDisplay,
    CVCurveDisplay,
    VarProElasticNetCV,
    VarProLasso,
    VarProLassoCV,
    VarProMultiTaskLasso,
)
from tests.oracles import regression


def test_path_draws_the_features_that_enter_and_names_the_largest():
    X, y = regression(40, 8)
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    options = {"eps": 0.2, "n_labels": 1, "ax": Figure().subplots()}
    display = CoefficientPathDisplay.from_estimator(VarProLasso(), frame, y, **options)
    largest = np.abs(display.coefs).max(axis=1).argmax()
    assert 1 < len(display.lines_) == display.coefs.any(axis=1).sum() < 8
    assert [text.get_text() for text in display.ax_.get_legend().texts] == [frame.columns[largest]]
    assert_allclose(display.lines_[0].get_ydata(), display.coefs[largest])
    assert display.ax_.get_xscale() == "log"


def test_path_of_several_targets_draws_norms_down_to_alpha_zero():
    X, y = regression(40, 1, n_targets=2, density=1)
    options = {"alphas": [1, 0.1, 0], "ax": Figure().subplots()}
    display = CoefficientPathDisplay.from_estimator(VarProMultiTaskLasso(), X, y, **options)
    assert_allclose(display.lines_[0].get_ydata(), np.linalg.norm(display.coefs[:, 0], axis=0))
    assert display.ax_.get_xscale() == "symlog"


def test_cv_curve_is_that_of_the_chosen_ratio():
    model = VarProElasticNetCV(l1_ratio=[0.1, 1.0], alphas=20).fit(*regression(40, 30))
    alphas, errors = CVCurveDisplay.from_estimator(model, ax=Figure().subplots()).line_.get_data()
    assert alphas[errors.argmin()] == model.alpha_
    assert errors.min() == model.mse_path_.mean(axis=2).min()


def test_cv_curve_needs_a_fitted_search():
    with pytest.raises(NotFittedError):
        CVCurveDisplay.from_estimator(VarProLassoCV())
    with pytest.raises(ValueError, match="must be a skvarpro CV estimator"):
        CVCurveDisplay.from_estimator(VarProLasso())
