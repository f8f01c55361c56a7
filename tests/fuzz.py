"""Judge many seeded problems of every convex family: `python -m tests.fuzz COUNT [FIRST]`.

The tests run the first seeds of each family.
"""

import faulthandler
import sys
import warnings
from collections import Counter
from functools import partial

import cvxpy as cp
from sklearn.exceptions import ConvergenceWarning

from tests import test_generalized_lasso, test_total_variation, test_transport
from tests.class_problems import random_classifier
from tests.extreme_problems import check_extreme_problem
from tests.random_problems import random_problem
from tests.robust_problems import FAMILIES, robust_problem
from tests.task_problems import task_problem

PATIENCE = 120


def judge(make, seed, **options):
    model, reference = make(seed)
    reference.check(model, **options)


CHECKS = {
    "least squares": partial(judge, random_problem),
    **{family: partial(judge, partial(robust_problem, family)) for family in FAMILIES},
    "trace norm": partial(judge, task_problem),
    "logistic": partial(judge, random_classifier, slack=1e-7),
    "generalised": partial(
        test_generalized_lasso.test_it_matches_a_conic_solver_within_its_gap, solver="auto"
    ),
    "total variation": partial(
        test_total_variation.test_the_certificate_encloses_the_optimum_of_a_conic_solver,
        solver="auto",
    ),
    "transport": partial(
        test_transport.test_a_graph_matches_the_best_coupling_and_the_result_proves_it,
        solver="auto",
    ),
    "extreme": check_extreme_problem,
}


def verdict(check, seed):
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    with warnings.catch_warnings(record=True) as record:
        warnings.simplefilter("always")
        try:
            check(seed)
            result = "right"
        except AssertionError:
            result = "WRONG"
        except cp.SolverError:
            result = "the judge failed"
        except Exception as error:
            return f"CRASH: {error!r:.80}"
    return "warned" if any(w.category is ConvergenceWarning for w in record) else result


if __name__ == "__main__":
    count, first = map(int, [*sys.argv[1:], 0][:2])
    for name, check in CHECKS.items():
        seeds = range(first, first + count * (3 if name == "extreme" else 1))
        verdicts = {seed: verdict(check, seed) for seed in seeds}
        print(name, dict(Counter(verdicts.values())))
        print(
            "  ", {seed: text for seed, text in verdicts.items() if text[0].isupper()}, flush=True
        )
