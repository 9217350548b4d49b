"""TCFDNet (Fig. 3): encode, fuse, weight, disentangle, stabilise, pool."""

from dataclasses import dataclass

import msgspec
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcfdnet.config import ModelConfig
from tcfdnet.model.adapter import Adapter
from tcfdnet.model.disentanglement import Disentanglement, TextFeatures
from tcfdnet.model.fusion import MultiGrainedFusion
from tcfdnet.model.mirror import mirror
from tcfdnet.model.parts import MergedParts, SeparateFCs, SharedPrototypes, horizontal_pyramid_pooling
from tcfdnet.model.resnet import ResNet9
from tcfdnet.model.rhythm import Rhythm
from tcfdnet.model.stability import StabilityEnhancement
from tcfdnet.model.stances import FixedStances, LearnedStances, mean_frames, outlines_of
from tcfdnet.model.tower import TowerShape, VisionTower
from tcfdnet.model.weighting import SpatialWeighting
from tcfdnet.preprocess.rendition import SIZE
from tcfdnet.walk import Modality


class Blueprint(msgspec.Struct, frozen=True):
    """All that is needed to build a network whose weights are then loaded."""

    config: ModelConfig
    tower: TowerShape | None
    texts: dict[Modality, list[str]]
    text_width: int


@dataclass
class Features:
    """Rows follow the order of the input's sensors. A block that is switched off leaves `None`."""

    embeddings: Tensor  # (batch, parts, part_dim)
    shared: Tensor  # (batch, dim, height, width), Eq. 23
    specific: Tensor | None  # likewise, Eq. 18
    prototypes: Tensor | None  # (batch, k, dim), the chosen texts at unit length
    chosen: Tensor | None  # (batch, k), their rows in that modality's dictionary
    spatial_weights: Tensor | None  # (batch, 1, height, width), Eq. 10


