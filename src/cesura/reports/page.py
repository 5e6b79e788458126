"""Self-contained HTML pages, from the templates that extend `base.html`."""

import base64
from typing import Any

from jinja2 import BaseLoader, Environment, PackageLoader, StrictUndefined

from cesura.runtime.files import PathLike, atomic_path


def data_url(content: bytes, media_type: str) -> str:
    """The only kind of address from which a page may load audio or images."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode('ascii')}"


def environment(loader: BaseLoader) -> Environment:
    """Every value is escaped, so a user's text stays text."""
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def write_page(template: str, path: PathLike, **values: Any) -> None:
    """Fill a template and write it atomically."""
    page = environment(PackageLoader("cesura.reports")).get_template(template).render(values)
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8")
