"""Multi-grained Fusion (Sec. 3.2.2)."""

from torch import Tensor, nn

from tcfdnet.model.tower import attend


class CrossAttention(nn.Module):
    """MCA (Eqs. 5-6)."""

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(dim, dim, bias=False) for _ in range(4))

    def forward(self, tokens: Tensor, context: Tensor) -> Tensor:
        return self.out(attend(self.query(tokens), self.key(context), self.value(context), self.heads))


class MultiGrainedFusion(nn.Module):
    """Let the tower's tokens and the ResNet's locations attend to each other (Eqs. 7-9).

    As printed, every location becomes a blend of the 17 tokens and local detail is lost. With `residual`,
    each update is added to its input, and the ResNet's map is added to the result.
    """

    def __init__(self, dim: int, heads: int, layers: int, residual: bool) -> None:
        super().__init__()
        self.residual = residual
        self.update_local = nn.ModuleList(CrossAttention(dim, heads) for _ in range(layers))
        # The last layer's Eq. 7 would feed nothing.
        self.update_global = nn.ModuleList(CrossAttention(dim, heads) for _ in range(layers - 1))
        self.norm, self.projection = nn.LayerNorm(dim), nn.Linear(dim, dim)

    def start_neutral(self) -> None:
        """Pass the ResNet's map through unchanged until training finds a use for the tower."""
        for name, parameter in self.named_parameters():
            if self.residual and (name.endswith("out.weight") or name.startswith("projection")):
                nn.init.zeros_(parameter)

    def forward(self, tokens: Tensor, maps: Tensor) -> Tensor:
        """Map `tokens` (batch, 1 + o, dim) and `maps` (batch, dim, height, width) to the shape of `maps`."""
        locations = maps.flatten(2).mT
        levels = []
        for layer, update_local in enumerate(self.update_local):
            levels.append(self._updated(locations, update_local(locations, tokens)))  # Eq. 8
            if layer < len(self.update_global):
                tokens = self._updated(tokens, self.update_global[layer](tokens, locations))  # Eq. 7
            locations = levels[-1]
        fused = self.projection(self.norm(sum(levels[1:], levels[0])))  # Eq. 9
        return self._updated(maps, fused.mT.unflatten(2, maps.shape[2:]))

    def _updated(self, old: Tensor, new: Tensor) -> Tensor:
        return old + new if self.residual else new
