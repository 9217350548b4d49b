"""Colours, textures and light for figures and backdrops, a batch at a time. Pictures are (n, 3, h, w), from 0 to 1."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tcfdnet.simulate.figures import SIDE, Part

TEXTURE = 192


def uniform(n: int, low: float = 0, high: float = 1, channels: int = 1) -> Tensor:
    return torch.empty(n, channels, 1, 1).uniform_(low, high)


def normal(n: int, spread: float, channels: int = 1) -> Tensor:
    return torch.empty(n, channels, 1, 1).normal_(0, spread)


def chance(n: int, odds: float) -> Tensor:
    return torch.rand(n, 1, 1, 1) < odds


def pick(pool: Tensor, n: int) -> Tensor:
    return pool[torch.randint(len(pool), (n,))]


def clouds(n: int, cells: int, shape: tuple[int, ...], channels: int = 1) -> Tensor:
    return F.interpolate(torch.randn(n, channels, cells, cells), shape, mode="bilinear")


def colours(n: int, darkness: float = 1) -> Tensor:
    """Mostly dull, as clothes and buildings are."""
    return (uniform(n) ** darkness * (1 + normal(n, 0.8, 3) * uniform(n) ** 2)).clamp(0.01, 1)


def blurred(pictures: Tensor, spread: Tensor, reach: int = 3) -> Tensor:
    """Each by its own `spread` in pixels."""
    n, channels, height, width = pictures.shape
    taps = (-0.5 * (torch.arange(-reach, reach + 1) / spread.view(n, 1).clamp(min=0.05)) ** 2).softmax(1)
    taps = taps.repeat_interleave(channels, 0)[:, None, None]
    flat = F.pad(pictures.reshape(1, -1, height, width), (reach,) * 4, mode="replicate")
    return F.conv2d(F.conv2d(flat, taps, groups=len(taps)), taps.mT, groups=len(taps)).view(pictures.shape)


def textures(n: int, photos: Tensor) -> Tensor:
    """Walls, floors and clutter: overlapping slabs, discs and stripes, some with a photo's detail."""
    line, shape = torch.linspace(-1, 1, TEXTURE), (TEXTURE, TEXTURE)
    picture, clutter = colours(n, 0.7).expand(n, 3, *shape), uniform(n) ** 1.5
    for layer in range(20):
        angle = torch.where(chance(n, 0.6), normal(n, 0.06), uniform(n, 0, 3.2))
        x, y = line - uniform(n, -1, 1), line[:, None] - uniform(n, -1, 1)
        along, across = x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()
        a, b = along / uniform(n, -4.5, 0.8).exp(), across / uniform(n, -4, 0.8).exp()
        if layer < 2:
            inside = (across if layer else along) > 0
        else:
            inside = torch.where(chance(n, 0.75), torch.maximum(a.abs(), b.abs()), a.hypot(b)) < 1
        stripes = (torch.where(chance(n, 0.5), along, across) * uniform(n, 8, 150)).sin() > uniform(n, -0.5, 0.95)
        inside = inside & (stripes | chance(n, 0.7)) & (uniform(n) < clutter + (0.4 if layer < 2 else 0))
        picture = picture.lerp(colours(n, 0.8), inside * uniform(n, 0.1, 1.5).clamp(max=1))
    for cells in 3, 9, 28, 80, TEXTURE:
        picture = picture * (1 + 0.25 * uniform(n) ** 4 * (clouds(n, cells, shape) + 0.25 * clouds(n, cells, shape, 3)))
    if len(photos):
        photo = F.interpolate(pick(photos, n) / 255, shape, mode="bilinear")[:, torch.randperm(3)]
        picture = picture.lerp(photo, chance(n, 0.25) * uniform(n, 0.5, 2).clamp(max=1))
    return picture.clamp(0, 1)


