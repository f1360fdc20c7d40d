"""Reading one case's inputs and bringing each prediction together with the reference."""

from segscore.base.errors import InputError
from segscore.base.threads import map_in_threads
from segscore.details.pair import Scene
from segscore.masks.align import align
from segscore.masks.segmentation import Segmentation
from segscore.readers.formats import read_segmentation
from segscore.study.case import Case
from segscore.study.companions import Companions
from segscore.study.matching import holds_255_beside_others, match_structures, with_255_as_1
from segscore.study.preprocessing import prepared_scene
from segscore.study.protocol import Protocol
from segscore.study.selection import parse_labels


class LoadedCase:
    """A case's masks in memory. An input that cannot be read fails only the scenes that need it."""

    def __init__(self, case: Case, protocol: Protocol, *, binary_255: bool = True, jobs: int = 1) -> None:
        self.case, self.protocol = case, protocol
        self.companions = Companions(case.companions, protocol)
        sources = [("reference", case.reference), *(("prediction", s) for s in case.predictions.values())]
        inputs = map_in_threads(self._read, sources, jobs)
        self.holds_255_beside_others = any(
            holds_255_beside_others(side) for side in inputs if isinstance(side, Segmentation)
        )
        self.took_255_as_1 = False
        if binary_255 and not self.holds_255_beside_others:
            as_read = inputs
            inputs = [with_255_as_1(side) if isinstance(side, Segmentation) else side for side in as_read]
            self.took_255_as_1 = any(new is not old for new, old in zip(inputs, as_read, strict=True))
        self._reference = inputs[0]
        self._predictions = dict(zip(case.predictions, inputs[1:], strict=True))
        self.terms_found: set[str] = set()
        self.declared: list[str] = []  # the keys of the names that the reference knows

    def _read(self, role_and_source: tuple[str, object]) -> Segmentation | InputError:
        role, source = role_and_source
        if source is None:
            return InputError(f"There is no {role} for case {self.case.name}. Add its file, or correct its name.")
        try:
            return read_segmentation(source, self.protocol.reading, role)
        except InputError as error:
            return error

    def scene(self, method: str) -> Scene:
        """Raises InputError if this method's prediction cannot be scored."""
        return self._scene(self._predictions[method])

    def reference_scene(self) -> Scene:
        """The reference against itself, which names the structures of a case whose prediction failed."""
        return self._scene(self._reference)

    def _scene(self, prediction: Segmentation | InputError) -> Scene:
        stored = self._reference
        if isinstance(stored, InputError):
            raise stored
        if isinstance(prediction, InputError):
            raise prediction
        reading = self.protocol.reading
        reference, prediction = align(stored, prediction, resample=reading.resample, same_grid=reading.same_grid)

        def match(reference: Segmentation, prediction: Segmentation) -> Scene:
            matches, found = match_structures(reference, prediction, parse_labels(self.protocol.labels))
            self.terms_found |= found
            return Scene(reference.grid, tuple(matches), stored.grid, reference.findings + prediction.findings)

        return prepared_scene(reference, prediction, match, self.protocol, self.companions)
