"""Exam scores in 139 schools: a model for each, one for all, and a few shared features.

Run it as `python examples/school.py school.npz`. The file holds `X`, `y` and each pupil's school
in `task`: the data of Goldstein (1991), as prepared by Argyriou, Evgeniou and Pontil (2008).
"""

import sys

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

from skvarpro import TraceNormMultiTaskCV

data = np.load(sys.argv[1])
X, y, school = data["X"].astype(float), data["y"].astype(float), data["task"]
train, test = train_test_split(np.arange(y.size), test_size=0.25, stratify=school, random_state=0)
ridge = RidgeCV(np.geomspace(1e-2, 1e4, 30))

predictions = {"one pooled model": ridge.fit(X[train], y[train]).predict(X)}
predictions["one model for each school"] = own = np.empty(y.size)
for label in np.unique(school):
    rows = train[school[train] == label]
    own[school == label] = ridge.fit(X[rows], y[rows]).predict(X[school == label])

labelled = np.column_stack([X, school])
model = TraceNormMultiTaskCV(task_column=-1, alphas=30).fit(labelled[train], y[train])
predictions[f"trace norm, rank {model.rank_}"] = model.predict(labelled)

for name, predicted in predictions.items():
    print(f"{name}: held-out RMSE {root_mean_squared_error(y[test], predicted[test]):.2f}")
