"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place to write, which takes the place of `path` if the block succeeds."""
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: it must name a file in a folder that exists.")
    with TemporaryDirectory(dir=path.parent, prefix=".skvarpro-") as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)
