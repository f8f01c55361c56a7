"""adelie has one function for every problem, and takes Fortran or CSC input."""

import numpy as np
from scipy import sparse

from benchmarks.contenders import unlimited


def adelie_path(case, family="gaussian", **options):
    import adelie

    X, y, sizes = case.X, case.y, case.sizes
    X = adelie.matrix.sparse(X.tocsc()) if sparse.issparse(X) else np.asfortranarray(X)
    n_targets = y.size // len(y)
    state = adelie.grpnet(
        X,
        getattr(adelie.glm, family)(y)
        if y.ndim == 1
        else adelie.glm.multigaussian(np.ascontiguousarray(y)),
        groups=None if sizes is None else np.cumsum(sizes) - sizes,
        penalty=np.ones(X.shape[1] if sizes is None else len(sizes)),
        lmda_path=case.alphas / n_targets,  # its loss is a mean over the targets too
        intercept=case.intercept,
        early_exit=False,
        progress_bar=False,
        **unlimited(options, max_iters=10**9),
    )
    coefs = state.betas.toarray()
    return coefs if y.ndim == 1 else coefs.reshape(len(coefs), -1, n_targets).transpose(0, 2, 1)
