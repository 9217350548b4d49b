from torch import nn


class Adapter(nn.Sequential):
    """Layer normalisation and a two-layer MLP over a frozen tower's features (Eqs. 3 and 13).

    The paper gives no hidden width or activation; `dim` and GELU are our choice.
    """

    def __init__(self, tower_dim: int, dim: int) -> None:
        super().__init__(nn.LayerNorm(tower_dim), nn.Linear(tower_dim, dim), nn.GELU(), nn.Linear(dim, dim))
