"""
Feature selection in a pipeline
===============================

The 30 measurements of a tumour are hidden among 1000 columns of noise, which defeat nearest
neighbours. A sparse classifier in front of them picks the columns to keep.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skvarpro import SparseLogisticRegressionCV

data = load_breast_cancer()
X = np.hstack([data.data, np.random.default_rng(0).standard_normal((len(data.data), 1000))])
names = np.array([*data.feature_names, *(f"noise {k}" for k in range(1000))])
X_train, X_test, y_train, y_test = train_test_split(X, data.target, random_state=0)

selector = SelectFromModel(SparseLogisticRegressionCV(rule="1se", eps=0.01))
for label, steps in ("All columns", []), ("Selected columns", [selector]):
    pipeline = make_pipeline(StandardScaler(), *steps, KNeighborsClassifier())
    print(f"{label}: accuracy {pipeline.fit(X_train, y_train).score(X_test, y_test):.2f}")

coef = selector.estimator_.coef_[0]
largest = np.argsort(np.abs(coef))[-np.count_nonzero(coef) :]
axes = plt.subplots(figsize=(7, 4), layout="constrained")[1]
axes.barh(names[largest], coef[largest], color=np.where(largest < 30, "C0", "0.6"))
axes.set(xlabel="Coefficient", title=f"The {largest.size} columns kept, of 1030")
plt.show()
