from torch import Tensor, nn


class SpatialWeighting(nn.Module):
    """One learned weight for each location (Sec. 3.2.3, Eq. 10). The caller applies it (Eq. 11).

    As printed, nothing bounds the weights. The hidden width, a quarter of `dim`, is our choice.
    """

    def __init__(self, dim: int) -> None:
        super().__init__()
        hidden = max(dim // 4, 1)
        self.hidden = nn.Sequential(nn.Conv2d(dim, hidden, 1, bias=False), nn.BatchNorm2d(hidden), nn.LeakyReLU())
        self.score = nn.Conv2d(hidden, 1, 1)

    def start_neutral(self) -> None:
        for name, parameter in self.score.named_parameters():
            nn.init.constant_(parameter, 1 if name == "bias" else 0)

    def forward(self, fused: Tensor) -> Tensor:
        """Map (batch, dim, height, width) to (batch, 1, height, width)."""
        return self.score(self.hidden(fused))
