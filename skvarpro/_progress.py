"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np


@contextmanager
def progress(total: int, unit: str, verbose: Any) -> Iterator[Callable[[float], Any]]:
    """Yield a function that advances a progress bar, which is shown if `verbose` is set."""
    if not isinstance(verbose, (Integral, np.bool_)) or verbose < 0:
        raise ValueError(f"verbose must be a boolean or an integer >= 0, got {verbose!r}.")
    if not verbose:
        yield lambda count: None
        return
    from tqdm.auto import tqdm  # slow to import

    layout = "{l_bar}{bar}| {n:.4g}/{total} {unit} [{elapsed}<{remaining}]"
    with tqdm(total=total, unit=unit, bar_format=layout) as bar:
        yield lambda count: bar.update(min(count, total - bar.n))
