"""
Moving one digit onto another
=============================

The Wasserstein-1 distance between two handwritten digits, the flow that attains it, and the
potential that proves it.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import ndimage
from sklearn.datasets import load_digits

from skvarpro.transport import wasserstein1

a, b = (ndimage.zoom(load_digits().images[digit], 6, order=1) for digit in (1, 0))
a, b = a / a.sum(), b / b.sum()
distance, flow, potential = wasserstein1(a, b)

panels = plt.subplots(1, 4, figsize=(11, 3.1), layout="constrained")[1]
panels[0].imshow(a, cmap="Reds")
panels[1].imshow(b, cmap="Blues")
panels[2].imshow(a - b, cmap="RdBu_r", vmin=-a.max(), vmax=a.max())
grid = np.arange(1, 48, 3)
panels[2].quiver(grid, grid, *flow[::-1, 1::3, 1::3], angles="xy", width=0.006)
panels[3].imshow(potential)
titles = "From", "To", f"Flow: {distance:.2f} pixels", "Potential"
for panel, title in zip(panels, titles, strict=True):
    panel.set(title=title, xticks=[], yticks=[])
plt.show()
