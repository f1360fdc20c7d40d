"""Which RTDOSE files add up to a treatment. Doses are flat or linear, so each sum is known."""

import numpy as np
import pytest
from dicom_support import Scan, item, square
from pydicom import uid

import segscore
from segscore import InputError


class Export:
    def __init__(self, folder):
        self.folder, self.scan = folder, Scan(np.diag([2, 2, 2, 1.0]))
        self.scan.save_series(folder)
        self.contours = self.scan.save_rtstruct(folder / "rs.dcm", {"Cord": [square((6, 7), 1.5, k) for k in (4, 5)]})
        self.count = 0

    def _path(self):
        self.count += 1
        return self.folder / "doses" / f"{self.count}.dcm"

    def plan(self, name, groups=((30, (1, 2)),), setup=(), prescription=None, label="Plan"):
        def group(number, fractions, beams):
            referenced = [item(ReferencedBeamNumber=beam) for beam in (*beams, *setup)]
            return item(
                FractionGroupNumber=number, NumberOfFractionsPlanned=fractions, ReferencedBeamSequence=referenced
            )

        self.scan._save(
            self._path(), "RTPLAN", uid.RTPlanStorage, SOPInstanceUID=f"1.2.{name}", RTPlanLabel=label,
            FractionGroupSequence=[group(number, *own) for number, own in enumerate(groups, 1)],
            BeamSequence=[item(BeamNumber=beam, TreatmentDeliveryType="SETUP") for beam in setup],
            DoseReferenceSequence=[item(TargetPrescriptionDose=prescription)] if prescription else [],
        )  # fmt: skip

    def dose(self, gray, kind="PLAN", plans=(1,), group=1, beams=(), scan=None, **elements):
        referenced = [item(ReferencedSOPInstanceUID=f"1.2.{name}") for name in plans]
        if "PLAN" not in kind:
            numbers = [item(ReferencedBeamNumber=beam) for beam in beams]
            referenced[0].ReferencedFractionGroupSequence = [
                item(ReferencedFractionGroupNumber=group, ReferencedBeamSequence=numbers)
            ]
        scan = scan or self.scan
        values = np.broadcast_to(gray, scan.shape)
        return scan.save_dose(
            self._path(), values, DoseSummationType=kind, ReferencedRTPlanSequence=referenced, **elements
        )

    def mean(self, dose=None, **settings):
        settings = {f"clinical.{name}": value for name, value in settings.items()}
        result = segscore.evaluate(self.contours, self.contours, dose=dose or self.folder / "doses", settings=settings)
        return result.results.rows[0]["reference_dmean"]


@pytest.fixture
def export(tmp_path):
    return Export(tmp_path)


def test_every_beam_of_the_plan_adds_up_and_a_setup_field_is_none(export):
    export.plan(1, setup=[9])
    export.dose(20, "BEAM", beams=[1])
    with pytest.raises(InputError, match="lacks the dose of beam 2, of the 2"):
        export.mean(dose_is_total=True)
    export.dose(15, "BEAM", beams=[2])
    assert export.mean() == pytest.approx(35)
    export.dose(15.5, "BEAM", beams=[2])
    with pytest.raises(InputError, match="two doses of one beam"):
        export.mean()


def test_a_total_stands_for_its_beams(export):
    export.dose(20, "BEAM", beams=[1])
    export.dose(50)
    export.dose(3, DoseType="ERROR")
    assert export.mean() == pytest.approx(50)


def test_sessions_count_once_for_each_fraction_of_their_group(export):
    export.plan(1, groups=[(25, [1, 2]), (5, [3])])
    export.dose(2, "FRACTION_SESSION", group=1)
    with pytest.raises(InputError, match="lacks the dose of beam 3"):
        export.mean()
    export.dose(3, "BEAM_SESSION", group=2, beams=[3])
    assert export.mean() == pytest.approx(65)


@pytest.mark.parametrize("kind", ["BEAM", "FRACTION", "FRACTION_SESSION", "CONTROL_POINT"])
def test_without_a_plan_a_part_is_refused_until_it_is_said_to_be_all(export, kind):
    lone = export.dose(20, kind, beams=[1])
    for given in (lone, None):
        with pytest.raises(InputError, match=r"no RTPLAN.*clinical\.dose_is_total=true"):
            export.mean(given)
    assert export.mean(lone, dose_is_total=True) == pytest.approx(20)


def test_one_fraction_under_the_name_of_the_whole_is_refused(export):
    export.plan(1, prescription=60)
    export.dose(2.1)
    with pytest.raises(InputError, match="looks like one fraction"):
        export.mean()


def test_plans_add_up_only_when_that_is_stated(export):
    export.plan(1, label="Primary")
    export.plan(2, label="Boost")
    export.dose(50)
    export.dose(16, plans=[2])
    with pytest.raises(InputError, match=r"doses of 2 plans.*clinical\.sum_plans=true"):
        export.mean()
    assert export.mean(sum_plans=True) == pytest.approx(66)
    assert export.mean(f"{export.folder}[RTPlanLabel=boost]") == pytest.approx(16)
    export.dose(66.5, "MULTI_PLAN", plans=[1, 2])
    assert export.mean() == export.mean(sum_plans=True) == pytest.approx(66.5)


def test_two_totals_of_one_plan_are_never_added(export):
    export.dose(50, DoseType="PHYSICAL")
    export.dose(55, DoseType="EFFECTIVE")
    with pytest.raises(InputError, match="2 different totals"):
        export.mean(sum_plans=True)
    assert export.mean(f"{export.folder}[DoseType=PHYSICAL]") == pytest.approx(50)


@pytest.mark.parametrize(
    ("corner_mm", "outside", "boost_gy"), [(7.3, "undefined", 12), (20, "undefined", np.nan), (20, "zero", 0)]
)
def test_a_boost_on_a_grid_of_its_own(export, corner_mm, outside, boost_gy):
    """The contour's centre is at x = 12 mm, and the boost gives x Gy."""
    affine = np.diag([1.5, 1.5, 1.5, 1.0])
    affine[:3, 3] = corner_mm, 8, 5
    boost = Scan(affine, shape=(8, 9, 6), frame=export.scan.frame)
    export.dose(50)
    export.dose((corner_mm + 1.5 * np.arange(8))[:, None, None], plans=[2], scan=boost)
    assert export.mean(sum_plans=True, outside_dose=outside) == pytest.approx(50 + boost_gy, nan_ok=True)


def test_parts_in_other_formats_add_up(tmp_path):
    mask = np.ones((4, 5, 6), np.uint8)
    for name, values in {"mask": mask, "dose_plan": mask * 50.0, "dose_boost": mask * 16.0}.items():
        np.save(tmp_path / name, values)
    result = segscore.evaluate(*[tmp_path / "mask.npy"] * 2, dose=tmp_path / "dose_{part}.npy", spacing=1)
    assert result.results.rows[0]["reference_dmean"] == 66
