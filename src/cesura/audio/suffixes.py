"""The endings of recordings' names, apart from the reader so that knowing them loads no library."""

from importlib.util import find_spec

# These need the extra `video`.
CONTAINER_SUFFIXES = (
    ".m4a", ".m4b", ".aac", ".wma", ".amr", ".3gp", ".mka",
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mpeg",
)  # fmt: skip
UNREAD_SUFFIXES = () if find_spec("av") else CONTAINER_SUFFIXES
# In order of preference, where one recording is there in several formats.
_PLAIN_SUFFIXES = (".wav", ".flac", ".sph", ".aiff", ".aif", ".au", ".opus", ".ogg", ".oga", ".mp3")
AUDIO_SUFFIXES = _PLAIN_SUFFIXES + (() if UNREAD_SUFFIXES else CONTAINER_SUFFIXES)
