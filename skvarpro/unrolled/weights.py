"""Weight files: safetensors with a format version, the architecture, the kernel and a checksum."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from skvarpro._atomic import replacing
from skvarpro._checks import check_option
from skvarpro._typing import Array
from skvarpro.unrolled.fast import FastNetwork
from skvarpro.unrolled.network import Network
from skvarpro.unrolled.paper import PaperNetwork

FORMAT_VERSION = 1
ARCHITECTURES: dict[str, type[Network]] = {"fast": FastNetwork, "paper": PaperNetwork}
# Kernels count as the same if the sum of their absolute differences is below this.
_SAME_KERNEL = 0.01


@dataclass(frozen=True, eq=False)
class Weights:
    """A network's parameters, with the centred kernel that it was trained for, if only one."""

    architecture: str
    kernel: Array | None
    arrays: dict[str, Array] = field(repr=False)
    version: int = FORMAT_VERSION

    @classmethod
    def of(cls, network: Network, kernel: Array | None) -> "Weights":
        """Copy the parameters of a network."""
        (name,) = (name for name, kind in ARCHITECTURES.items() if isinstance(network, kind))
        return cls(name, kernel, as_arrays(network.state_dict()))

    def suits(self, kernel: Array | None) -> bool:
        """Return whether these weights serve a centred kernel, or with None all kernels."""
        if self.kernel is None or kernel is None:
            return self.kernel is None
        shape = np.maximum(kernel.shape, self.kernel.shape)
        ours, theirs = (np.pad(k, (shape - k.shape)[:, None] // 2) for k in (self.kernel, kernel))
        return bool(np.abs(ours - theirs).sum() < _SAME_KERNEL)

    def halved(self) -> "Weights":
        """Return a copy of half the size, with matrices in float16."""
        arrays = {k: a.astype(np.float16) if a.ndim > 1 else a for k, a in self.arrays.items()}
        return Weights(self.architecture, self.kernel, arrays)

    def network(self, device: torch.device) -> Network:
        """Return a new network with these parameters."""
        network = new_network(self.architecture, 0)
        network.load_state_dict({name: torch.tensor(a) for name, a in self.arrays.items()})
        return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def save(
        self, path: str | PathLike[str], training: dict[str, Array] | None = None, **notes: Any
    ) -> None:
        """Write a weight file. With the state of `training`, it is also a checkpoint."""
        arrays = {f"network/{name}": array for name, array in self.arrays.items()}
        arrays |= {f"training/{name}": array for name, array in (training or {}).items()}
        if self.kernel is not None:
            arrays["kernel"] = self.kernel
        arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
        header = {"version": self.version, "architecture": self.architecture, "notes": notes}
        text = json.dumps(header)
        with replacing(Path(path)) as draft:
            draft.write_bytes(save(arrays, {"skvarpro": text, "sha256": _checksum(text, arrays)}))


def as_arrays(tensors: dict[str, torch.Tensor]) -> dict[str, Array]:
    """Copy tensors from their device."""
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def new_network(architecture: str, seed: int) -> Network:
    """Return an untrained network, and leave torch's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return ARCHITECTURES[architecture]().float()


def _checksum(header: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.shape}{array.dtype}".encode() + array.tobytes())
    return digest.hexdigest()


def load(path: Path) -> tuple[Weights, dict[str, Array], dict[str, Any]]:
    """Return the three things that `Weights.save` wrote."""
    try:
        with safe_open(path, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            header = json.loads(metadata["skvarpro"])
            version, arrays = header["version"], {name: file.get_tensor(name) for name in names}
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a readable skvarpro weight file: {error}") from error
    if version != FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, but this skvarpro reads {FORMAT_VERSION}."
        )
    if metadata.get("sha256") != _checksum(metadata["skvarpro"], arrays):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum.")
    network, training = (
        {name.removeprefix(part): array for name, array in arrays.items() if name.startswith(part)}
        for part in ("network/", "training/")
    )
    return Weights(header["architecture"], arrays.get("kernel"), network), training, header["notes"]


@cache
def _pretrained(architecture: str) -> Weights:
    return load(Path(__file__).with_name("pretrained") / f"{architecture}.safetensors")[0]


def find_weights(architecture: str, source: Any, seed: int = 0) -> Weights:
    """Return the "pretrained" weights, those of a file, or for None random ones."""
    check_option(architecture, "architecture", ARCHITECTURES)
    if source is None:
        return Weights.of(new_network(architecture, seed), None)
    if not isinstance(source, (str, PathLike)):
        raise ValueError(f"weights must be 'pretrained', a path or None, got {source!r}.")
    weights = _pretrained(architecture) if source == "pretrained" else load(Path(source))[0]
    if weights.architecture != architecture:
        raise ValueError(
            f"{source} holds weights for architecture={weights.architecture!r}, "
            f"got architecture={architecture!r}."
        )
    return weights


@lru_cache(maxsize=4)
def frozen_network(weights: Weights, device: torch.device) -> Network:
    """Return a network for inference, which callers share."""
    return weights.network(device).eval().requires_grad_(False)
