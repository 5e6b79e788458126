"""XML files as trees. Nothing outside the file is ever loaded."""

from pathlib import Path

from lxml import etree

from cesura.runtime.errors import CesuraError
from cesura.runtime.text import read_bytes


def parse_xml(path: Path) -> etree._Element:
    """XML states its own encoding. libxml2 refuses a depth over 256."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, collect_ids=False, remove_blank_text=True
    )
    try:
        root = etree.fromstring(read_bytes(path), parser)
    except etree.XMLSyntaxError as error:
        raise CesuraError(
            f"is cut short or is not XML ({error.msg}); copy it again", path, error.lineno
        ) from None
    if root.getroottree().docinfo.doctype and (entity := next(root.iter(etree.Entity), None)) is not None:
        raise CesuraError(f"uses the entity {entity.text}, which is never loaded; write it out", path)
    return root
