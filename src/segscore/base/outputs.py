"""Writing a command's files, without losing any that someone else wrote or edited."""

import filecmp
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from segscore.base import systems
from segscore.base.errors import InputError
from segscore.base.files import atomic_path, checksum, require_closed, write_text, writing
from segscore.base.findings import Finding

BOOKKEEPING = ".segscore"  # a checksum in a file of its own for each output, so that commands may run side by side
EARLIER = "earlier"
_UNKNOWN = "exists, and may have been edited or written by someone else"
Writer = Callable[[Path], object]


@dataclass
class Outputs:
    """The files that a command writes into one folder. Names are relative to it, and may hold `/`.

    Call `claim` with every name before the work begins, and then `write` for each.
    """

    folder: Path
    overwrite: bool = False
    # These two are for files that were written before their checksums were kept.
    vouched: Mapping[str, str] = field(default_factory=dict)  # the checksums that are known in another way
    unverified: Collection[str] = ()  # those that look unedited: they are replaced, but a copy is kept
    findings: list[Finding] = field(default_factory=list)  # of what was kept, for the user

    def checksums(self, name: str) -> list[str]:
        """Of the file as segscore wrote it. None if it did not, and two if it was stopped while replacing it."""
        with suppress(OSError, UnicodeDecodeError):
            return self._record(name).read_text(encoding="ascii").split()
        return [self.vouched[name]] if name in self.vouched else []

    def is_untouched(self, name: str) -> bool:
        """Whether the file is there, and as segscore wrote it."""
        known = self.checksums(name)
        with suppress(OSError):
            return bool(known) and checksum(self.folder / name) in known
        return False

    def claim(self, names: Iterable[str]) -> None:
        """Refuse if writing these files would lose anything, or would stop halfway at one that is open."""
        names = list(dict.fromkeys(names))
        self._refuse_twins(names)
        taken = [name for name in names if not self._is_free(name)]
        if not taken:
            self._require_closed(names)
            return
        path = self.folder / taken[0]
        if path.is_dir():
            raise InputError(f"{path} is a folder, where a file is to be written. Move it, or choose another place.")
        cause = "was edited since segscore wrote it" if self.checksums(taken[0]) else _UNKNOWN
        others = f" The same goes for {len(taken) - 1:,} more, such as {taken[1]}." if len(taken) > 1 else ""
        raise InputError(f"{path} {cause}. Move it, choose another place, or pass `--overwrite` to replace it.{others}")

    def write(self, name: str, writer: Writer) -> Path:
        """`writer` fills a temporary path with the same suffix, which then takes the file's place."""
        self.claim([name])  # it may have been edited while the work was done
        path, earlier = self.folder / name, self.checksums(name)
        with atomic_path(path) as partial:
            writer(partial)
            written = checksum(partial)
            if self._needs_copy(name) and not filecmp.cmp(path, partial, shallow=False):
                self._keep_copy(name)
            # Wherever a kill comes, the file that it leaves is known as segscore's.
            write_text(self._record(name), "\n".join([written, *earlier, ""]))
        if earlier:
            write_text(self._record(name), f"{written}\n")
        return path

    def write_text(self, name: str, text: str) -> Path:
        return self.write(name, lambda path: path.write_text(text, encoding="utf-8", newline=""))

    def discard(self, names: Iterable[str]) -> None:
        """Delete files that are out of date. One that is the user's stays, with a warning."""
        names = list(names)
        self._require_closed(names)
        for name in names:
            path = self.folder / name
            if not self._is_free(name):
                text = f"{path} may be out of date. It was kept, because it may have been edited."
                self.findings.append(Finding("file-kept", "warning", text))
                continue
            with writing(path):
                if self._needs_copy(name):
                    self._keep_copy(name)
                path.unlink(missing_ok=True)
                self._record(name).unlink(missing_ok=True)

    def _refuse_twins(self, names: Iterable[str]) -> None:
        if not systems.ignores_letter_case():
            return
        spellings: dict[str, str] = {}
        for name in names:
            if (other := spellings.setdefault(name.lower(), name)) != name:
                raise InputError(
                    f"In {self.folder}, {other} and {name} would be one file. "
                    "Choose names that differ in more than letter case."
                )

    def _require_closed(self, names: Iterable[str]) -> None:
        for name in names:
            try:
                require_closed(self.folder / name)
            except InputError:
                if self._is_free(name):  # otherwise it stays as it is
                    raise

    def _record(self, name: str) -> Path:
        return self.folder / BOOKKEEPING / f"{name}.sha256"

    def _is_free(self, name: str) -> bool:
        path = self.folder / name
        if not path.is_file():
            return not path.exists()
        return self.overwrite or self.is_untouched(name) or self._needs_copy(name)

    def _needs_copy(self, name: str) -> bool:
        is_unverified = name in self.unverified and not self.checksums(name)
        return is_unverified and not self.overwrite and (self.folder / name).is_file()

    def _keep_copy(self, name: str) -> None:
        path, first = self.folder / name, self.folder / EARLIER / name
        places = (first.with_stem(f"{first.stem}-{number}") if number > 1 else first for number in count(1))
        copy = next(place for place in places if not place.exists())
        with atomic_path(copy) as partial:
            shutil.copy2(path, partial)
        text = f"Nothing says whether {path} was edited, so the old file is kept in {copy.parent}."
        self.findings.append(Finding("copy-kept", "note", text))
