"""An additive model: each measurement has a spline basis, which is kept or dropped whole."""

from sklearn.datasets import load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from skvarpro import VarProGroupLassoCV

data = load_diabetes()
splines = SplineTransformer(n_knots=4, degree=2)  # five columns for each measurement
model = VarProGroupLassoCV(groups=5, rule="1se")
make_pipeline(splines, model).fit(data.data, data.target)
print("Kept:", ", ".join(data.feature_names[group] for group in model.active_groups_))
