"""The penalty `Σ c_g |x_g|^q`, convex or not."""
