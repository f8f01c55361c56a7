"""
Removing camera shake
=====================

A photograph with a known blur, restored by total variation and by the pretrained network.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_sample_image

from skvarpro.imaging import IRestNetDeblur, shake_kernel, simulate_blur, tv_restore

kernel = shake_kernel(21, random_state=3)
blurred = simulate_blur(load_sample_image("china.jpg"), kernel, noise_level=0.01, random_state=0)
blurred = blurred[60:316, 60:380]  # as in any photograph, light from beyond the frame is in it

images = {
    "Blurred": blurred,
    "Total variation": tv_restore(blurred, kernel=kernel, tol=1e-2),
    "IRestNetDeblur": IRestNetDeblur(kernel).predict(blurred),
}
figure, panels = plt.subplots(1, 3, figsize=(12, 3.5), layout="constrained")
for panel, (title, image) in zip(panels, images.items(), strict=True):
    panel.imshow(image.clip(0, 1))
    panel.set(title=title, xticks=[], yticks=[])
plt.show()
