import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skvarpro import VarProGroupLasso, VarProLasso, VarProMultiTaskLasso, real_embedding
from tests.oracles import STORAGES, Reference, regression

NAMES = ["a_0", "a_1", "b_0", "b_1", "c_0", "c_1"]


@pytest.fixture
def frame():
    X, y = regression(30, 6)
    return pd.DataFrame(X, columns=NAMES), y


@pytest.mark.parametrize(
    "groups",
    [
        2,
        np.int8(2),
        [2, 2, 2],
        [0, 0, 1, 1, 2, 2],
        np.array([1.5, 1.5, 2, 2, 9, 9]),
        list("xxyyzz"),
        pd.Categorical(list("xxyyzz")),
        pd.Series([3, 3, 4, 4, 5, 5]),
        pd.Series(list("zzyyxx"), index=NAMES[::-1]),
        [[0, 1], (2, 3), range(4, 6)],
        np.arange(6).reshape(3, 2),
        [NAMES[:2], ["b_0", 3], np.arange(6) > 3],
        {"x": NAMES[:2], "y": NAMES[2:4], "z": [4, 5]},
        lambda names: [name[0] for name in names],
    ],
)
def test_every_form_of_groups(groups, frame):
    model = VarProGroupLasso(0.2, groups=groups).fit(*frame)
    assert [sorted(group) for group in model.groups_] == [[0, 1], [2, 3], [4, 5]]
    Reference(frame[0].to_numpy(), frame[1], 0.2, [[0, 1], [2, 3], [4, 5]]).check(model)


@pytest.mark.parametrize("groups", [[[4, 1]], [None, "g", None, None, "g", None]])
def test_columns_left_out_are_singletons(groups, frame):
    model = VarProGroupLasso(0.1, groups=groups, penalty_weights={"b_0": np.inf}).fit(*frame)
    assert [sorted(group) for group in model.groups_] == [[1, 4], [0], [2], [3], [5]]
    assert model.coef_[2] == 0
    active = [index for index, group in enumerate(model.groups_) if model.coef_[group].any()]
    assert_array_equal(model.active_groups_, active)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (4, "must divide the 6 features, got 4"),
        (0, "got 0"),
        (2.0, "got 2.0"),
        ("abcdef", "got 'abcdef'"),
        ([2, 2], "got 2 entries, from 2 to 2, that sum to 4"),
        ([0, 6], "from 0 to 6"),
        ([], "got 0 entries"),
        ([1] * 6, "ambiguous"),
        ([0, 0, 1, np.nan, 2, 2], "got nan for column 3"),
        (["x", "x", "y", np.nan, "z", "z"], "got nan for column 3"),
        (pd.array(["x", "x", "y", None, "z", "z"], dtype="string"), "got <NA> for column 3"),
        ([[0, 1], [2, 6]], r"groups\[1\] must hold column indices from 0 to 5, got 6"),
        ([[0, -1]], r"groups\[0\] .* got -1"),
        ([[0, 1.5]], r"groups\[0\] .* got 1.5"),
        ([[0, 1], []], r"groups\[1\] must be a non-empty list"),
        ([[0, 1], 2], r"groups\[1\] must be a non-empty list of columns, got 2"),
        ([[0], [1, 2, 1]], r"groups\[1\] must list each column once, got 1 twice"),
        ({"g": ["a_0", "d"]}, r"groups\['g'\] names the column 'd', but X has no such column"),
        (lambda names: [0, 1], "a label for each of 6 names"),
    ],
)
def test_malformed_groups_are_refused_with_the_offending_entry(groups, message, frame):
    with pytest.raises(ValueError, match=message):
        VarProGroupLasso(groups=groups).fit(*frame)


def test_conflicting_options_are_refused(frame):
    with pytest.raises(ValueError, match=r"l1_ratio must be 0 when groups overlap.* column 1"):
        VarProGroupLasso(groups=[[0, 1], [1, 2]], l1_ratio=0.5).fit(*frame)
    with pytest.raises(ValueError, match="labels of groups as keys, got 'w'"):
        VarProGroupLasso(groups=list("xxyyzz"), penalty_weights={"w": 2}).fit(*frame)


