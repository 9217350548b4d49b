"""From a sensor's clips to the images that the two branches see. Clips are (batch, frames, channels, 64, 64), 0-255."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from tcfdnet.config import ModelConfig
from tcfdnet.model.measures import measures_in
from tcfdnet.model.own import checked
from tcfdnet.model.stances import mean_frames, outlines_of
from tcfdnet.preprocess.rendition import SIZE
from tcfdnet.walk import Modality


class Encoded(NamedTuple):
    """Images run from 0 to 1, and each clip gives `images_per_clip` of them in a row."""

    whole: Tensor  # for the tower: (images, 3, 64, 64), all sensors' in the order given
    cropped: dict[Modality, Tensor]  # for the ResNet: (images, its channels, 64, width)
    motion: Tensor | None  # for one more part: a portrait's measures, or a stance window's outlines


def encode_inputs(
    clips: dict[Modality, Tensor], config: ModelConfig, stances: nn.Module | None, own: nn.Module | None = None
) -> Encoded:
    """`own` is a user's encoder, which makes one image of each clip. The tower sees its first three channels."""
    usual = _encode(clips, config, stances)
    if own is None:
        return usual
    images = {
        modality: checked(
            own(batch / 255, modality), config.encoder, (batch.shape[0], config.encoder_channels, SIZE, SIZE)
        )
        for modality, batch in clips.items()
    }
    cropped = {modality: batch[..., config.side_crop : SIZE - config.side_crop] for modality, batch in images.items()}
    return Encoded(torch.cat([batch[:, :3] for batch in images.values()]), cropped, usual.motion)


def _encode(clips: dict[Modality, Tensor], config: ModelConfig, stances: nn.Module | None) -> Encoded:
    columns = slice(config.side_crop, SIZE - config.side_crop)
    if config.portraits:
        portraits = {modality: batch[:, 0] for modality, batch in clips.items()}
        return Encoded(
            torch.cat([batch[:, :3] for batch in portraits.values()]) / 255,
            {modality: batch[:, :-1, :, columns] / 255 for modality, batch in portraits.items()},
            torch.cat([measures_in(batch) for batch in portraits.values()]),
        )
    if not (window := config.stance_window):
        images = {modality: (batch.flatten(0, 1) / 255).expand(-1, 3, -1, -1) for modality, batch in clips.items()}
        return Encoded(torch.cat(list(images.values())), {m: batch[..., columns] for m, batch in images.items()}, None)

    images = {modality: mean_frames(batch.reshape(-1, window, *batch.shape[2:])) for modality, batch in clips.items()}
    cropped = {modality: batch[..., columns] for modality, batch in images.items()}
    # Fixed stances measure the legs' spread before the crop.
    outlines = torch.cat(
        [outlines_of(batch)[..., columns if config.learned_stances else slice(None)] for batch in clips.values()]
    )
    outlines = outlines.reshape(-1, window, *outlines.shape[2:]) / 255
    if stances:
        blends = stances(outlines).split([batch.shape[0] for batch in cropped.values()])
        cropped = {m: torch.cat([cropped[m], own], dim=1) for m, own in zip(cropped, blends, strict=True)}
    return Encoded(torch.cat(list(images.values())), cropped, outlines)