def painted(figures: Tensor, cloths: Tensor) -> Tensor:
    """RGBA, with the colours multiplied by alpha."""
    n, parts, shape = len(figures), figures[:, :1].long(), (SIDE, SIDE)
    palette = torch.stack([colours(n, 1.7) for _ in Part], dim=1)
    skin = torch.tensor([1, 0.74, 0.6]).view(3, 1, 1) * uniform(n, 0.25, 1) * (1 + normal(n, 0.05, 3))
    palette[:, Part.SKIN] = skin
    palette[:, Part.HAIR] = torch.where(chance(n, 0.8), skin * uniform(n) ** 3, colours(n))
    for part, odds in (Part.SLEEVES, 0.8), (Part.FRONT, 0.3), (Part.TROUSERS, 0.12):
        palette[:, part] = torch.where(chance(n, odds), palette[:, Part.TOP], palette[:, part])
    picture = palette.view(n, -1, 3).mT.gather(2, parts.view(n, 1, -1).expand(-1, 3, -1)).view(n, 3, *shape)
    for garment in (parts >= Part.TOP) & (parts <= Part.SLEEVES), (parts == Part.TROUSERS) | (parts == Part.BAG):
        cloth = F.interpolate(pick(cloths, n), scale_factor=0.42, mode="area").repeat(1, 1, 2, 2)
        picture = picture.lerp(cloth, garment * chance(n, 0.3) * uniform(n))
    across, down = (figures[:, 1:] / 127 - 128 / 127).split(1, dim=1)
    light = normal(n, 0.35) * across - uniform(n, -0.1, 0.6) * down - uniform(n, -0.15, 0.5) * across.hypot(down) ** 2
    folds = sum(uniform(n) ** 2 * 0.25 * clouds(n, cells, shape) for cells in (6, 24, 60))
    detail = uniform(n, -0.35, 1.3).clamp(min=0)
    picture = (picture + 0.03) * (1 + detail * (light + folds)).clamp(min=0.1) - 0.03
    return _rumpled(torch.cat([picture.clamp(0, 1), torch.ones_like(across)], dim=1) * (parts > 0))


def _rumpled(sprites: Tensor) -> Tensor:
    """Cloth and hair have no mesh's clean outline."""
    n, shape = len(sprites), (SIDE, SIDE)
    shift = uniform(n, 0, 0.016) * clouds(n, 7, shape, 2) + uniform(n, 0, 0.011) * clouds(n, 24, shape, 2)
    grid = F.affine_grid(torch.eye(2, 3).expand(n, 2, 3), [n, 1, *shape], align_corners=False)
    return F.grid_sample(sprites, grid + shift.permute(0, 2, 3, 1), align_corners=False)


def filmed(picture: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
    """Both as one camera gives them, at two times: its colours, focus, noise and compression."""
    n = len(picture)
    drift = uniform(n) ** 3  # of the exposure, which the scene model mostly undoes
    scene = scene * (1 + drift * (normal(n, 0.09) + normal(n, 0.02, 3))) + drift * normal(n, 0.015)
    pair = torch.stack([picture, scene], dim=1)

    def each(setting: Tensor) -> Tensor:
        return setting[:, None]

    grey, colourful = pair.mean(2, keepdim=True), each(uniform(n, 0.3, 1.4) * chance(n, 0.72))
    pair = grey + (pair * each(1 + normal(n, 0.08, 3)) - grey) * colourful
    pair = pair.clamp(1e-3, 1) ** each(normal(n, 0.22).exp()) * each(1.15 - 0.8 * uniform(n) ** 2)
    pair = (pair + each(0.3 * uniform(n) ** 4)).flatten(1, 2)
    shape = pair.shape[2:]
    noise = torch.randn(n, 2, *shape).repeat_interleave(3, 1) + torch.randn_like(pair) * colourful[:, 0] / 2
    pair = blurred(pair + 0.05 * uniform(n) ** 4 * noise, 0.3 + 1.3 * uniform(n) ** 3)
    pair = pair + uniform(n, 0, 1.5) * chance(n, 0.3) * (pair - blurred(pair, uniform(n, 0.7, 2)))
    pair = _compressed(pair.view(n, 2, 3, *shape), each(0.2 * uniform(n) ** 4 + 1e-3))
    return pair[:, 0], pair[:, 1]


def _compressed(pair: Tensor, step: Tensor) -> Tensor:
    """As codecs do: colour at half the size, and brightness rounded in 8 x 8 cosine blocks."""
    n, _, _, height, width = pair.shape
    grey, index = pair.mean(2, keepdim=True), torch.arange(8.0)
    tint = F.interpolate(F.avg_pool2d((pair - grey).flatten(1, 2), 2), scale_factor=2.0, mode="bilinear")
    basis = F.normalize((index[:, None] * (index + 0.5) * torch.pi / 8).cos(), dim=1)
    down, across = (torch.block_diag(*[basis] * (side // 8)) for side in (height, width))
    waves = (down @ grey @ across.T / step).round() * step
    return (down.T @ waves @ across + tint.view(n, 2, 3, height, width)).clamp(0, 1)
