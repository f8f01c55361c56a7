"""
Groups from categorical columns
===============================

One-hot encoding turns a column into several. The group Lasso keeps or drops them together, so the
questions that matter stand out whole. A callable finds the groups from the encoder's names.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skvarpro import VarProGroupLassoCV, VarProLassoCV

rng = np.random.default_rng(0)
answers, effects = rng.integers(6, size=(300, 12)), rng.standard_normal((3, 6))
y = effects[[0, 1, 2], answers[:, [1, 4, 8]]].sum(axis=1) + 0.7 * rng.standard_normal(300)

models = {
    "Lasso": VarProLassoCV(rule="1se"),
    "Group Lasso": VarProGroupLassoCV(
        groups=lambda names: [name.split("_")[0] for name in names], rule="1se"
    ),
}
figure, panels = plt.subplots(1, 2, figsize=(10, 3), layout="constrained", sharey=True)
for panel, (title, model) in zip(panels, models.items(), strict=True):
    encoder = OneHotEncoder(sparse_output=False).set_output(transform="pandas")
    make_pipeline(encoder, model).fit(answers, y)
    coef = np.ma.masked_equal(model.coef_.reshape(12, 6).T, 0)
    image = panel.imshow(coef, cmap="coolwarm", vmin=-1, vmax=1)
    panel.set(title=title, xlabel="Question (1, 4 and 8 matter)", xticks=range(12))
panels[0].set_ylabel("Answer")
figure.colorbar(image, ax=panels, label="Coefficient; white is 0", shrink=0.8)
plt.show()
