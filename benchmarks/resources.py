"""Start-up time, and the memory of a large sparse fit. Run `python -m benchmarks.resources`."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

FIRST_FIT = """
from time import perf_counter
from benchmarks.datasets import BUILT_IN  # imports scikit-learn
data = BUILT_IN[{name!r}]()
start = perf_counter()
from skvarpro import VarProLasso
VarProLasso({alpha}).fit(data["X"], data["y"])
print(f"{{perf_counter() - start:.2f}} s")
"""

LARGE_FIT = """
from resource import RUSAGE_SELF, getrusage
from time import perf_counter
from benchmarks.datasets import scattered
from skvarpro import VarProLasso, alpha_max
X, y = scattered(100_000, 1_000_000, 1e-4, 1000).values()
model = VarProLasso(alpha_max(VarProLasso(), X, y) / {divisor}).fit(X, y)
start = perf_counter()
model.fit(X, y)
print(f"{{perf_counter() - start:.2f}} s, {{(model.coef_ != 0).sum()}} non-zeros,",
      f"process peak {{getrusage(RUSAGE_SELF).ru_maxrss / 2**20:.2f}} GiB")
"""


def run(label, code, **environment):
    print(f"{label}: ", end="", flush=True)
    subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True)


if __name__ == "__main__":
    for name, alpha in [("diabetes", 0.1), ("sparse", 1e-4)]:
        with TemporaryDirectory() as cache:
            for when in ("first ever", "later"):
                code = FIRST_FIT.format(name=name, alpha=alpha)
                run(f"Import and fit on {name}, {when}", code, NUMBA_CACHE_DIR=cache)
    for divisor in (10, 500):
        run(f"100,000 x 1,000,000 at alpha_max/{divisor}", LARGE_FIT.format(divisor=divisor))
