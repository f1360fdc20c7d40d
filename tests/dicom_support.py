"""Small DICOM files of a synthetic phantom, built element by element."""

from dataclasses import dataclass, field

import numpy as np
from format_support import AFFINE, LPS
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

PATIENT = {"PatientName": "Phantomas^Synthetic", "PatientID": "PX4711", "StudyDate": "20190317"}


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def decimals(values):
    return [f"{value:.6f}" for value in np.ravel(values)]


def square(centre, half, k):
    """A contour in voxel indices (i, j, k), with its edges between voxel centres when `half` ends in .5."""
    return np.array([(centre[0] + a * half, centre[1] + b * half, k) for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))])


def circle(centre, radius, k, points=48):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return np.column_stack([centre[0] + radius * np.cos(angles), centre[1] + radius * np.sin(angles), [k] * points])


@dataclass
class Scan:
    """Arrays are indexed (column, row, slice), and `affine` takes that to RAS."""

    affine: np.ndarray = field(default_factory=lambda: AFFINE)
    shape: tuple = (15, 18, 12)
    series: str = field(default_factory=uid.generate_uid)
    frame: str = field(default_factory=uid.generate_uid)

    def lps(self, indices):
        return (np.column_stack([indices, np.ones(len(indices))]) @ (LPS @ self.affine).T)[:, :3]

    @property
    def spacing(self):
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def _plane(self):
        return {
            "ImageOrientationPatient": decimals(((LPS @ self.affine)[:3, :2] / self.spacing[:2]).T),
            "PixelSpacing": decimals(self.spacing[1::-1]),
        }

    def _pixels(self, bits, signed=0):
        return {
            "Rows": self.shape[1], "Columns": self.shape[0], "SamplesPerPixel": 1, "BitsAllocated": bits,
            "BitsStored": bits, "HighBit": bits - 1, "PixelRepresentation": signed,
            "PhotometricInterpretation": "MONOCHROME2", "FrameOfReferenceUID": self.frame,
        }  # fmt: skip

    def _save(self, path, modality, kind, syntax=uid.ExplicitVRLittleEndian, **elements):
        identity = {"SOPInstanceUID": uid.generate_uid(), "SeriesInstanceUID": uid.generate_uid()}
        dataset = item(SpecificCharacterSet="ISO_IR 192", Modality=modality, SOPClassUID=kind, **PATIENT)
        dataset.update(identity | elements)
        dataset.file_meta = FileMetaDataset(item(TransferSyntaxUID=syntax))
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path, enforce_file_format=True)
        return path

    def save_series(self, folder, values=None, slices=None):
        """File names and instance numbers run against the slices, and have no ending."""
        slices = range(self.shape[2]) if slices is None else slices
        for number, k in enumerate(reversed(slices)):
            stored = np.zeros(self.shape[:2]) if values is None else (values[:, :, k] + 1024) / 2
            self._save(
                folder / f"IM{number}", "CT", uid.CTImageStorage, SeriesInstanceUID=self.series, InstanceNumber=number,
                ImagePositionPatient=decimals(self.lps([(0, 0, k)])), **self._plane(), **self._pixels(16, signed=1),
                RescaleSlope=2, RescaleIntercept=-1024, PixelData=stored.T.astype("<i2").tobytes(),
            )  # fmt: skip
        return folder

    def save_dose(self, path, gray, first_offset=0.0, **elements):
        normal = np.cross(*(LPS @ self.affine)[:3, :2].T)
        step = self.spacing[2] * np.sign(normal @ (LPS @ self.affine)[:3, 2])
        fixed = {"DoseUnits": "GY", "DoseSummationType": "PLAN", "DoseGridScaling": "0.001"} | elements
        return self._save(
            path, "RTDOSE", uid.RTDoseStorage, ImagePositionPatient=decimals(self.lps([(0, 0, 0)])), **self._plane(),
            **self._pixels(32), NumberOfFrames=self.shape[2], **fixed,
            GridFrameOffsetVector=decimals(first_offset + step * np.arange(self.shape[2])),
            PixelData=np.rint(gray.T * 1000.0).astype("<u4").tobytes(),
        )  # fmt: skip

    def save_rtstruct(self, path, rois, first_number=11, undefined_lengths=False, **options):
        """`rois` maps a name to its contours: index arrays, or (geometric type, index array)."""

        def contour(given):
            kind, indices = given if isinstance(given, tuple) else ("CLOSED_PLANAR", given)
            return item(
                ContourGeometricType=kind, NumberOfContourPoints=len(indices), ContourData=decimals(self.lps(indices))
            )

        numbered = list(enumerate(rois.items(), first_number))
        study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=self.series)])
        body = item(
            ReferencedFrameOfReferenceSequence=[
                item(FrameOfReferenceUID=self.frame, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[
                item(ROINumber=n, ROIName=name, ReferencedFrameOfReferenceUID=self.frame) for n, (name, _) in numbered
            ],
            ROIContourSequence=[
                item(ReferencedROINumber=n, ContourSequence=[contour(each) for each in contours])
                for n, (_, contours) in numbered[::-1]
            ],
        )
        for element in body.iterall() if undefined_lengths else ():
            element.is_undefined_length = element.VR == "SQ"
        elements = {element.keyword: element for element in body}
        return self._save(path, "RTSTRUCT", uid.RTStructureSetStorage, **elements, **options)

    def save_seg(self, path, masks, kind="BINARY", omit_empty=True, state_step=True, **elements):
        """`masks` maps a name to a mask, or to fractions. Segments are numbered from 1."""
        numbered = list(enumerate(masks.items(), 1))
        layers = {number: mask for number, (_, mask) in numbered}
        if kind == "LABELMAP":
            layers = {None: sum(number * mask for number, mask in layers.items())}
        frames = [
            (number, k, values[:, :, k].T * (200 if kind == "FRACTIONAL" else 1))
            for number, values in layers.items()
            for k in reversed(range(self.shape[2]))
            if values[:, :, k].any() or not omit_empty
        ]
        pixels = np.array([frame[2] for frame in frames]).astype(np.uint8)
        stored = (np.packbits(pixels, bitorder="little") if kind == "BINARY" else pixels).tobytes()
        plane, step = self._plane(), decimals(self.spacing[2])[0]
        measures = item(PixelSpacing=plane["PixelSpacing"], SliceThickness=step)
        measures.update({"SpacingBetweenSlices": step} if state_step else {})
        orientation = item(ImageOrientationPatient=plane["ImageOrientationPatient"])
        shared = item(PixelMeasuresSequence=[measures], PlaneOrientationSequence=[orientation])
        instances = [item(ReferencedSOPInstanceUID=f"1.2.{k + 1}") for k in range(self.shape[2])]
        return self._save(
            path, "SEG", uid.SegmentationStorage, SegmentationType=kind, NumberOfFrames=len(frames),
            **self._pixels(1 if kind == "BINARY" else 8), MaximumFractionalValue=200,
            ReferencedSeriesSequence=[item(SeriesInstanceUID=self.series, ReferencedInstanceSequence=instances)],
            SegmentSequence=[item(SegmentNumber=number, SegmentLabel=name) for number, (name, _) in numbered],
            SharedFunctionalGroupsSequence=[shared],
            PerFrameFunctionalGroupsSequence=[
                item(
                    PlanePositionSequence=[item(ImagePositionPatient=decimals(self.lps([(0, 0, k)])))],
                    **({"SegmentIdentificationSequence": [item(ReferencedSegmentNumber=number)]} if number else {}),
                )
                for number, k, _ in frames
            ],
            PixelData=stored + b"\0" * (len(stored) % 2), **elements,
        )  # fmt: skip
