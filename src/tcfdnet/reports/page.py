"""One HTML file that needs nothing else: styles and images are inline, and all text is escaped.

A report is a template in `templates/` that extends `base.html` and fills its `content` block (and, if it
likes, `style`). The filter `png` turns an encoded image into a value for `src`.
"""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tcfdnet.files import atomic_file


def write_page(path: Path, template: str, *, title: str, overwrite: bool = False, **context: Any) -> None:
    templates = Environment(
        loader=PackageLoader("tcfdnet.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["png"] = lambda content: f"data:image/png;base64,{base64.b64encode(content).decode()}"
    page = templates.get_template(template).render(title=title, **context)
    with atomic_file(path, overwrite=overwrite) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
