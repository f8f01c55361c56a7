"""The structural similarity of Wang, Bovik, Sheikh and Simoncelli (2004)."""

import torch
from torch import Tensor

# The window reaches this far, so the map is smaller than the image by this much on each side.
RADIUS = 5
_DEVIATION = 1.5


def _local_means(images: Tensor) -> Tensor:
    offsets = torch.arange(-RADIUS, RADIUS + 1, device=images.device, dtype=images.dtype)
    window = (-0.5 * (offsets / _DEVIATION) ** 2).softmax(dim=0)
    planes = images.flatten(0, 1)[None]
    for shape in (1, -1), (-1, 1):
        weight = window.view(shape).expand(planes.shape[1], 1, -1, -1)
        planes = torch.conv2d(planes, weight, groups=planes.shape[1])
    return planes[0].unflatten(0, images.shape[:2])


def ssim_map(first: Tensor, second: Tensor) -> Tensor:
    """Return the local similarity of two batches on a scale of 1, with sample covariances."""
    sums, differences = first + second, first - second
    mean_sum, mean_difference = _local_means(sums), _local_means(differences)
    size = (2 * RADIUS + 1) ** 2
    variance_sum, variance_difference = (
        (_local_means(part**2) - mean**2) * size / (size - 1)
        for part, mean in ((sums, mean_sum), (differences, mean_difference))
    )
    luminance = 1 - 2 * mean_difference**2 / (mean_sum**2 + mean_difference**2 + 2 * 0.01**2)
    structure = 1 - 2 * variance_difference / (variance_sum + variance_difference + 2 * 0.03**2)
    return luminance * structure
