"""One HTML file that needs nothing else: styles and images are inline, and all text is escaped.

A report is a template in `templates/` that extends `base.html` and fills its `content` block (and, if it
likes, `style`). The filters `png` and `gif` turn encoded images into values for `src`.
"""

import base64
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from tcfdnet.files import atomic_file
from tcfdnet.walk.checks import spread_sample


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode('ascii')}"


def encode_png(image: np.ndarray) -> bytes:
    """Encode uint8 grey (H, W) or RGB (H, W, 3)."""
    return cv2.imencode(".png", image if image.ndim == 2 else image[..., ::-1])[1].tobytes()


def film_strip(pictures: np.ndarray, count: int = 6) -> bytes:
    """A PNG of up to `count` evenly spaced frames of uint8 RGB (T, H, W, 3), side by side."""
    return encode_png(np.hstack(spread_sample(pictures, count)))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("tcfdnet.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {kind: partial(data_uri, media_type=f"image/{kind}") for kind in ("png", "gif")}
    return templates


def render_page(template: str, *, title: str, **context: Any) -> str:
    return _templates().get_template(template).render(title=title, **context)


def write_page(path: Path, template: str, *, title: str, overwrite: bool = False, **context: Any) -> None:
    with atomic_file(path, overwrite=overwrite) as draft:
        draft.write_text(render_page(template, title=title, **context), encoding="utf-8", errors="replace")
