"""Each finished case, saved at once, so that an interrupted run can go on where it stopped."""

import hashlib
from pathlib import Path

import msgspec

from segscore.base.files import atomic_path, checksum
from segscore.base.version import __version__
from segscore.readers.formats import files_read
from segscore.study.case import Case, CaseResult
from segscore.study.protocol import Protocol


def case_checksums(case: Case) -> dict[str, list[str]]:
    """The SHA-256 of every file that scoring the case reads, by role."""
    sources = {"reference": case.reference, **{f"prediction {m}": s for m, s in case.predictions.items()}}
    return {
        role: [_readable_checksum(file) for file in files_read(source)]
        for role, source in (sources | dict(case.companions)).items()
        if isinstance(source, Path)
    }


def _readable_checksum(path: Path) -> str:
    try:
        return checksum(path)
    except OSError:
        return "unreadable"  # reading the case reports why


class Journal:
    """Entries are named by a digest of all that their result depends on, so a stale one is never found."""

    def __init__(self, run_folder: Path, protocol: Protocol) -> None:
        self._folder = run_folder / ".cases"
        self._protocol = protocol

    def entry(self, case: Case, checksums: dict[str, list[str]], binary_255: bool) -> Path:
        sources = (case.reference, *case.predictions.values(), *case.companions.values())
        # A file's name can be a structure's name.
        names = [file.name for source in sources if isinstance(source, Path) for file in files_read(source)]
        identity = (
            __version__,
            self._protocol,
            case.name,
            list(case.predictions),
            checksums,
            names,
            binary_255,
        )
        return self._folder / f"{hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]}.msgpack"

    def load(self, entry: Path) -> CaseResult | None:
        try:
            return msgspec.msgpack.decode(entry.read_bytes(), type=CaseResult)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def save(self, entry: Path, result: CaseResult) -> None:
        with atomic_path(entry) as partial:
            partial.write_bytes(msgspec.msgpack.encode(result))

    def keep_only(self, entries: set[Path]) -> None:
        for stale in set(self._folder.glob("*.msgpack")) - entries:
            stale.unlink()
