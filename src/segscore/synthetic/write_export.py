"""The head-and-neck phantoms as a planning system exports them: all DICOM files in one folder, named by UID."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from segscore.base.outputs import Outputs
from segscore.base.types import Floats
from segscore.synthetic.head_and_neck import (
    BEAMS,
    FRACTIONS,
    PIXEL_MM,
    PIXELS,
    SLICE_HEIGHTS_MM,
    SLICE_MM,
    VENDORS,
    Outlines,
    structure_sets,
)

EXPORT, PATIENT_COUNT = "export", 8
CLINICAL_LABEL = "Clinical"
_CORNER_MM = -PIXEL_MM * (PIXELS - 1) / 2
_DOSE_PIXEL_MM, _DOSE_PIXELS, _DOSE_STEP_GY = 5.0, 33, 1e-4
_PREFIXES = {"CT": "CT", "RTSTRUCT": "RS", "RTPLAN": "RP", "RTDOSE": "RD"}


def write_export(outputs: Outputs) -> None:
    datasets = [dataset for patient in range(PATIENT_COUNT) for dataset in _patient_files(patient)]
    names = [f"{EXPORT}/{_PREFIXES[dataset.Modality]}.{dataset.SOPInstanceUID}.dcm" for dataset in datasets]
    outputs.claim(names)
    for name, dataset in zip(names, datasets, strict=True):
        outputs.write(name, partial(dataset.save_as, enforce_file_format=True))


def _uid(*parts: object) -> str:
    return uid.generate_uid(entropy_srcs=["segscore demo", repr(parts)])


def _item(**elements: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def _file(patient: int, modality: str, kind: str, number: int, **elements: Any) -> Dataset:
    dataset = _item(
        SOPClassUID=kind,
        SOPInstanceUID=_uid(patient, modality, number),
        SeriesInstanceUID=_uid(patient, modality),
        StudyInstanceUID=_uid(patient, "study"),
        FrameOfReferenceUID=_uid(patient, "frame"),
        Modality=modality,
        PatientName=f"Synthetic^Phantom{patient + 1}",
        PatientID=f"SYN{1001 + patient}",
        **elements,
    )
    dataset.file_meta = FileMetaDataset(_item(TransferSyntaxUID=uid.ImplicitVRLittleEndian))
    return dataset


def _reference_to(dataset: Dataset, **elements: Any) -> list[Dataset]:
    return [
        _item(ReferencedSOPClassUID=dataset.SOPClassUID, ReferencedSOPInstanceUID=dataset.SOPInstanceUID, **elements)
    ]


def _patient_files(patient: int) -> Iterator[Dataset]:
    yield from (_slice(patient, number) for number in range(len(SLICE_HEIGHTS_MM)))
    clinical, *automatic = structure_sets(patient)
    planned_on = _structure_set(patient, 0, clinical, StructureSetLabel=CLINICAL_LABEL, Manufacturer="Planning system")
    yield planned_on
    for number, (vendor, outlines) in enumerate(zip(VENDORS, automatic, strict=True), 1):
        maker = {"Manufacturer": vendor.manufacturer, "SoftwareVersions": vendor.version}
        yield _structure_set(patient, number, outlines, StructureSetLabel="Auto", **maker)
    beams = [_item(ReferencedBeamNumber=number) for number in range(1, len(BEAMS) + 1)]
    group = _item(FractionGroupNumber=1, NumberOfFractionsPlanned=FRACTIONS, ReferencedBeamSequence=beams)
    plan = _file(patient, "RTPLAN", uid.RTPlanStorage, 0, RTPlanLabel="Final", FractionGroupSequence=[group])
    plan.ReferencedStructureSetSequence = _reference_to(planned_on)
    yield plan
    yield from (_beam_dose(patient, plan, beam) for beam in beams)


def _pixels(values: Any, pixel_mm: float, corner: list[float]) -> dict[str, Any]:
    bits = 8 * values.itemsize
    return {
        **{"Rows": values.shape[-2], "Columns": values.shape[-1], "PixelSpacing": [pixel_mm, pixel_mm]},
        **{"ImagePositionPatient": corner, "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
        **{"BitsAllocated": bits, "BitsStored": bits, "HighBit": bits - 1, "PixelRepresentation": 0},
        **{"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2", "PixelData": values.tobytes()},
    }


def _slice(patient: int, number: int) -> Dataset:
    y, x = _CORNER_MM + PIXEL_MM * np.indices((PIXELS, PIXELS))
    water = np.where(np.hypot(x / 72, y / 68) < 1, 1000, 0).astype("<u2")
    pixels = _pixels(water, PIXEL_MM, [_CORNER_MM, _CORNER_MM, SLICE_HEIGHTS_MM[number]])
    scaling = {"RescaleSlope": 1, "RescaleIntercept": -1000}
    return _file(patient, "CT", uid.CTImageStorage, number, SliceThickness=SLICE_MM, **scaling, **pixels)


def _structure_set(patient: int, number: int, outlines: Outlines, **elements: Any) -> Dataset:
    frame = _uid(patient, "frame")
    study = _item(RTReferencedSeriesSequence=[_item(SeriesInstanceUID=_uid(patient, "CT"))])
    dataset = _file(patient, "RTSTRUCT", uid.RTStructureSetStorage, number, **elements)
    dataset.ReferencedFrameOfReferenceSequence = [_item(FrameOfReferenceUID=frame, RTReferencedStudySequence=[study])]
    dataset.StructureSetROISequence = [
        _item(ROINumber=roi, ROIName=name, ReferencedFrameOfReferenceUID=frame) for roi, name in enumerate(outlines, 1)
    ]
    dataset.ROIContourSequence = [
        _item(ReferencedROINumber=roi, ContourSequence=list(map(_contour, shape.contours())) if shape else [])
        for roi, shape in enumerate(outlines.values(), 1)
    ]
    return dataset


def _contour(points: Floats) -> Dataset:
    contour = _item(ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=len(points))
    # pydicom is slow to format numbers. These files name no value types, so bytes are stored as that same text.
    coordinates = "\\".join(f"{mm:.3f}" for mm in points.flat)
    contour.add_new("ContourData", "OB", (coordinates + " " * (len(coordinates) % 2)).encode())
    return contour


def _beam_dose(patient: int, plan: Dataset, beam: Dataset) -> Dataset:
    across = _DOSE_PIXEL_MM * (np.arange(_DOSE_PIXELS) - _DOSE_PIXELS // 2)
    z, y, x = np.meshgrid(SLICE_HEIGHTS_MM, across, across, indexing="ij")
    dose_gy = np.tensordot(BEAMS[beam.ReferencedBeamNumber - 1], [np.ones_like(x), x, y, z], 1)
    stored = np.rint(dose_gy / _DOSE_STEP_GY).astype("<u4")
    pixels = _pixels(stored, _DOSE_PIXEL_MM, [across[0], across[0], SLICE_HEIGHTS_MM[0]])
    dataset = _file(
        patient, "RTDOSE", uid.RTDoseStorage, beam.ReferencedBeamNumber, NumberOfFrames=len(stored), **pixels
    )
    dataset.update(_item(DoseUnits="GY", DoseType="PHYSICAL", DoseSummationType="BEAM"))
    dataset.DoseGridScaling, dataset.GridFrameOffsetVector = _DOSE_STEP_GY, list(SLICE_HEIGHTS_MM - SLICE_HEIGHTS_MM[0])
    group = _item(ReferencedFractionGroupNumber=1, ReferencedBeamSequence=[beam])
    dataset.ReferencedRTPlanSequence = _reference_to(plan, ReferencedFractionGroupSequence=[group])
    return dataset
