"""Training crops: figures staged on backdrops with shadows and reflections, and tiles of real footage.

Places are measured from the crop's middle, in crop heights. A box is its left, top, right and bottom.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from tcfdnet.extract.crops import FILL, HEIGHT, WIDTH
from tcfdnet.training.segmenter.paint import blurred, chance, clouds, filmed, normal, painted, pick, textures, uniform

SHAPE, ASPECT = (HEIGHT, WIDTH), WIDTH / HEIGHT
FRAMED = 0.75  # the share of crops that are cut to fit someone, as when following them. The rest are for searching
PART = 0.55  # of the right size, under which a crop holds only part of someone, who does not count as present
REAL = 1 / 8


class Examples(NamedTuple):
    pair: Tensor  # (n, 6, rows, columns), from 0 to 255
    mask: Tensor  # (n, 1, rows, columns): what is seen of the person who fills the crop
    people: Tensor  # (n, 1, rows, columns): and of anyone
    boxes: Tensor  # (n, 4, rows / 4, columns / 4): the box of whoever is in each cell
    framed: Tensor  # (n, 1, 1, 1), like the rest
    close: Tensor
    present: Tensor
    visible: Tensor  # the share of that person that nothing hides; -1 if unknown
    uncut: Tensor  # whether they are inside the picture, but for a toe


class Placed(NamedTuple):
    sprite: Tensor
    x: Tensor
    y: Tensor
    size: Tensor
    is_person: Tensor

    def drawn(self, x: Tensor, y: Tensor, channels: slice = slice(None)) -> Tensor:
        """At the places `x` and `y` of each pixel."""
        return _sampled(self.sprite[:, channels], 2 * (x - self.x) / self.size, 2 * (y - self.y) / self.size)

    def box(self) -> Tensor:
        return _box_of(self.sprite[:, 3:] > 0.5) * self.size + torch.cat([self.x, self.y] * 2, dim=1)


def places(stride: int = 1) -> tuple[Tensor, Tensor]:
    x, y = ((torch.arange(stride / 2, side, stride) - side / 2) / HEIGHT for side in (WIDTH, HEIGHT))
    return x.view(1, 1, 1, -1), y.view(1, 1, -1, 1)


def _sampled(pictures: Tensor, x: Tensor, y: Tensor, padding: str = "zeros", mode: str = "bilinear") -> Tensor:
    grid = torch.stack(torch.broadcast_tensors(x, y), dim=-1)[:, 0]
    return F.grid_sample(pictures, grid, mode, padding, align_corners=False)


def _box_of(masks: Tensor) -> Tensor:
    """In the square masks' own sides, from their middle."""
    line = (torch.arange(masks.shape[-1]) + 0.5) / masks.shape[-1] - 0.5
    filled = torch.cat([masks.any(dim=2), masks.any(dim=3)], dim=1)
    return torch.cat([line.where(filled, 0.5).amin(2), line.where(filled, -0.5).amax(2)], dim=1)[..., None, None]


