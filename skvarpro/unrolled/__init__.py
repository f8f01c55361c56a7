"""The unrolled interior-point networks. No other part of the package imports torch."""

try:
    from skvarpro.unrolled.batches import SimulatedBatches
    from skvarpro.unrolled.inference import AUTO_TILE, Deblurrer, Scene, check_device, mean_ssim
    from skvarpro.unrolled.observation import NO_BOUNDS
    from skvarpro.unrolled.recipes import train_on_pairs, train_on_photos
    from skvarpro.unrolled.training import Plan, default_rate
    from skvarpro.unrolled.weights import Weights, find_weights, frozen_network
except ModuleNotFoundError as error:
    raise ImportError(
        f"The deblurring networks need {error.name}. Install it from a clone of skvarpro with: "
        'pip install ".[torch]"'
    ) from error

__all__ = [
    "AUTO_TILE",
    "NO_BOUNDS",
    "Deblurrer",
    "Plan",
    "Scene",
    "SimulatedBatches",
    "Weights",
    "check_device",
    "default_rate",
    "find_weights",
    "frozen_network",
    "mean_ssim",
    "train_on_pairs",
    "train_on_photos",
]
