"""
The stability of an unrolled network
====================================

The certified Lipschitz constant of a quadratic network, beside the change that a small disturbance
causes. With steps that are too long there is no certificate, and the disturbance grows.
"""

import matplotlib.pyplot as plt
import numpy as np

from skvarpro.imaging import gaussian_kernel
from skvarpro.proximal import QuadraticNetwork

rng = np.random.default_rng(0)
blurred = first = np.full((32, 32), 0.5)
second = first + 1e-6 * rng.uniform(-0.5, 1, first.shape)
depths, axes = range(1, 16), plt.subplots(figsize=(7, 4), layout="constrained")[1]
for step in 1.0, 1.9, 2.5:
    networks = [
        QuadraticNetwork(gaussian_kernel(1.6), (32, 32), [step] * depth, lams=0.02, mus=1e-4)
        for depth in depths
    ]
    changes = [network(first, blurred) - network(second, blurred) for network in networks]
    bounds = [network.stability().lipschitz for network in networks]
    (line,) = axes.semilogy(depths, bounds, label=f"Step {step}: bound")
    observed = np.linalg.norm(changes, axis=(1, 2)) / np.linalg.norm(first - second)
    axes.semilogy(depths, observed, "o", color=line.get_color(), label="observed")
    print(f"Step {step}, three layers:", networks[2].stability())
axes.set(xlabel="Layers", ylabel="Change of the output over that of the input")
axes.legend()
plt.show()
