from torch import Tensor, nn


class StabilityEnhancement(nn.Module):
    """Reweight the shared features' channels (Sec. 3.5, Eqs. 20-23).

    Eq. 22 shows a sigmoid where its prose says softmax; `softmax` selects the prose. The stride of 2
    and the bottleneck of `dim / 16` are our choice.
    """

    def __init__(self, dim: int, grid: tuple[int, int], softmax: bool) -> None:
        super().__init__()
        locations, bottleneck = -(-grid[0] // 2) * -(-grid[1] // 2), max(dim // 16, 4)
        self.spatial = nn.Conv2d(dim, dim, 3, stride=2, padding=1)
        self.bottleneck = nn.Sequential(
            nn.Linear(locations * dim, bottleneck, bias=False), nn.LeakyReLU(), nn.Linear(bottleneck, dim, bias=False)
        )
        self.across_channels = nn.Conv1d(1, 1, 3, padding=1, bias=False)
        self.gate = nn.Softmax(dim=1) if softmax else nn.Sigmoid()

    def forward(self, shared: Tensor) -> Tensor:
        """Map (batch, dim, height, width) to the same shape."""
        summary = self.bottleneck(self.spatial(shared).flatten(1))  # Eqs. 20-21
        weights = self.gate(self.across_channels(summary[:, None])[:, 0])  # Eq. 22
        return weights[:, :, None, None] * shared  # Eq. 23
