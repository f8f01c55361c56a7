"""Smoothed total variation over the last two axes, for arrays and tensors alike."""

from skvarpro._typing import ArrayOrTensor


class SmoothedTV:
    """`Σ √(‖∇x‖² / delta² + 1)` over pixels and channels, with no differences across the border."""

    def __init__(self, x: ArrayOrTensor, delta: float) -> None:
        self.delta = delta
        self.across, self.down = x[..., 1:] - x[..., :-1], x[..., 1:, :] - x[..., :-1, :]
        squares = x * 0 + delta**2
        squares[..., :-1] += self.across * self.across
        squares[..., :-1, :] += self.down * self.down
        self.norms = squares**0.5

    def value(self) -> ArrayOrTensor:
        """Return the sum over all axes."""
        return self.norms.sum() / self.delta

    def gradient(self) -> ArrayOrTensor:
        """Return the gradient in `x`."""
        weights = (1 / self.delta) / self.norms
        across, down = self.across * weights[..., :-1], self.down * weights[..., :-1, :]
        gradient = weights * 0
        gradient[..., 1:] += across
        gradient[..., :-1] -= across
        gradient[..., 1:, :] += down
        gradient[..., :-1, :] -= down
        return gradient
