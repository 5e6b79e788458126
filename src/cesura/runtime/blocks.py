"""A text file of any size, as blocks of UTF-8."""

import codecs
from collections.abc import Iterator

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.text import NOT_TEXT, encoding_of, open_bytes

BLOCK_BYTES = 1 << 20
_LONGEST_WORD_BYTES = 4 << 20


class NotText(CesuraError):
    """Binary content, an unknown encoding, or one that changes part of the way through."""


def text_blocks(path: PathLike, encoding: str | None = None) -> Iterator[bytes]:
    """`read_text` a block at a time. Each ends in a line feed or, inside a very long line, a space."""
    rest = b""
    for piece in _as_utf8(path, encoding):
        if b"\0" in piece:
            raise NotText(NOT_TEXT, path)
        block = rest + piece
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n")
            block = block[:-1].replace(b"\r", b"\n") + block[-1:]  # A last CR waits for its LF.
        stop = block.rfind(b"\n") + 1 or (
            max(map(block.rfind, b" \t")) + 1 if len(block) > BLOCK_BYTES else 0
        )
        rest = block[stop:]
        if len(rest) > _LONGEST_WORD_BYTES:
            raise NotText(
                f"has a word of over {_LONGEST_WORD_BYTES >> 20} MB; put spaces between words", path
            )
        if stop:
            yield block[:stop]
    yield rest + b"\n"


def _as_utf8(path: PathLike, encoding: str | None) -> Iterator[bytes]:
    """The first block that is not plain ASCII settles the encoding."""
    fault = NotText(NOT_TEXT, path)
    with open_bytes(path) as file:
        while (block := file.read(BLOCK_BYTES)) and not encoding and block.isascii() and b"\0" not in block:
            yield block
        if not block:
            return
        sample = bytearray(block)
        while sample[-1] >= 0x80 and (more := file.read(2)):  # Stop between characters.
            sample += more
        block = bytes(sample)
        if (codec := encoding_of(block, encoding)) is None:
            raise fault
        decoder = codecs.getincrementaldecoder(codec)()
        try:
            yield decoder.decode(block).removeprefix("\ufeff").encode()
            while block := file.read(BLOCK_BYTES):
                text = decoder.decode(block)
                yield block if codec == "utf_8" else text.encode()
            decoder.decode(b"", final=True)
        except UnicodeError:
            raise fault from None
