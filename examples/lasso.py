"""Which measurements predict the progression of diabetes? A cross-validated Lasso decides."""

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from skvarpro import VarProLassoCV

data = load_diabetes(scaled=False)
X_train, X_test, y_train, y_test = train_test_split(data.data, data.target, random_state=0)
model = VarProLassoCV(standardize=True, rule="1se").fit(X_train, y_train)

print(f"alpha = {model.alpha_:.3g}, duality gap = {model.dual_gap_:.1e}")
print(f"R^2 on held-out patients = {model.score(X_test, y_test):.2f}")
for name, coef in zip(data.feature_names, model.coef_, strict=True):
    if coef:
        print(f"{name:>4} {coef:8.2f}")