def _framing(box: Tensor, framed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The middle and the height of a crop that is aimed at `box`, and whether it is too close to hold it."""
    n, (width, height) = len(box), (box[:, 2:] - box[:, :2]).clamp(min=0.05).split(1, dim=1)
    size = torch.maximum(height, width / ASPECT) / FILL
    zoom = torch.where(framed, normal(n, 0.085), uniform(n, -1.4, 1.2)).exp()
    shift = torch.where(framed, normal(n, 0.04, 2), uniform(n, -0.35, 0.35, 2) * zoom.clamp(min=1))
    shift = shift * torch.where(zoom < PART, torch.tensor([0.4, 1]).view(2, 1, 1), 1)
    return (box[:, :2] + box[:, 2:]) / 2 + size * shift, size * zoom, zoom < PART


def _over(picture: Tensor, layer: Tensor) -> Tensor:
    return picture * (1 - layer[:, 3:]) + layer[:, :3]


class Stage:
    def __init__(self, people: Tensor, things: Tensor, footage: Tensor) -> None:
        self._figures, self._footage = (people, things), footage
        left, top, right, bottom = _box_of(footage[:, 6:] == 1).flatten(1).T
        whole = (bottom - top > 1.9 * (right - left)) & (bottom > 0.2)
        # Someone who touches another, or the picture's edge, would be cut out with a piece missing.
        near = F.max_pool2d((footage[:, 6:] == 1).float(), 13, 1, 6) > 0
        spoilt = (footage[:, 6:] > 1) | (footage[:, :6].amax(1, keepdim=True) < 5)
        self._cutouts = footage[whole & ((near & spoilt).sum(dim=(1, 2, 3)) < 60)]

    def repaint(self, n: int) -> None:
        """Draw `n` fresh backdrops, people and things for the next batches to choose from."""
        self._backdrops = textures(n, self._footage[:, 3:6, 40:-40, 40:-40])
        self._people, self._things = (painted(pick(each, n), self._backdrops) for each in self._figures)
        self._things *= 1 - chance(n, 0.25) * uniform(n, 0, 0.7)  # of glass, or blurred by speed
        if len(self._cutouts):
            tiles = pick(self._cutouts, n // 8 + 1)[..., 32:-32, 32:-32]
            count, alpha = len(tiles), (tiles[:, 6:] == 1).float()
            colour = (tiles[:, torch.randperm(3)] / 255) ** normal(count, 0.4).exp() * (1 + normal(count, 0.2, 3))
            self._people[:count] = torch.cat([colour.clamp(0, 1) * alpha, alpha], dim=1)

    def batch(self, n: int) -> Examples:
        real = round(REAL * n) if len(self._footage) else 0
        parts = [self._staged(n - real), *([self._real(real)] if real else [])]
        picture, scene, inside, *truths = (torch.cat(each) for each in zip(*parts, strict=True))
        return Examples(255 * inside * torch.cat(filmed(picture, scene), dim=1), *truths)

    def _sprites(self, is_person: Tensor) -> Tensor:
        sprites = torch.where(is_person, pick(self._people, len(is_person)), pick(self._things, len(is_person)))
        return torch.where(chance(len(sprites), 0.5), sprites, sprites.flip(3))

    def _backdrop(self, n: int, x: Tensor, y: Tensor) -> Tensor:
        zoom, pool = uniform(n, 0.3, 2.4), pick(self._backdrops, n)
        pool = pool.lerp(pool.mean(dim=(2, 3), keepdim=True), chance(n, 0.3) * uniform(n))  # plain walls are common
        return _sampled(pool, zoom * x + normal(n, 0.3), zoom * y + normal(n, 0.3), "reflection")

    def _beside(self, main: Placed, odds: float, person_odds: float, nearest: float = 0.1) -> Placed:
        n = len(main.x)
        is_person, absent = chance(n, person_odds), ~chance(n, odds)
        aside = uniform(n, nearest, 0.7) * uniform(n, -1, 1).sign() + 99 * absent
        size = main.size * (normal(n, 1) * torch.where(is_person, 0.17, 0.4)).exp()
        below = normal(n, 0.13) + ~is_person * uniform(n, -0.1, 0.5)
        return Placed(self._sprites(is_person), main.x + aside * main.size, main.y + below * main.size, size, is_person)

    def _staged(self, n: int) -> tuple[Tensor, ...]:
        framed, is_person, zero = chance(n, FRAMED), chance(n, 0.77), torch.zeros(n, 1, 1, 1)
        main = Placed(self._sprites(is_person), zero, zero, zero + 1, is_person)
        # The picture's edges, which may cut through the main figure.
        outward = torch.tensor([-1, -1, 1, 1]).view(1, 4, 1, 1)
        depth = uniform(n, -0.15, 0.22, 4) * torch.tensor([1, 1.5, 1, 2.6]).view(1, 4, 1, 1)
        depth = depth * torch.where(chance(n, 0.35), 0.3, 1)
        edges = main.box() - outward * torch.where(uniform(n, channels=4) < 0.09, depth, -99)
        edges = torch.cat([edges[:, :2].clamp(max=0.02), edges[:, 2:].maximum(edges[:, :2] + 0.12)], dim=1)

        # And a counter or a wall, over which only the upper body shows.
        counter = torch.where(chance(n, 0.14), uniform(n, -0.15, 0.27), 99)

        def clipped(box: Tensor, lowest: Tensor = counter) -> Tensor:
            far = torch.cat([edges[:, 2:3], edges[:, 3:].minimum(lowest)], dim=1)
            return box.maximum(edges[:, :2].repeat(1, 2, 1, 1)).minimum(far.repeat(1, 2, 1, 1))

        middle, height, close = _framing(clipped(main.box()), framed)
        across, down = places()
        x, y = middle[:, :1] + height * across, middle[:, 1:] + height * down
        inside = (x > edges[:, :1]) & (y > edges[:, 1:2]) & (x < edges[:, 2:3]) & (y < edges[:, 3:])
        # People lean toward a wide lens's edges.
        x = x * normal(n, 0.07).exp() + y * normal(n, 0.06) * (1 + 2 * chance(n, 0.2))
        scene = _over(self._backdrop(n, across, down), self._beside(main, 0.3, 0, nearest=0).drawn(x, y))
        cast = [self._beside(main, 0.15, 0.85), self._beside(main, 0.22, 0.85), main, self._beside(main, 0.2, 0.8)]
        picture = lit = _lit(scene, cast[1:], x, y)
        mask, people = torch.zeros(2, n, 1, *SHAPE)
        boxes, whole = torch.zeros(n, 4, HEIGHT // 4, WIDTH // 4), mask
        # Something that stands in front, and is part of the scene.
        fixture = self._beside(main, 0.12, 0, nearest=0)
        for placed in [*cast, fixture]:
            layer = placed.drawn(x, y)
            alpha = layer[:, 3:]
            if placed is fixture:
                scene, lit = _over(scene, layer), _over(lit, layer)
            else:
                layer[:, :3] = _camouflaged(layer, scene, (y - placed.y) / placed.size)
            picture, own = _over(picture, layer), alpha * placed.is_person * inside
            people, mask = people * (1 - alpha) + own, own if placed is main else mask * (1 - alpha)
            whole = own if placed is main else whole
            box = (clipped(placed.box()) - middle.repeat(1, 2, 1, 1)) / height
            boxes = torch.where(F.avg_pool2d(own, 4) > 0.4, box, boxes)
        visible = (mask.sum(dim=(2, 3), keepdim=True) + 1) / (whole.sum(dim=(2, 3), keepdim=True) + 1)
        below, front = y > counter + x * normal(n, 0.1), self._backdrop(n, across, down)
        picture, scene, lit = (front.where(below, each) for each in (picture, scene, lit))
        mask, people, visible = mask * ~below, people * ~below, visible.minimum(0.8 * (counter + 0.5))
        # Without the main figure, a crop holds a ghost, a shadow or nothing.
        gone, ghost = chance(n, 0.11), chance(n, 0.4)
        picture, scene = torch.where(gone, scene.where(ghost, lit), picture), torch.where(gone & ghost, picture, scene)
        scene = torch.where(gone, scene, self._misremembered(scene, picture, main, x, y))
        present = is_person & ~gone & (visible > 0.2)
        uncut = (main.box() - clipped(main.box(), zero + 99)).abs().amax(1, keepdim=True) < 0.03
        return (
            picture,
            _nudged(scene),
            inside,
            mask * present,
            people * ~gone,
            boxes,
            framed,
            close,
            present,
            visible,
            uncut,
        )

    def _misremembered(self, scene: Tensor, picture: Tensor, main: Placed, x: Tensor, y: Tensor) -> Tensor:
        """A scene that was learnt with someone in it, perhaps this very person, or in another light."""
        n = len(scene)
        scene = _over(scene, self._beside(main, 0.08, 0.9, nearest=0).drawn(x, y) * uniform(n, 0.3, 2).clamp(max=1))
        earlier = main._replace(x=normal(n, 0.08), y=normal(n, 0.05), size=normal(n, 0.12).exp())
        kept = (clouds(n, 5, SHAPE) * 3 + uniform(n, 0, 6)).clamp(0, 1) * chance(n, 0.1)
        scene = _over(scene, blurred(earlier.drawn(x, y), uniform(n, 0, 1.5)) * kept)
        scene = scene * (1 + chance(n, 0.12) * uniform(n, 0, 0.25) * clouds(n, 4, SHAPE))
        scene = torch.where(chance(n, 0.015), picture, scene)
        return torch.where(chance(n, 0.01), scene.roll(1, 0), scene)

    def _real(self, n: int) -> tuple[Tensor, ...]:
        tiles, framed = pick(self._footage, n).float(), chance(n, FRAMED)
        tiles = torch.where(chance(n, 0.5), tiles, tiles.flip(3))
        # Real furniture, with nobody there.
        empty = torch.cat([tiles[:, 3:6], tiles[:, 3:6], 0 * tiles[:, 6:]], dim=1)
        tiles = torch.where(chance(n, 0.15), empty, tiles)
        present = (tiles[:, 6:] == 1).any(dim=(2, 3), keepdim=True)
        thing = torch.tensor([-0.15, -0.29, 0.15, 0.29]).view(1, 4, 1, 1)
        middle, height, close = _framing(torch.where(present, _box_of(tiles[:, 6:] == 1), thing), framed)
        x, y = (2 * (middle[:, axis : axis + 1] + height * place) for axis, place in enumerate(places()))
        pair = _sampled(tiles[:, :6] / 255, x, y)
        mask, people = _sampled(torch.cat([tiles[:, 6:] == 1, tiles[:, 6:] > 0], dim=1).float(), x, y).split(1, dim=1)
        numbers, boxes = _sampled(tiles[:, 6:], x, y, mode="nearest"), torch.zeros(n, 4, HEIGHT // 4, WIDTH // 4)
        for number in range(1, 9):
            box = (_box_of(tiles[:, 6:] == number) - middle.repeat(1, 2, 1, 1)) / height
            boxes = torch.where(F.avg_pool2d((numbers == number).float(), 4) > 0.4, box, boxes)
        inside, unknown = pair.amax(1, keepdim=True) > 0.008, torch.full((n, 1, 1, 1), -1.0)
        return pair[:, :3], _nudged(pair[:, 3:]), inside, mask, people, boxes, framed, close, present, unknown, present


def _camouflaged(layer: Tensor, scene: Tensor, down: Tensor) -> Tensor:
    """Now and then the head, the legs or the whole figure is nearly the colour of what is behind it."""
    n, alpha = len(layer), layer[:, 3:]
    part = torch.where(chance(n, 0.55), down < uniform(n, -0.37, -0.32), (down > 0) | chance(n, 0.6)) * alpha
    behind = (scene * part).sum(dim=(2, 3), keepdim=True) / (part.sum(dim=(2, 3), keepdim=True) + 1e-3)
    faint = (behind + normal(n, 0.05, 3) + normal(n, 0.04)).clamp(0, 1)
    return layer[:, :3].lerp(faint * alpha, (part > 0) * chance(n, 0.3) * uniform(n, 0.5, 1.3).clamp(max=1))


def _lit(scene: Tensor, cast: list[Placed], x: Tensor, y: Tensor) -> Tensor:
    """With the figures' shadows on the ground and on a wall, and their reflections in a polished floor."""
    n = len(scene)
    slant, length = normal(n, 0.9), (0.04 + 0.7 * uniform(n) ** 2) * uniform(n, -1, 1).sign()
    aside, lower, larger = normal(n, 0.22), uniform(n, -0.1, 0.2), uniform(n, 0.8, 1.3)
    polish, ground, wall = chance(n, 0.2) * uniform(n, 0.05, 0.5), 0 * scene[:, :1], 0 * scene[:, :1]
    for placed in cast:
        feet = placed.box()[:, 3:] - 0.02 * placed.size
        up = (y - feet) / length
        ground = ground.maximum(placed.drawn(x - slant * up, feet - up, slice(3, 4)))
        wall = wall.maximum(placed.drawn((x - aside) / larger, (y - lower) / larger, slice(3, 4)))
        pool = (-(((x - placed.x) / 0.2) ** 2) - ((y - feet) / 0.06) ** 2).exp()
        ground = ground.maximum(pool * uniform(n, -1, 1))
        fading = (1 - (y - feet) * uniform(n, 0, 3)).clamp(0, 1)
        scene = _over(scene, blurred(placed.drawn(x, 2 * feet - y), uniform(n, 0.5, 3)) * polish * fading)
    for shadow, odds, softest in (ground, 0.85, 3), (wall, 0.42, 7):
        darkness = chance(n, odds) * uniform(n, 0.12, 0.65) * (1 + normal(n, 0.06, 3))
        scene = scene * (1 - darkness * blurred(shadow, 0.3 + softest * uniform(n) ** 1.7, reach=9))
    return scene


def _nudged(scene: Tensor) -> Tensor:
    n, (x, y) = len(scene), places()
    shift = normal(n, 1, 2) * torch.where(chance(n, 0.06), 0.03, 0.004 * chance(n, 0.3))
    return _sampled(scene, 2 * (x + shift[:, :1]) / ASPECT, 2 * (y + shift[:, 1:]), "border")
