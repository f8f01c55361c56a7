"""Wasserstein-1 against the exact solver of POT, with the cost matrix that it needs."""

import numpy as np
import ot
from scipy import sparse
from scipy.sparse import csgraph
from skimage import data as samples
from skimage.transform import resize

from benchmarks.tables import duration, timed
from skvarpro.transport import mesh_edges, wasserstein1


def against_pot(name, a, b, edges, lengths):
    a, b = a / a.sum(), b / b.sum()

    def exact():
        sources, sinks = np.flatnonzero(a), np.flatnonzero(b)
        graph = sparse.csr_array((lengths, edges.T.astype(np.int32)), (a.size, a.size))
        costs = csgraph.dijkstra(graph, False, sources).take(sinks, axis=1)
        return ot.emd2(a[sources], b[sinks], costs, numItermax=10**9)

    result, ours = timed(lambda: wasserstein1(a, b, edges=edges, lengths=lengths), budget=9)
    expected, seconds = timed(exact, 1)
    return (
        name,
        duration(ours),
        f"{seconds / ours:.0f}×",
        f"{abs(result.distance / expected - 1):.0e}",
    )


def graphs(data):
    yield "Graph", "Ours", "POT over ours", "Relative difference"
    rng, edges = np.random.default_rng(0), np.load(data / "yeast_graph.npz")["edges"]
    labels = csgraph.connected_components(
        sparse.coo_array((np.ones(len(edges)), edges.T), (2617, 2617))
    )[1]
    masses = rng.uniform(size=(2, 2617)) * (labels == np.bincount(labels).argmax())
    yield against_pot("Yeast, random masses", *masses, edges, np.ones(len(edges)))
    mesh = np.load(data / "cortex_mesh.npz")
    vertices = mesh["vertices"].astype(float)
    masses = rng.uniform(size=(2, len(vertices)))
    yield against_pot("Cortex, random masses", *masses, *mesh_edges(vertices, mesh["faces"]))
    bumps = (np.maximum(45 - np.linalg.norm(vertices - vertices[k], axis=1), 0) for k in (0, 3))
    yield against_pot("Cortex, two bumps", *bumps, *mesh_edges(vertices, mesh["faces"]))


def grids(data):
    yield "Masses", "Time", "Relative to the Euclidean distance"
    for side in 32, 256:
        a, b = (resize(image, (side, side)) for image in (samples.camera(), samples.coins()))
        a, b = a / a.sum(), b / b.sum()
        result, seconds = timed(lambda a=a, b=b: wasserstein1(a, b), 1)
        points = np.argwhere(a >= 0) * 1.0
        exact = side < 50 and ot.emd2(a.ravel(), b.ravel(), ot.dist(points, metric="euclidean"))
        yield (
            f"Two photographs, {side}²",
            duration(seconds),
            f"{result.distance / exact - 1:+.2%}" if exact else "",
        )
    for step in (20, 0), (20, 20), (20, -20), (20, 8):
        a = np.zeros((64, 64))
        a[20, 30] = 1
        result, seconds = timed(lambda a=a, step=step: wasserstein1(a, np.roll(a, step, (0, 1))), 1)
        yield (
            f"A point moved by {step}",
            duration(seconds),
            f"{result.distance / np.hypot(*step) - 1:+.2%}",
        )
