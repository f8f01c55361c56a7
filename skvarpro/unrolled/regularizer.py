"""The learned gradient of the regulariser: a small U-Net at half resolution."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTHS = (32, 64, 96)
# The U-Net halves each side this many times over.
STRIDE = 2 ** len(WIDTHS)


class _Block(nn.Module):
    """A residual block, whose channels are scaled and shifted to suit the blur and the noise."""

    def __init__(self, width: int, n_conditions: int) -> None:
        super().__init__()
        self.expand = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.reduce = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.modulate = nn.Linear(n_conditions, 2 * width)
        nn.init.zeros_(self.modulate.weight)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.modulate(condition)[..., None, None].chunk(2, dim=1)
        return x + self.reduce(torch.addcmul(shift / 4, self.expand(x), 1 + scale).relu_())


class Regularizer(nn.Module):
    """Maps image planes to a correction, and hands its features on to the next layer."""

    def __init__(self, n_planes: int, n_conditions: int) -> None:
        super().__init__()
        self.head = nn.Conv2d(4 * n_planes, WIDTHS[0], 3, padding=1)
        self.down = nn.ModuleList(nn.Conv2d(a, b, 2, stride=2) for a, b in pairwise(WIDTHS))
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(b, a, 2, stride=2, bias=False) for a, b in pairwise(WIDTHS)
        )
        self.blocks = nn.ModuleList(_Block(width, n_conditions) for width in WIDTHS)
        self.tail = nn.Conv2d(WIDTHS[0], 12, 3, padding=1, bias=False)
        nn.init.zeros_(self.tail.weight)

    def forward(
        self, planes: Tensor, condition: Tensor, earlier: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        height, width = planes.shape[2:]
        if height % STRIDE or width % STRIDE:
            planes = F.pad(planes, (0, -width % STRIDE, 0, -height % STRIDE), mode="replicate")
        x = F.pixel_unshuffle(planes, 2).contiguous(memory_format=torch.channels_last)
        features = []
        for level, convolution in enumerate([self.head, *self.down]):
            x = convolution(x)
            if level:
                x = x.relu_()
            if earlier:
                x = torch.add(x, earlier[level], alpha=0.7)
            features.append(x)
        for level in reversed(range(len(WIDTHS))):
            x = features[level] + self.up[level](x) if level < len(self.up) else x
            x = features[level] = self.blocks[level](x, condition)
        return F.pixel_shuffle(self.tail(x).contiguous(), 2)[..., :height, :width], features
