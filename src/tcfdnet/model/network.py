"""TCFDNet (Fig. 3): encode, fuse, weight, disentangle, stabilise, pool."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tcfdnet.model.adapter import Adapter
from tcfdnet.model.base import Blueprint, Features, Network, OwnNetwork
from tcfdnet.model.disentanglement import Disentanglement, TextFeatures
from tcfdnet.model.fusion import MultiGrainedFusion
from tcfdnet.model.inputs import encode_inputs
from tcfdnet.model.measures import MeasureEncoder
from tcfdnet.model.own import own_part
from tcfdnet.model.parts import MergedParts, SeparateFCs, SharedPrototypes, horizontal_pyramid_pooling
from tcfdnet.model.resnet import ResNet9
from tcfdnet.model.rhythm import Rhythm
from tcfdnet.model.stability import StabilityEnhancement
from tcfdnet.model.stances import FixedStances, LearnedStances
from tcfdnet.model.tower import VisionTower
from tcfdnet.model.weighting import SpatialWeighting
from tcfdnet.preprocess.rendition import SIZE, Rendition
from tcfdnet.walk import Modality


def network_for(blueprint: Blueprint) -> Network:
    return OwnNetwork(blueprint) if blueprint.config.network else TCFDNet(blueprint)


class TCFDNet(Network):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        config, dim = self.config, self.config.dim
        if config.encoder:
            self.encoder = own_part(config.encoder, config, **config.options)
        if blueprint.tower:
            self.tower = VisionTower(blueprint.tower).requires_grad_(False)
            self.adapter = Adapter(blueprint.tower.out, dim)
        if config.resnet:
            channels = dict.fromkeys(Modality, 3)
            if config.encoder:
                channels = dict.fromkeys(Modality, config.encoder_channels)
            elif config.portraits:
                channels = {
                    Modality.CAMERA: Rendition.OUTLINES.channels - 1,
                    Modality.LIDAR: Rendition.GATHERED.channels - 1,
                }
            elif config.stance_window:
                learned, crop = config.learned_stances, config.side_crop
                self.stances = (
                    LearnedStances(learned, SIZE, SIZE - 2 * crop)
                    if learned
                    else FixedStances(slice(crop, SIZE - crop))
                )
                channels = dict.fromkeys(Modality, 3 + self.stances.count)
            self.resnet = ResNet9(channels, config)
        if config.rhythm:
            self.rhythm = Rhythm(config.stance_window, dim)
        if config.portraits:
            self.measures = MeasureEncoder(dim)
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
        """`clips` holds (batch, frames, channels, 64, 64) with values 0-255, for one sensor or both."""
        config, rows = self.config, _rows_of(clips)
        inputs = encode_inputs(clips, config, getattr(self, "stances", None), getattr(self, "encoder", None))
        tokens = self._global_tokens(inputs.whole) if config.vit else None  # Eqs. 2-4
        maps = self._local_maps(inputs.cropped) if config.resnet else None
        fused = self._fuse(tokens, maps)  # Eqs. 5-9
        weights = self.sw(fused) if config.sw else None  # Eq. 10
        weighted = fused if weights is None else weights * fused  # Eq. 11
        specific, prototypes, chosen = self._sensor_specific(weighted, fused, tokens, rows)  # Eqs. 13-18
        shared = weighted if specific is None else weighted - specific  # Eq. 19
        stable = self.fse(shared) if config.fse else shared  # Eqs. 20-23
        parts = self.fcs(self._pool(stable, inputs.motion))
        embeddings = self.merge(parts, rows) if config.merged_dim else parts.float()
        return Features(embeddings, stable, specific, prototypes, chosen, weights)

    def _maximum_over_time(self, features: Tensor) -> Tensor:
        length = self.config.images_per_clip
        return features.unflatten(0, (-1, length)).amax(dim=1) if length > 1 else features

    def _global_tokens(self, images: Tensor) -> Tensor:
        return self._maximum_over_time(self.adapter(self.tower(images)))

    def _local_maps(self, images: dict[Modality, Tensor]) -> Tensor:
        maps = self.resnet({m: batch.contiguous(memory_format=torch.channels_last) for m, batch in images.items()})
        return self._maximum_over_time(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)

    def _fuse(self, tokens: Tensor | None, maps: Tensor | None) -> Tensor:
        if tokens is None:
            assert maps is not None
            return maps
        if self.config.mf:
            return self.mf(tokens, maps)
        # Without MF, the patch tokens are laid over the map that the ResNet has, or would have.
        side = round((int(tokens.shape[1]) - 1) ** 0.5)
        patches = F.interpolate(tokens[:, 1:].mT.unflatten(2, (side, side)), size=self.config.grid)
        return patches if maps is None else maps + patches

    def _sensor_specific(
        self, weighted: Tensor, fused: Tensor, tokens: Tensor | None, rows: dict[Modality, slice]
    ) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        if not self.config.tfd:
            return None, None, None
        # Without the ViT there is no [CLS] token, so the pooled map asks in its place.
        queries = fused.mean(dim=(2, 3)) if tokens is None else tokens[:, 0]
        texts, chosen = zip(*(self.texts(queries[own], modality) for modality, own in rows.items()), strict=True)
        specific, prototypes = self.tfd(weighted, torch.cat(texts))
        return specific, prototypes, torch.cat(chosen)

    def _pool(self, shared: Tensor, motion: Tensor | None) -> Tensor:
        parts = [horizontal_pyramid_pooling(shared, self.config.parts)]
        if self.config.prototypes:
            parts.append(self.prototypes(shared))
        if self.config.rhythm:
            parts.append(self._maximum_over_time(self.rhythm(motion))[:, None])
        if self.config.portraits:
            parts.append(self.measures(motion)[:, None])
        return torch.cat(parts, dim=1)


def _rows_of(clips: dict[Modality, Tensor]) -> dict[Modality, slice]:
    first, *second = clips
    split = clips[first].shape[0]
    return {first: slice(split), second[0]: slice(split, None)} if second else {first: slice(None)}
