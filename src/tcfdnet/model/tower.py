"""The frozen vision tower (Eq. 2): a ViT that can hold CLIP's weights, SigLIP's, or a distilled student's.

Having our own lets a model folder run without `transformers`, and fixes the position embeddings at 64x64.
"""

import msgspec
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.preprocess.rendition import SIZE


class TowerShape(msgspec.Struct, frozen=True):
    width: int
    layers: int
    heads: int
    hidden: int
    patch: int
    out: int
    attention_pooled: bool  # SigLIP's way to a [CLS] token; otherwise CLIP's class token and projection
    activation: str
    eps: float


def activate(values: Tensor, name: str) -> Tensor:
    if name == "quick_gelu":
        return values * torch.sigmoid(1.702 * values)
    return F.gelu(values, approximate="tanh" if name == "gelu_pytorch_tanh" else "none")


def attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Multi-head attention on (batch, tokens, dim) tensors that are already projected."""
    split = [tokens.unflatten(2, (heads, -1)).transpose(1, 2) for tokens in (queries, keys, values)]
    return F.scaled_dot_product_attention(split[0], split[1], split[2]).transpose(1, 2).flatten(2)


class FeedForward(nn.Module):
    def __init__(self, shape: TowerShape) -> None:
        super().__init__()
        self.activation = shape.activation
        self.norm = nn.LayerNorm(shape.width, shape.eps)
        self.fc1, self.fc2 = nn.Linear(shape.width, shape.hidden), nn.Linear(shape.hidden, shape.width)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.fc2(activate(self.fc1(self.norm(tokens)), self.activation))


class Layer(nn.Module):
    def __init__(self, shape: TowerShape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width, shape.eps)
        self.qkv, self.out = nn.Linear(shape.width, 3 * shape.width), nn.Linear(shape.width, shape.width)
        self.mlp = FeedForward(shape)

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = self.qkv(self.norm(tokens)).chunk(3, dim=2)
        return self.mlp(tokens + self.out(attend(queries, keys, values, self.heads)))


class AttentionPool(nn.Module):
    def __init__(self, shape: TowerShape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = nn.Parameter(torch.zeros(1, 1, shape.width))
        self.kv, self.out = nn.Linear(shape.width, 2 * shape.width), nn.Linear(shape.width, shape.width)
        self.mlp = FeedForward(shape)

    def forward(self, tokens: Tensor) -> Tensor:
        keys, values = self.kv(tokens).chunk(2, dim=2)
        return self.mlp(self.out(attend(self.query.expand(tokens.shape[0], 1, -1), keys, values, self.heads)))


class VisionTower(nn.Module):
    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(self, shape: TowerShape) -> None:
        super().__init__()
        self.shape = shape
        self.register_buffer("pixel_mean", torch.full((3, 1, 1), 0.5))
        self.register_buffer("pixel_std", torch.full((3, 1, 1), 0.5))
        self.patches = nn.Linear(3 * shape.patch**2, shape.width)
        # Where there is a class token, it is folded into the first position.
        tokens = (SIZE // shape.patch) ** 2 + (not shape.attention_pooled)
        self.positions = nn.Parameter(0.02 * torch.randn(tokens, shape.width))
        self.layers = nn.Sequential(*(Layer(shape) for _ in range(shape.layers)))
        self.post_norm = nn.LayerNorm(shape.width, shape.eps)
        if shape.attention_pooled:
            self.pool = AttentionPool(shape)
        else:
            self.pre_norm = nn.LayerNorm(shape.width, shape.eps)
            self.projection = nn.Linear(shape.width, shape.out, bias=False)

    def forward(self, images: Tensor) -> Tensor:
        """Map (batch, 1 or 3, 64, 64) in [0, 1] to (batch, 1 + patches, out), the [CLS] token first."""
        pixels, patch = (images - self.pixel_mean) / self.pixel_std, self.shape.patch
        side = SIZE // patch
        tiles = pixels[:, :, : side * patch, : side * patch].reshape(-1, 3, side, patch, side, patch)
        tokens = self.patches(tiles.permute(0, 2, 4, 1, 3, 5).reshape(-1, side * side, 3 * patch * patch))
        if self.shape.attention_pooled:
            tokens = self.post_norm(self.layers(tokens + self.positions))
            return torch.cat([self.pool(tokens).to(tokens.dtype), tokens], dim=1)
        tokens = self.pre_norm(F.pad(tokens, (0, 0, 1, 0)) + self.positions)
        return self.projection(self.post_norm(self.layers(tokens)))
