"""Giving a finished run the scans to show beneath its contours."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from segscore.base.errors import InputError
from segscore.base.wording import counted
from segscore.cases.manifest import NO_FILE, Case, Source
from segscore.cases.pair_files import scans_for
from segscore.cases.resolve_inputs import as_source
from segscore.readers.dicom.find_files import series_beside
from segscore.readers.read_sources import mask_header
from segscore.readers.stream import parsing
from segscore.runs.result import Result


def with_backgrounds(run: Result, image: object) -> Result:
    """Folders of scans pair with cases as they do in `evaluate`. They change no number."""
    if image is None:
        return run
    cases, scan = run.manifest.cases, as_source(image)
    if cases and cases[0].is_on_disk and isinstance(scan, Path):
        return replace(run, backgrounds=scans_for(cases, scan))
    if len(cases) == 1:
        return replace(run, backgrounds={cases[0].name: scan})
    if isinstance(scan, list | tuple) and len(scan) == len(cases):
        return replace(run, backgrounds={case.name: as_source(own) for case, own in zip(cases, scan, strict=True)})
    if not cases:
        raise InputError("The run has no record of input files on this computer, so no scan can be paired with them.")
    raise InputError(
        f"The run has {counted(len(cases), 'case')}. Give `--image=` a folder of scans for files, or else a list."
    )


def with_own_scans(run: Result) -> Result:
    """With the scans that gave the cases their grids. Those that the run was given as images are shown anyway."""
    cases = [case for case in run.manifest.cases if case.companions.image in (None, NO_FILE)]
    return replace(run, backgrounds={case.name: _scan_of_grid(case) for case in cases})


def _scan_of_grid(case: Case) -> Source:
    if case.companions.grid not in (None, NO_FILE):
        return case.companions.grid
    for source in case.mask_sources:
        with suppress(InputError), parsing(case.name):  # the report says which cases have no scan
            if (header := mask_header(source)) and (member := series_beside(header.path)):
                return member
    return NO_FILE
