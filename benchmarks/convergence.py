"""The error-against-time figures of Poon and Peyré: `python -m benchmarks.convergence --data D`.

A textbook method is timed iterate by iterate. Our solvers and celer are fitted anew for each point,
with a tighter stop. Times are processor times, without those of judging.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from scipy.sparse import csgraph
from skimage import data as samples

import skvarpro
from benchmarks import datasets, suites
from benchmarks.analysis.restoration import noisy, objective
from benchmarks.case import Case
from benchmarks.contenders import lasso_path, multi_task, trace_norm, trace_norm_irls
from benchmarks.tables import duration
from skvarpro import reference
from skvarpro.imaging import tv_restore
from skvarpro.solvers import Settings
from skvarpro.solvers.lbfgs import minimize_bilevel
from skvarpro.solvers.trace.regression import minimize_factor
from skvarpro.transport import mesh_edges, wasserstein1

TOLERANCES = [{"tol": 10.0**-digits} for digits in (1, 2, 3, 4, 6, 8)]
STEPS = [
    {"tol": 1e-9, "max_iter": count} for count in (3, 6, 12, 25, 50, 100, 200, 400, 1000, 3000)
]
# Without the exact step with which `solver="lbfgs"` finishes on the regressions.
ALONE = "L-BFGS alone"
COLORS = {"auto": "C3", "lbfgs": "C0", "celer": "C7", "FISTA": "C2", "ISTA": "C8", "IRLS": "C4"}
COLORS |= {"ADMM": "C1", "primal-dual": "C9", "Hadamard BB": "C5", "alternating": "C6"}
COLORS |= {"mirror": "black", ALONE: "navy"}


class Panel(NamedTuple):
    """`curves` maps a method to a generator of its times and points, given a limit in seconds."""

    title: str
    judge: Callable
    curves: dict
    limit: float
    accuracy: float = 1e-6


def iterated(make):
    def curve(limit):
        seconds, start, due = 0.0, process_time(), 0.0
        for x, _ in make():
            seconds += process_time() - start
            if seconds > due:
                yield seconds, x
                due = 1.15 * seconds
            if seconds > limit:
                return
            start = process_time()

    return curve


def refitted(fit, stops=TOLERANCES):
    def curve(limit):
        fit(**stops[0])  # compiles
        for stop in stops:
            for _ in range(2):
                start = process_time()
                x, seconds = fit(**stop), process_time() - start
                if seconds > limit / 5:
                    break
            yield seconds, x
            if seconds > limit:
                return

    return curve


def both_solvers(fit, lbfgs_stops=TOLERANCES):
    return {"auto": refitted(fit), "lbfgs": refitted(partial(fit, solver="lbfgs"), lbfgs_stops)}


def tuned(method, make, judge, values, seconds):
    """Give a method the best of some parameters, by a trial whose time is not counted."""

    def curves(value):
        return iterated(lambda: method(make(), value))

    def curve(limit):
        best = min(values, key=lambda value: judge(list(curves(value)(seconds))[-1][1]))
        return curves(best)(limit)

    return curve


def _problem(model, X, y):
    return model._problems(model._prepare(X, y, None), 1000)[0]


def lasso_panel(title, X, y, alpha, limit):
    case, is_single = Case("", "", X, y, np.array([alpha]), intercept=False), y.ndim == 1
    ours = skvarpro.VarProLasso if is_single else skvarpro.VarProMultiTaskLasso
    peer = (lasso_path if is_single else multi_task).celer
    problem = partial(reference.LassoProblem, X, y, alpha * len(y))

    def fit(**options):
        return ours(alpha, fit_intercept=False, **options).fit(X, y).coef_

    def alone(tol, max_iter):
        whole = _problem(ours(fit_intercept=False), X, y).problem.restrict(np.arange(X.shape[1]))
        return minimize_bilevel(whole, whole.zeros(), alpha * len(y), tol, max_iter, "auto")[0]

    def judge(x):
        return case.objectives([x])[0]

    size = np.abs(fit()).max()
    methods = {
        "ISTA": reference.ista,
        "FISTA": reference.fista,
        "IRLS": partial(reference.irls, epsilon=(1e-9 * size) ** 2),
        "Hadamard BB": partial(reference.hadamard_descent, barzilai_borwein=True),
    }
    if is_single:
        methods["alternating"] = reference.alternating_minimization
        methods["mirror"] = partial(reference.mirror_descent, gamma=1e-3 * size)
    curves = {
        name: iterated(lambda method=method: method(problem())) for name, method in methods.items()
    }
    curves["ADMM"] = tuned(reference.admm, problem, judge, np.array([1, 10, 100]) / size, limit / 4)
    curves["celer"] = refitted(lambda **stop: peer(case, **stop)[0])
    return Panel(title, judge, both_solvers(fit) | {ALONE: refitted(alone, STEPS)} | curves, limit)


def lasso(folder):
    for name in "a8a", "leukemia":
        X, y, _ = datasets.load(name, folder, "rows")
        if name == "leukemia":
            X, y = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
        top = np.abs(X.T @ y).max() / len(y)
        chosen = skvarpro.VarProLassoCV(fit_intercept=False).fit(X, y).alpha_
        yield lasso_panel(f"{name}, λ by CV (1/{top / chosen:.0f})", X, y, chosen, 0.6)
        for divisor in 2, 10, 50:
            yield lasso_panel(f"{name}, 1/{divisor}", X, y, top / divisor, 0.6)


def meg(folder):
    X, y, _ = datasets.load("meg", folder, "rows")
    top = np.linalg.norm(X.T @ y, axis=1).max() / len(y)
    for divisor in 2, 10:
        yield lasso_panel(f"MEG, 1/{divisor}", X, y, top / divisor, 4)


def transport_panel(title, edges, lengths):
    a, b = np.random.default_rng(0).dirichlet(np.ones(edges.max() + 1), 2)
    problem = partial(reference.TransportProblem, b - a, edges, lengths)

    def judge(flow):
        return lengths @ np.abs(flow)

    def fit(**options):
        return wasserstein1(a, b, edges=edges, lengths=lengths, **options).flow

    rhos = lengths.mean() * a.size * np.array([0.3, 3, 30])
    curves = both_solvers(fit, STEPS) | {"ADMM": tuned(reference.admm, problem, judge, rhos, 0.7)}
    return Panel(title, judge, curves | {"auto": refitted(fit, [{}])}, 3, 1e-4)


def transport(folder):
    edges = np.load(folder / "yeast_graph.npz")["edges"]
    graph = sparse.coo_array((np.ones(len(edges)), edges.T), (edges.max() + 1,) * 2)
    labels = csgraph.connected_components(graph)[1]
    edges = edges[labels[edges[:, 0]] == np.bincount(labels).argmax()]
    edges = np.unique(edges, return_inverse=True)[1].reshape(-1, 2)
    yield transport_panel("Yeast graph", edges, np.ones(len(edges)))
    mesh = np.load(folder / "cortex_mesh.npz")
    yield transport_panel("Cortex mesh", *mesh_edges(mesh["vertices"], mesh["faces"]))


def task_panel(title, case):
    def alone(**stop):
        model = skvarpro.TraceNormMultiTask(task_column=None if case.y.ndim == 2 else -1)
        data = _problem(model, case.X, case.y).tasks
        coef = minimize_factor(data, case.alpha * len(case.y), Settings(**stop))[0]
        return np.matmul(*data.from_solver(coef, np.eye(coef.shape[1])))

    curves = both_solvers(lambda **options: trace_norm.ours(case, **options)[0]) | {
        ALONE: refitted(alone, STEPS),
        "ISTA": iterated(lambda: reference.ista(trace_norm.TraceProblem(case))),
        "FISTA": iterated(lambda: reference.fista(trace_norm.TraceProblem(case))),
        "IRLS": refitted(lambda **stop: trace_norm_irls.irls(case, **stop)[0], TOLERANCES[:5]),
    }
    return Panel(title, lambda x: case.objectives([x])[0], curves, 1)


def tasks(folder):
    for name in "school", "parkinsons", "sarcos":
        case = suites.trace_cases(name, *datasets.load(name, folder, "rows"))[2]
        yield task_panel(f"{name}, {case.label}", case)


def image_panel(title, y, lam):
    judge, problem = partial(objective, y=y, alpha=lam), partial(reference.TVProblem, y, lam)
    curves = both_solvers(partial(tv_restore, y, lam, channel_axis=0), STEPS)
    curves["auto"] = refitted(partial(tv_restore, y, lam, channel_axis=0), TOLERANCES[:5])
    curves["ADMM"] = tuned(reference.admm, problem, judge, [3, 30], 2)
    curves["primal-dual"] = tuned(reference.primal_dual, problem, judge, [0.01, 0.05], 2)
    return Panel(f"{title}, λ = {lam}", judge, curves, 7, 1e-4)


def images(folder):
    photo = samples.coffee()[:384, :512].transpose(2, 0, 1) / 255
    sampled = np.where(np.random.default_rng(0).random(photo.shape[1:]) < 0.3, photo, np.nan)
    cube = np.load(folder / "indian_pines.npz")["cube"].transpose(2, 0, 1).astype(float)
    for title, y in ("Inpainting", sampled), ("Indian Pines", noisy(cube / cube.max(), 0.05)):
        for lam in 0.1, 0.5, 1:
            yield image_panel(title, np.ascontiguousarray(y), lam)


def draw(panel, axes):
    """Plot the relative errors, and return each method's time to the panel's accuracy."""
    curves = {
        name: np.array([(seconds, panel.judge(x)) for seconds, x in curve(panel.limit)]).T
        for name, curve in panel.curves.items()
    }
    best, cells = min(np.nanmin(values) for _, values in curves.values()), {}
    for name, (times, values) in curves.items():
        errors, is_ours = (
            np.fmin.accumulate(values / best - 1).clip(1e-10),
            name in ("auto", "lbfgs"),
        )
        style = {"marker": "o", "markersize": 3, "linewidth": 2} if is_ours else {"linewidth": 1}
        axes.loglog(np.maximum.accumulate(times), errors, color=COLORS[name], label=name, **style)
        reached = times[errors <= panel.accuracy]
        cells[name] = duration(reached.min()) if reached.size else f"> {duration(times.max())}"
    axes.set(title=panel.title, xlabel="Seconds", ylim=(5e-11, 3))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    return cells


def main():
    figures = {make.__name__: make for make in (lasso, meg, transport, tasks, images)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with the real data")
    parser.add_argument("--only", nargs="+", choices=figures, default=figures)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")  # most fits are stopped short on purpose
    for name in arguments.only:
        panels = list(figures[name](arguments.data))
        n_rows = 1 + (len(panels) > 4)
        figure = Figure((1.6 + 2.7 * len(panels) / n_rows, 2.8 * n_rows), layout="constrained")
        grid = figure.subplots(n_rows, len(panels) // n_rows, sharey=True).ravel()
        for index, (panel, axes) in enumerate(zip(panels, grid, strict=True)):
            cells = draw(panel, axes)
            header = [["Problem", *cells], ["---"] * (len(cells) + 1)]
            for row in [*header[: 2 * (index == 0)], [panel.title, *cells.values()]]:
                print(f"| {' | '.join(row)} |", flush=True)
        figure.supylabel("Relative error of the objective", fontsize="medium")
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside right center")
        figure.savefig(arguments.out / f"convergence-{name}.png", dpi=90)
        print()


if __name__ == "__main__":
    main()
