"""Recordings as blocks of samples, with missing, empty and cut-off files refused."""

import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from cesura.audio.suffixes import CONTAINER_SUFFIXES
from cesura.runtime.arrays import Floats, Seconds
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike

_RATES = range(4_000, 384_001)
_LONGEST_HOURS = 1000
_BLOCK_SAMPLES = 1 << 19
CUT_OFF = "is cut off or damaged; copy or export it again"
# libsndfile mends the length of a file that was cut off, and says so only in its log.
_DATA_SIZE = re.compile(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_CUT_OFF_LOG = re.compile(r"end-of-stream bit\.\s+Ogg ?: Junk after|does not match value from 'ds64'")
# A writer to a pipe cannot know the length, and claims about 2 or 4 GiB.
_UNKNOWN_SIZES = (range(0x7F00_0000, 0x8000_0100), range(0xFFFF_0000, 1 << 32))
_UNKNOWN_LENGTH = 1 << 62
_MP3_SLACK_BYTES = 8192  # for padding and tags after the last frame


@dataclass(frozen=True)
class AudioInfo:
    rate: int
    channels: int
    duration: Seconds

    @property
    def blocks(self) -> int:
        """About how many blocks `sample_blocks` yields."""
        return int(self.duration * self.rate * self.channels) // _BLOCK_SAMPLES + 1


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after each read, which is slow in Opus and clicks in MP3."""
        return False


def audio_info(path: PathLike) -> AudioInfo:
    """What the header says. Damage further into a compressed file shows only in `sample_blocks`."""
    with named_errors(path):
        info = _sphere_info(path)
        if info is None:
            with open_sound(path) as sound:
                length = (
                    sum(map(len, sample_blocks(path))) if sound.frames > _UNKNOWN_LENGTH else sound.frames
                )
                info = AudioInfo(sound.samplerate, sound.channels, length / sound.samplerate)
    if not info.duration:
        raise CesuraError("holds no samples; copy or export it again", path)
    if info.rate not in _RATES:
        raise CesuraError(f"has {info.rate} samples a second; resample it to between 4 and 384 kHz", path)
    if not 0 < info.duration <= _LONGEST_HOURS * 3600:
        raise CesuraError(f"claims to last over the limit of {_LONGEST_HOURS:,} hours; export it again", path)
    return info


def sample_blocks(path: PathLike) -> Iterator[Floats]:
    """Consecutive float32 blocks of shape (samples, channels), with full scale at 1."""
    with named_errors(path), open_sound(path) as sound:
        if sound.format == "MP3":
            yield from _mp3_blocks(path)
        elif (yield from _blocks(sound, path)) and sound.frames < _UNKNOWN_LENGTH:
            raise CesuraError(CUT_OFF, path)


def _blocks(sound: soundfile.SoundFile, path: PathLike) -> Generator[Floats, None, int]:
    """Returns how many of the samples promised never came."""
    left, size = sound.frames, _BLOCK_SAMPLES // sound.channels
    while left and len(block := sound.read(min(left, size), "float32", always_2d=True)):
        if sound.subtype in ("FLOAT", "DOUBLE") and not np.isfinite(block).all():
            raise CesuraError("holds samples that are not finite numbers; export it again", path)
        left -= len(block)
        yield block
    return left


def _mp3_blocks(path: PathLike) -> Iterator[Floats]:
    """Decoding stops at the stated length, which is a guess with no header, and short for joined files."""
    with Path(path).open("rb") as file, _Stream(file) as sound:
        missing = yield from _blocks(sound, path)
        unread = file.read(_MP3_SLACK_BYTES + 1)
        if missing > sound.frames // 100 or (len(unread) > _MP3_SLACK_BYTES and b"APETAGEX" not in unread):
            raise CesuraError(
                "is cut off, or does not state its true length; convert it to WAV or FLAC", path
            )


@contextmanager
def named_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CesuraError(f"cannot be read: {error.strerror or error}; check the path", path) from error
    except soundfile.LibsndfileError as error:
        reason = error.error_string.removeprefix("Error : ").rstrip(".")
        remedy = "use a whole WAV, FLAC, Opus, MP3 or SPHERE file"
        raise CesuraError(f"is cut off, damaged or not audio ({reason}); {remedy}", path) from error


def open_sound(path: PathLike) -> soundfile.SoundFile:
    if _is_container(path):
        return _open_container(path)
    sphere = _sphere_info(path)
    sound = _Stream(_decode_sphere(path) if sphere else Path(path))
    sizes = [(int(claimed), int(found)) for claimed, found in _DATA_SIZE.findall(sound.extra_info)]
    if (
        any(size > found + 1 and not any(size in span for span in _UNKNOWN_SIZES) for size, found in sizes)
        or _CUT_OFF_LOG.search(sound.extra_info)
        or (sphere and sound.frames < round(sphere.duration * sphere.rate))
    ):
        sound.close()
        raise CesuraError(CUT_OFF, path)
    return sound


def _is_container(path: PathLike) -> bool:
    """Phones and download tools often give MP4 and WebM files another format's ending."""
    with Path(path).open("rb") as file:
        head = file.read(8)
    marked = head[4:] == b"ftyp" or head[:4] == b"\x1a\x45\xdf\xa3"
    return marked or (bool(head) and Path(path).suffix.lower() in CONTAINER_SUFFIXES)


def _open_container(path: PathLike) -> soundfile.SoundFile:
    try:
        from cesura.audio.container import SoundTrack
    except ModuleNotFoundError:
        remedy = "run `pip install 'cesura[video]'`, or convert it to WAV or FLAC"
        raise CesuraError(f"is m4a or video, which needs the extra `video`; {remedy}", path) from None
    return SoundTrack(Path(path))


def _sphere_info(path: PathLike) -> AudioInfo | None:
    """The header of a NIST SPHERE file, whatever its name (TIMIT's end in .WAV); None for other formats."""
    with Path(path).open("rb") as file:
        head = file.read(7)
        if not head:
            raise CesuraError("is empty; copy or export it again", path)
        if head != b"NIST_1A":
            return None
        head += file.read(1 << 16)
    from desphere import DesphereError, SphereHeader

    try:
        header = SphereHeader.parse(head)
    except DesphereError as error:
        raise CesuraError(f"{CUT_OFF} ({error})", path) from error
    size = Path(path).stat().st_size - header.header_size
    if header.sample_rate <= 0 or (
        "shorten" not in header.sample_coding and size < header.expected_data_bytes
    ):
        raise CesuraError(CUT_OFF, path)
    return AudioInfo(header.sample_rate, header.channel_count, header.sample_count / header.sample_rate)


def _decode_sphere(path: PathLike) -> Path | io.BytesIO:
    """Something that libsndfile reads: it streams plain SPHERE, but does not know shorten."""
    from desphere import DesphereError, read_sphere, transcode

    with Path(path).open("rb") as file:
        if b"embedded-" not in file.read(1024):
            return Path(path)
    wave = io.BytesIO()
    try:
        transcode(*read_sphere(path), wave)
    except DesphereError as error:
        raise CesuraError(f"{CUT_OFF} ({error})", path) from error
    wave.seek(0)
    return wave
