"""Sharing the cores between parallel jobs and BLAS."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController


class _BlasLimit:
    """A limit is process-wide, so the first of concurrent users sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0
        self._blas: Any = None
        self._limiter: Any = None

    @contextmanager
    def __call__(self, n_jobs: int) -> Iterator[None]:
        """Give each of `n_jobs` threads its share of the BLAS threads."""
        if n_jobs == 1:
            yield
            return
        with self._lock:
            if not self._users:
                self._blas = self._blas or ThreadpoolController().select(user_api="blas")
                current = [library["num_threads"] for library in self._blas.info()]
                self._limiter = self._blas.limit(limits=min([cpu_count() // n_jobs or 1, *current]))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limiter.restore_original_limits()


share_blas_threads = _BlasLimit()
