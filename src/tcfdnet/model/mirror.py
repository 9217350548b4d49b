from torch import Tensor


def mirror(clips: Tensor) -> Tensor:
    """Flip left to right about column 32, where alignment puts the body's middle."""
    return clips.flip(-1).roll(1, dims=-1)
