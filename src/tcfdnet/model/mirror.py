import torch
from torch import Tensor

from tcfdnet.preprocess.gathered import FRONT_PICTURES
from tcfdnet.preprocess.rendition import Rendition


def mirror(clips: Tensor) -> Tensor:
    """The clips of a walker whose left and right are swapped: flipped about column 32, the body's middle."""
    if clips.shape[-3] == Rendition.GATHERED.channels:  # its side views face forward, and show both sides
        return torch.cat([mirror(clips[..., :FRONT_PICTURES, :, :]), clips[..., FRONT_PICTURES:, :, :]], dim=-3)
    return clips.flip(-1).roll(1, dims=-1)