def test_weights_and_unpenalised_columns(frame):
    X, y = frame[0].to_numpy(), frame[1]
    options = {"groups": list("yyyxxz"), "unpenalized": ["a_1", 5]}
    groups = [[3, 4], [0, 2], [1], [5]]
    for weights, expected in [
        ("sqrt_size", [2**0.5] * 2),
        ({"y": 3}, [1, 3]),
        ([0.5, 2, 9], [0.5, 2]),
    ]:
        model = VarProGroupLasso(0.2, penalty_weights=weights, **options).fit(*frame)
        Reference(X, y, 0.2, groups, np.array([*expected, 0, 0])).check(model)


def test_groups_after_a_column_transformer():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"city": rng.choice(list("abc"), 90), "tier": rng.choice(list("xy"), 90)})
    y = 3.0 * (table.city == "a") + 0.1 * rng.standard_normal(90)
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), ["city", "tier"]))
    model = VarProGroupLasso(0.1, groups=lambda names: [name.rsplit("_", 1)[0] for name in names])
    with pytest.raises(ValueError, match="set_output"):
        make_pipeline(encoder, model).fit(table, y)
    make_pipeline(encoder, model).set_output(transform="pandas").fit(table, y)
    assert [group.size for group in model.groups_] == [3, 2]
    assert_array_equal(model.active_groups_, [0])


@pytest.mark.parametrize("groups", [None, 1, [[j] for j in range(30)]])
def test_one_group_per_column_and_one_target_are_the_lasso(groups):
    X, y = regression(20, 30)
    coef = VarProLasso(0.05).fit(X, y).coef_
    assert_allclose(VarProGroupLasso(0.05, groups=groups).fit(X, y).coef_, coef)
    assert_allclose(
        VarProMultiTaskLasso(0.05, groups=groups).fit(X, y[:, None]).coef_, [coef], atol=1e-7
    )


@pytest.mark.parametrize("storage", ["C", "csr", "operator"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"solver": "lbfgs"},
        {"linear_solver": "woodbury"},
        {"linear_solver": "cholesky"},
        {"positive": True},
    ],
)
def test_overlapping_groups_give_the_latent_norm(storage, options):
    X, y = regression(20, 30)
    groups = [list(range(start, start + 6)) for start in range(0, 25, 3)]
    model = VarProGroupLasso(0.2, groups=groups, tol=1e-10, **options).fit(STORAGES[storage](X), y)
    assert_allclose(
        model.coef_, Reference(X, y, 0.2, groups, positive=model.positive).solve()[1], atol=1e-4
    )
    covered = np.concatenate([groups[index] for index in model.active_groups_])
    assert set(np.flatnonzero(model.coef_)) <= set(covered)
    assert 0 < model.active_groups_.size < len(groups)


def test_targets_of_low_rank_give_coefficients_of_low_rank():
    X, y = regression(30, 60, n_targets=2)
    mixed = y @ np.random.default_rng(0).standard_normal((2, 6))
    assert np.linalg.matrix_rank(VarProMultiTaskLasso(0.05).fit(X, mixed).coef_, tol=1e-10) == 2


@pytest.mark.parametrize("storage", ["C", "csr", "operator"])
def test_real_embedding_solves_the_complex_lasso(storage):
    A = regression(12, 20)[0] + 1j * regression(12, 20, seed=1)[0]
    b = A[:, :2] @ [1 + 2j, -1j]
    X, y, groups = real_embedding(STORAGES[storage](A), b)
    coef = VarProGroupLasso(0.05, groups=groups, fit_intercept=False).fit(X, y).coef_
    x = cp.Variable(20, complex=True)
    cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b) / 24 + 0.1 * cp.norm1(x))).solve("CLARABEL")
    assert_allclose(coef[::2] + 1j * coef[1::2], x.value, atol=1e-4)
    with pytest.raises(ValueError, match="y must have 12 rows"):
        real_embedding(A, b[1:])
