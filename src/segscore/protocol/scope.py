"""The protocol's `[scope]` section: which structures are scored, and where the lack of one is a failure."""

import re
from collections.abc import Iterable
from typing import Literal

from segscore.base.names import name_key
from segscore.protocol.section import Section


class Scope(Section, frozen=True):
    """Which structures are scored, and where the lack of one is a failure.

    Each list holds names or labels, in which `*` is any text.
    """

    #: Structures that get no row.
    exclude: tuple[str, ...] = ()
    #: Leave out planning aids, such as rings, PRVs and the couch, unless `labels` names them.
    exclude_helpers: bool = False
    #: Where the reference lacks one of these, nobody outlined it. Its row is `not-drawn` for every method, and not
    #: `spurious` or `absent`. Set this for a partly labelled data set.
    not_drawn: tuple[str, ...] = ()
    #: The exceptions to `not_drawn`, such as `["GTV*"]`: the reference lacks these only if the patient does.
    always_drawn: tuple[str, ...] = ()
    #: With `organs`, and without `labels`, a method need not predict a structure that is no known organ and that none
    #: of its files names. That row is `unpaired`. An empty ROI does name it, and so is missed.
    must_predict: Literal["all", "organs"] = "all"

    def excludes(self, structure: str, label: int | None) -> bool:
        return is_among(structure, label, self.exclude)

    def may_be_undrawn(self, structure: str, label: int | None) -> bool:
        return is_among(structure, label, self.not_drawn) and not is_among(structure, label, self.always_drawn)


def is_among(structure: str, label: int | None, patterns: Iterable[str]) -> bool:
    """Letter case makes no difference. Nor do separators, but for those beside a star: *_L is not every name in l."""
    for pattern in patterns:
        if "*" not in pattern:
            if name_key(pattern) in (name_key(structure), str(label)):
                return True
        elif re.fullmatch(".*".join(map(re.escape, _evened(pattern).split("*"))), _evened(structure)):
            return True
    return False


def _evened(name: str) -> str:
    return re.sub(r"[\s_.\-]+", "_", name.casefold())
