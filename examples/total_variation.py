"""
Denoising and inpainting
========================

Total variation at default settings, on three kinds of damage.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

from skvarpro.imaging import tv_restore

rng = np.random.default_rng(0)
photo = load_sample_image("flower.jpg")[80:380, 150:480] / 255
draws = rng.uniform(size=(*photo.shape[:2], 1))
tasks = {
    "Gaussian noise": (photo + 0.1 * rng.standard_normal(photo.shape), "l2"),
    "70% unknown": (np.where(draws < 0.7, np.nan, photo), "l2"),
    "20% impulses": (np.where(draws < 0.2, rng.integers(2, size=photo.shape), photo), "l1"),
}
figure, panels = plt.subplots(2, 3, figsize=(11, 7), layout="constrained")
for column, (title, (damaged, loss)) in zip(panels.T, tasks.items(), strict=True):
    for panel, image in zip(column, (damaged, tv_restore(damaged, loss=loss)), strict=True):
        panel.imshow(np.nan_to_num(image).clip(0, 1))
        panel.set_axis_off()
    column[0].set_title(title)
plt.show()
