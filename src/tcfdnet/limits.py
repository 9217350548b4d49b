"""Stated limits on input, set above real use. Past them, input is refused before it is loaded."""

MAX_FRAMES = 100_000
MAX_POINTS_PER_FRAME = 10_000_000
MAX_IMAGE_PIXELS = 50_000_000
MAX_WALK_BYTES = 8 * 2**30
# Of frames that were read ahead, before they are decoded. Only uncompressed recordings come near it.
LOOK_AHEAD_BYTES = 128 * 2**20
