"""The time and peak memory of restoring a large float32 colour photograph."""

import subprocess
import sys

_PROGRAM = """
import resource, time, numpy as np, skimage.data, skvarpro
from skvarpro.imaging import *
tile = simulate_blur(skimage.data.coffee().astype("f4") / 255, disc_kernel({radius}), {noise})
image = tile[:99, :99]
{statement}
image = np.pad(tile, [(0, {height} - 400), (0, 3 * {height} // 2 - 600), (0, 0)], "symmetric")
start = time.process_time()
{statement}
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
"""


def in_fresh_process(statement, height, radius=0.5, noise=0.05):
    """Return the seconds and gigabytes that a statement about `image` takes, imports included."""
    program = _PROGRAM.format(statement=statement, height=height, radius=radius, noise=noise)
    return map(float, subprocess.check_output([sys.executable, "-c", program]).split())
