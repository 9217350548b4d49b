"""The models that come with tcfdnet, each in a folder named by its fingerprint.

Earlier ones stay, because a gallery works only with the model that made it.
"""

from pathlib import Path

SHIPPED = Path(__file__).parent / "a578d3d7f1957ac5"  # the default


def shipped_models() -> dict[str, Path]:
    """Their folders, by fingerprint."""
    return {file.parent.name: file.parent for file in SHIPPED.parent.glob("*/model.json")}


def find_shipped(fingerprint: str) -> Path | None:
    return shipped_models().get(fingerprint)
