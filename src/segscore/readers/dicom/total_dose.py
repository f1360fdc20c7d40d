"""Which RTDOSE files of a scan add up to its treatment.

The RTDOSE files of one scan are read together with their RTPLAN. A part that was taken for the whole would make every
limit look met. So whatever is uncertain is refused, and that case's contours are scored without a dose. Messages leave
out the names of files and plans, which often hold the patient's.

- A plan's total (`DoseSummationType` PLAN) or a sum of plans (MULTI_PLAN) is taken, without the parts that it covers.
- Doses of beams or fraction groups are added if the RTPLAN shows that none is missing. Setup fields need none.
- The dose of one session is multiplied by the RTPLAN's number of fractions.
- Parts without their RTPLAN are refused, and so is a total whose maximum is about one fraction of the prescription.
  With `clinical.dose_is_total = true` they are added as they are.
- Several plans are refused, until you select one or `clinical.sum_plans = true` says that all are delivered.
- Two totals of one plan, such as a physical and an effective dose, are refused until you select one.

Doses in other formats are added where a pattern names them as parts: `--dose 'doses/{case}_{part}.nrrd'`. Parts on
different grids are interpolated onto the finest. Where one part's grid ends, the sum is unknown, unless
`clinical.outside_dose = "zero"`.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from segscore.base.errors import InputError
from segscore.base.wording import counted, listed
from segscore.protocol.clinical import ClinicalSettings
from segscore.readers.dicom.plans import SESSION, WHOLE_PLANS, DoseFile, FractionGroup, Plan

_PARTS = ("FRACTION", "BEAM", "BRACHY")
_CHOOSE = "choose with a selection such as `--dose 'export[RTPlanLabel=Final*]'`"
IF_TOTAL = "If this is the total all the same, pass `--set clinical.dose_is_total=true`."


class PlanDose(NamedTuple):
    """The files of one plan, each with the number of times that it is delivered."""

    files: dict[Path, int]
    plan: Plan | None


def plan_doses(
    files: Sequence[DoseFile], plans: Sequence[Plan], settings: ClinicalSettings, source: str
) -> list[PlanDose]:
    by_plans = _by_plans(files)
    if not by_plans:
        raise InputError(f"{source} holds no dose. Export the plan's RTDOSE.")
    if len(by_plans) > 1 and not settings.sum_plans:
        raise InputError(
            f"{source} holds the doses of {len(by_plans)} plans for one scan. If all are delivered, as a plan and "
            f"its boost are, pass `--set clinical.sum_plans=true`. Otherwise {_CHOOSE}."
        )
    if any(count > 1 for count in Counter(plan for covered in by_plans for plan in covered).values()):
        raise InputError(f"{source} holds sums of plans that overlap. Keep one sum, or {_CHOOSE}.")
    known = {frozenset([plan.instance]): plan for plan in plans}
    return [_plan_dose(own, known.get(covered), settings, source) for covered, own in by_plans.items()]


def _by_plans(files: Sequence[DoseFile]) -> dict[frozenset[str], list[DoseFile]]:
    """A copy of a file counts once, and a sum of plans stands for each of them."""
    by_plans = defaultdict(list)
    for file in {own.instance or own.path: own for own in files if own.is_dose}.values():
        is_unnamed_plan = not file.plans and file.summation in WHOLE_PLANS
        by_plans[frozenset([str(file.path)]) if is_unnamed_plan else file.plans].append(file)
    return {covered: own for covered, own in by_plans.items() if not any(covered < other for other in by_plans)}


def _plan_dose(files: list[DoseFile], plan: Plan | None, settings: ClinicalSettings, source: str) -> PlanDose:
    whole = [file for file in files if file.summation in WHOLE_PLANS]
    if len(whole) > 1:
        raise InputError(
            f"{source} holds {len(whole)} different totals of one plan, such as a physical and an effective dose. "
            "Keep one, or choose with a selection such as `--dose 'export[DoseType=PHYSICAL]'`."
        )
    if whole:
        return PlanDose({whole[0].path: 1}, plan)
    if plan and plan.groups and all(map(_says_which_part, files)):
        deliveries: dict[Path, int] = {}
        for number, group in plan.groups.items():
            deliveries |= _group_files([file for file in files if file.group == number], group, source)
        return PlanDose(deliveries, plan)
    if settings.dose_is_total:
        return PlanDose({file.path: 1 for file in files}, None)
    kinds = listed(sorted({file.summation for file in files}))
    cause = "the files do not say which beams they hold" if plan else "no RTPLAN is there to say what is missing"
    raise InputError(
        f"{source} holds only part of a plan ({counted(len(files), 'RTDOSE file')} of the kind {kinds}), and {cause}. "
        f"Export the plan's total dose, or its RTPLAN with every beam, and give their folder. {IF_TOTAL}"
    )


def _says_which_part(file: DoseFile) -> bool:
    part = file.summation.removesuffix(SESSION)
    return part in _PARTS and file.group is not None and (part == "FRACTION" or bool(file.beams))


def _group_files(files: list[DoseFile], group: FractionGroup, source: str) -> dict[Path, int]:
    """Of the ways in which a fraction group may have been exported, the first that is complete."""
    missing = group.beams
    for summation in (part + ending for part in _PARTS for ending in ("", SESSION)):
        own = [file for file in files if file.summation == summation]
        held = Counter(beam for file in own for beam in file.beams or group.beams)
        if any(count > 1 for count in held.values()):
            raise InputError(f"{source} holds two doses of one beam. Export the plan again into an empty folder.")
        if own and group.beams <= held.keys():
            return {file.path: _deliveries(summation, group, source) for file in own}
        missing = min(missing, group.beams - held.keys(), key=len)
    if not missing:
        return {}
    raise InputError(
        f"{source} lacks the dose of beam {listed([str(beam) for beam in sorted(missing)], 8)}, of the "
        f"{len(group.beams)} that its RTPLAN lists. Export every beam, or the plan's total dose."
    )


def _deliveries(summation: str, group: FractionGroup, source: str) -> int:
    if not summation.endswith(SESSION):
        return 1
    if not group.fractions:
        raise InputError(f"{source} holds one fraction, and its RTPLAN does not say of how many. Export the total.")
    return group.fractions


def refuse_one_fraction(highest_gy: float, plan: Plan, source: str) -> None:
    """Some systems export one fraction under the name of the whole. Its maximum is then a fraction's prescription."""
    fractions = sum(group.fractions for group in plan.groups.values())
    if fractions > 1 and 0.9 * plan.prescription_gy < highest_gy * fractions < 1.5 * plan.prescription_gy:
        raise InputError(
            f"{source} reaches only {highest_gy:.3g} Gy, and its RTPLAN prescribes {plan.prescription_gy:g} Gy in "
            f"{fractions} fractions, so it looks like one fraction. Export the dose of all fractions. {IF_TOTAL}"
        )
