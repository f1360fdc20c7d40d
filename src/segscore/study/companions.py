"""A case's inputs beside its masks."""

from collections.abc import Mapping

from segscore.study.protocol import Protocol


class Companions:
    def __init__(self, sources: Mapping[str, object], protocol: Protocol) -> None:
        self.sources, self.protocol = sources, protocol