class TCFDNet(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, config = blueprint, blueprint.config
        self.config, dim = config, config.dim
        if blueprint.tower:
            self.tower = VisionTower(blueprint.tower).requires_grad_(False)
            self.adapter = Adapter(blueprint.tower.out, dim)
        self.columns = slice(config.side_crop, SIZE - config.side_crop)
        if config.resnet:
            channels, learned, width = 3, config.learned_stances, SIZE - 2 * config.side_crop
            if config.stance_window:
                self.stances = LearnedStances(learned, SIZE, width) if learned else FixedStances(self.columns)
                channels += self.stances.count
            self.resnet = ResNet9(channels, config.widths, config.stem_stride, config.shared_stem)
        if config.rhythm:
            self.rhythm = Rhythm(config.stance_window, dim)
        if config.mf:
            self.mf = MultiGrainedFusion(dim, config.mf_heads, config.mf_layers, config.mf_residual)
        if config.sw:
            self.sw = SpatialWeighting(dim)
        if config.tfd:
            counts = len(blueprint.texts[Modality.CAMERA]), len(blueprint.texts[Modality.LIDAR])
            self.texts = TextFeatures(counts, blueprint.text_width, dim, config.top_k, config.text == "learned")
            self.tfd = Disentanglement(dim)
        if config.fse:
            self.fse = StabilityEnhancement(dim, config.grid, config.fse_gate == "softmax")
        if config.prototypes:
            self.prototypes = SharedPrototypes(config.prototypes, dim)
        self.fcs = SeparateFCs(config.all_parts, dim, config.part_dim)
        if config.merged_dim:
            self.merge = MergedParts(config.part_dim, config.merged_dim)
        for block in self.children():
            if config.neutral_start and isinstance(block, MultiGrainedFusion | SpatialWeighting):
                block.start_neutral()

    def forward(self, clips: dict[Modality, Tensor]) -> Features:
        """`clips` holds (batch, frames, 1 or 3, 64, 64) with values 0-255, for one sensor or both."""
        config = self.config
        images = {modality: self._images(batch) for modality, batch in clips.items()}
        outlines = self._outlines(clips) if config.stance_window else None
        first, *second = clips
        split = clips[first].shape[0]
        rows = {first: slice(split), second[0]: slice(split, None)} if second else {first: slice(None)}
        tokens = self._global_tokens(images) if config.vit else None
        maps = self._fuse(tokens, self._local_maps(images, outlines) if config.resnet else None)
        weights = self.sw(maps) if config.sw else None
        shared = maps if weights is None else weights * maps  # Eq. 11
        specific = prototypes = chosen = None
        if config.tfd:
            # Without the ViT there is no [CLS] token, so the pooled map asks in its place.
            texts, chosen = self._choose_texts(maps.mean(dim=(2, 3)) if tokens is None else tokens[:, 0], rows)
            specific, prototypes = self.tfd(shared, texts)
            shared = shared - specific  # Eq. 19
        if config.fse:
            shared = self.fse(shared)
        return Features(self._embed(shared, outlines, rows), shared, specific, prototypes, chosen, weights)

    def embed(self, clips: Tensor, modality: Modality) -> Tensor:
        """One sensor's clips to (batch, parts, dim), each averaged with its mirror image if the model learned so."""
        if not self.config.mirror:
            return self({modality: clips}).embeddings
        return self({modality: torch.cat([clips, mirror(clips)])}).embeddings.unflatten(0, (2, -1)).mean(dim=0)

    def _images(self, clips: Tensor) -> Tensor:
        """Every clip's images in one batch, scaled to [0, 1]."""
        if window := self.config.stance_window:
            return mean_frames(clips.reshape(-1, window, *clips.shape[2:]))
        return (clips.flatten(0, 1) / 255).expand(-1, 3, -1, -1)

    def _outlines(self, clips: dict[Modality, Tensor]) -> Tensor:
        """Both sensors' stance windows in one batch. Fixed stances measure the legs' spread before the crop."""
        columns = self.columns if self.config.learned_stances else slice(None)
        outlines = torch.cat([outlines_of(batch)[..., columns] for batch in clips.values()])
        return outlines.reshape(-1, self.config.stance_window, *outlines.shape[2:]) / 255

    def _maximum_over_time(self, features: Tensor) -> Tensor:
        length = self.config.images_per_clip
        return features.unflatten(0, (-1, length)).amax(dim=1) if length > 1 else features

    def _global_tokens(self, images: dict[Modality, Tensor]) -> Tensor:
        tokens = self.tower(torch.cat(list(images.values())))  # Eq. 2
        return self._maximum_over_time(self.adapter(tokens))  # Eqs. 3-4

    def _local_maps(self, images: dict[Modality, Tensor], outlines: Tensor | None) -> Tensor:
        inputs = {modality: batch[..., self.columns] for modality, batch in images.items()}
        if outlines is not None:
            stances = self.stances(outlines).split([batch.shape[0] for batch in inputs.values()])
            inputs = {m: torch.cat([inputs[m], own], dim=1) for m, own in zip(inputs, stances, strict=True)}
        maps = self.resnet({m: batch.contiguous(memory_format=torch.channels_last) for m, batch in inputs.items()})
        return self._maximum_over_time(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    def _fuse(self, tokens: Tensor | None, maps: Tensor | None) -> Tensor:
        if tokens is None:
            assert maps is not None
            return maps
        if self.config.mf:
            return self.mf(tokens, maps)
        # Without MF, the patch tokens are laid over the map that the ResNet has, or would have.
        side = round((tokens.shape[1] - 1) ** 0.5)
        patches = F.interpolate(tokens[:, 1:].mT.unflatten(2, (side, side)), size=self.config.grid)
        return patches if maps is None else maps + patches

    def _choose_texts(self, queries: Tensor, rows: dict[Modality, slice]) -> tuple[Tensor, Tensor]:
        texts, chosen = zip(*(self.texts(queries[own], modality) for modality, own in rows.items()), strict=True)
        return torch.cat(texts), torch.cat(chosen)

    def _embed(self, shared: Tensor, outlines: Tensor | None, rows: dict[Modality, slice]) -> Tensor:
        parts = horizontal_pyramid_pooling(shared, self.config.parts)
        if self.config.prototypes:
            parts = torch.cat([parts, self.prototypes(shared)], dim=1)
        if self.config.rhythm:
            parts = torch.cat([parts, self._maximum_over_time(self.rhythm(outlines))[:, None]], dim=1)
        parts = self.fcs(parts)
        return self.merge(parts, rows) if self.config.merged_dim else parts.float()
