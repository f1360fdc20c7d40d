"""What RTPLAN files say a treatment consists of, and which part of it each RTDOSE holds."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from segscore.readers.dicom.file import items, number, text
from segscore.readers.stream import parsing

if TYPE_CHECKING:
    from pydicom import Dataset

# The values of DoseSummationType, PS3.3 C.8.8.3. Those that end in _SESSION hold one fraction of the same part.
WHOLE_PLANS = ("PLAN", "MULTI_PLAN", "")
SESSION = "_SESSION"
_DOSE_KEYWORDS = ("SOPInstanceUID", "DoseSummationType", "DoseType", "ReferencedRTPlanSequence")


class FractionGroup(NamedTuple):
    fractions: int  # 0 where the plan leaves it open
    beams: frozenset[int]  # the numbers of the beams, or of the brachytherapy setups, that deliver dose


class Plan(NamedTuple):
    path: Path
    instance: str
    structure_sets: frozenset[str]
    groups: dict[int, FractionGroup]  # by number
    prescription_gy: float  # the highest; 0 where none is stated


class DoseFile(NamedTuple):
    path: Path
    instance: str
    summation: str
    is_dose: bool  # and not a map of the dose's error
    plans: frozenset[str]
    group: int | None
    beams: frozenset[int]


def read_plan(path: Path) -> Plan:
    from pydicom import dcmread

    with parsing(path):
        dataset = dcmread(path, force=True)
        beams = items(dataset, "BeamSequence") + items(dataset, "IonBeamSequence")
        for_imaging = {
            int(number(beam, "BeamNumber"))
            for beam in beams
            if text(beam, "TreatmentDeliveryType") in ("SETUP", "OPEN_PORTFILM", "TRMT_PORTFILM")
        }
        groups = {
            int(number(group, "FractionGroupNumber")): FractionGroup(
                fractions=int(number(group, "NumberOfFractionsPlanned")), beams=_beams_of(group) - for_imaging
            )
            for group in items(dataset, "FractionGroupSequence")
        }
        prescriptions = [number(own, "TargetPrescriptionDose") for own in items(dataset, "DoseReferenceSequence")]
        return Plan(
            path=path,
            instance=text(dataset, "SOPInstanceUID"),
            structure_sets=_instances_in(dataset, "ReferencedStructureSetSequence"),
            groups=groups,
            prescription_gy=max(prescriptions, default=0.0),
        )


def read_dose_file(path: Path) -> DoseFile:
    from pydicom import dcmread

    with parsing(path):
        dataset = dcmread(path, force=True, stop_before_pixels=True, specific_tags=list(_DOSE_KEYWORDS))
        groups = items(dataset, "ReferencedRTPlanSequence", "ReferencedFractionGroupSequence")
        return DoseFile(
            path=path,
            instance=text(dataset, "SOPInstanceUID"),
            summation=text(dataset, "DoseSummationType"),
            is_dose=text(dataset, "DoseType") != "ERROR",
            plans=_instances_in(dataset, "ReferencedRTPlanSequence"),
            group=int(number(groups[0], "ReferencedFractionGroupNumber")) if groups else None,
            beams=_beams_of(groups[0]) if groups else frozenset(),
        )


def _instances_in(dataset: "Dataset", sequence: str) -> frozenset[str]:
    return frozenset(text(item, "ReferencedSOPInstanceUID") for item in items(dataset, sequence)) - {""}


def _beams_of(group: "Dataset") -> frozenset[int]:
    beams = [number(item, "ReferencedBeamNumber") for item in items(group, "ReferencedBeamSequence")]
    for setup in items(group, "ReferencedBrachyApplicationSetupSequence"):
        beams.append(number(setup, "ReferencedBrachyApplicationSetupNumber"))
    return frozenset(map(int, beams))
