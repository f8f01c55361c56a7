"""Problems of the form `F(Ax) + Σ_g c_g ‖z_g‖`, where `z` is linear in `x`.

In all of them the inner problem of the variational form is a weighted Laplacian.
"""
