"""Certify an unrolled quadratic network, and compare the bound with what happens."""

import numpy as np

from skvarpro.imaging import gaussian_kernel
from skvarpro.proximal import QuadraticNetwork

rng = np.random.default_rng(0)
blurred, first, second = rng.uniform(size=(3, 32, 32))
print("step  layers  certified α  Lipschitz bound  observed")
for step, depth in [(1.0, 3), (1.9, 3), (1.0, 40), (2.5, 40)]:
    network = QuadraticNetwork(gaussian_kernel(1.6), (32, 32), [step] * depth, lams=0.02, mus=1e-4)
    lipschitz, alpha = network.stability()
    change = network(first, blurred) - network(second, blurred)
    observed = np.linalg.norm(change) / np.linalg.norm(first - second)
    print(f"{step:4}  {depth:6}  {alpha or np.nan:11.3f}  {lipschitz:15.3g}  {observed:8.3g}")
