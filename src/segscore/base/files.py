"""Writing files whole or not at all, and identifying files by content."""

import errno
import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from segscore.base import systems
from segscore.base.errors import InputError

PathLike = str | os.PathLike[str]
PARTIAL_PREFIX = ".partial-"
_BLOCK_BYTES = 1 << 16
_IN_USE = (32, 33)  # Windows' ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION
_RETRY_SECONDS = (0.01, 0.05, 0.2, 0.7)
_WINDOWS_PATH_LETTERS = 248  # the limit of 260, less what Windows reserves in a folder for a short name


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A full disk or a lack of permission in the block is the user's to mend."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {_cause_and_remedy(error)}, then run the same command again."
        ) from error


def _cause_and_remedy(error: OSError) -> str:
    if _is_in_use(error):
        return "it is open in another program, such as Excel. Close it there"
    if _is_too_long(error):
        return "Windows limits a path to 260 characters. Choose a shorter one or enable long paths"
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{error.strerror}. Free some space or choose another place"
    return f"{error.strerror}. Choose another place"


def _is_in_use(error: OSError) -> bool:
    return getattr(error, "winerror", None) in _IN_USE


def _is_too_long(error: OSError) -> bool:
    """Windows says only that it cannot find the path."""
    if not (systems.is_windows() and isinstance(error, FileNotFoundError)):
        return False
    paths = (Path(os.fsdecode(name)).absolute() for name in (error.filename, error.filename2) if name)
    return any(len(str(path)) >= _WINDOWS_PATH_LETTERS for path in paths)


def require_closed(path: Path) -> None:
    """Refuse a file that Windows would neither replace nor delete, since a program has it open."""
    if not systems.is_windows():
        return
    with writing(path):
        try:
            _patiently(lambda: path.rename(path))  # needs the same access, and changes nothing
        except OSError as error:
            if _is_in_use(error):
                raise


def _patiently(move: Callable[[], object]) -> None:
    """Virus scanners and indexers hold a new file open for a moment."""
    for seconds in _RETRY_SECONDS:
        try:
            move()
            return
        except OSError as error:
            if not _is_in_use(error):
                raise
        time.sleep(seconds)
    move()


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path to write to, which replaces `path` only if the block finishes."""
    partial = path.with_name(f"{PARTIAL_PREFIX}{uuid4().hex[:8]}{path.suffix}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            require_closed(path)  # the move itself would say only that access is denied
            _patiently(lambda: partial.replace(path))
        finally:
            partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    digest = hashlib.sha256()
    # `hashlib.file_digest` spends longer on making its buffer than on a small file.
    with path.open("rb", buffering=0) as stream:
        while block := stream.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def text_checksum(text: str) -> str:
    """The SHA-256 of the file that `write_text` makes of it."""
    return hashlib.sha256(text.encode()).hexdigest()
