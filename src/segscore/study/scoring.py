"""Scoring one case. This is the function that threads, processes and cluster workers all run."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.base.threads import map_in_threads
from segscore.base.types import Row
from segscore.details.pair import Match, Pair, Scene
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.metrics.catalogue import find_metric
from segscore.metrics.metric import Metric
from segscore.readers.formats import image_suffix
from segscore.study.case import Case, CaseFacts, CaseResult
from segscore.study.loading import LoadedCase
from segscore.study.protocol import Protocol

# Below this, handing structures to threads costs more than it saves.
MIN_RUNS_FOR_THREADS = 20_000
_BLANK = Match("", None, Mask.empty(), Mask.empty())


def score_case(
    case: Case,
    protocol: Protocol,
    *,
    strict: bool = False,
    hotspots: bool = False,
    binary_255: bool = True,
    jobs: int = 1,
) -> CaseResult:
    """Score every method. Unless `strict`, input that is refused becomes error rows and a finding."""
    loaded = LoadedCase(case, protocol, binary_255=binary_255, jobs=jobs)
    metrics = [find_metric(name) for name in protocol.metrics]
    result = CaseResult(case.name, CaseFacts(), [], {}, [], {}, [], [], [])
    for method in case.predictions:
        try:
            scene = loaded.scene(method)
            _add_scene(result, method, scene, protocol, metrics, jobs)
        except InputError as error:
            if strict:
                raise
            _add_scene(result, method, _failed_scene(loaded, str(error)), protocol, metrics, jobs, failed=True)
            result.findings.append(Finding("not-scored", "error", str(error), case.name, method))
    result.findings = _shareable(result.findings, case)
    result.terms_found, result.declared = sorted(loaded.terms_found), loaded.declared
    result.took_255_as_1, result.holds_255_beside_others = (
        loaded.took_255_as_1,
        loaded.holds_255_beside_others,
    )
    return result


def _failed_scene(loaded: LoadedCase, error: str) -> Scene:
    try:
        scene = loaded.reference_scene()
    except InputError:
        return Scene(_NO_GRID, (), _NO_GRID)
    return Scene(scene.grid, tuple(match._replace(error=error) for match in scene.matches), scene.reference_grid)


_NO_GRID = Grid.bare((1, 1, 1), (0, 1, 2), "")


def _add_scene(
    result: CaseResult,
    method: str,
    scene: Scene,
    protocol: Protocol,
    metrics: Sequence[Metric],
    jobs: int,
    failed: bool = False,
) -> None:
    known = scene.grid is not _NO_GRID

    def score(match: Match) -> Row:
        tolerance = protocol.tolerance_for(match.name, match.label)
        pair = Pair(match, scene, protocol.convention, tolerance, protocol, jobs)
        row: Row = {"method": method, "case": result.name, "structure": match.name, "label": match.label}
        row["status"] = pair.status
        for metric in metrics:
            row[metric.name] = metric.value(pair)
        row["tolerance"], row["unit"] = tolerance, scene.grid.unit if known else None
        row["convention"] = protocol.convention.name
        return row

    sizes = [len(match.reference.runs) + len(match.prediction.runs) for match in scene.matches]
    largest_first = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    threads = jobs if sum(sizes) > MIN_RUNS_FOR_THREADS else 1
    rows = map_in_threads(lambda index: score(scene.matches[index]), largest_first, threads)
    result.rows += [row for _, row in sorted(zip(largest_first, rows, strict=True))]
    result.blanks[method] = [score(_BLANK._replace(error="failed" if failed else ""))]
    result.undeclared += [name_key(match.name) for match in scene.matches if match.undeclared]
    result.findings += [replace(finding, case=result.name, method=method) for finding in scene.findings]
    if not failed:
        errors = [f"{match.name}: {match.error}" for match in scene.matches if match.error]
        result.findings += [Finding("not-scored", "error", error, result.name, method) for error in errors]
    if known:
        facts, stored = result.facts, scene.reference_grid
        facts.diagonal, facts.ndim = max(facts.diagonal or 0, scene.grid.diagonal), scene.grid.ndim
        facts.slice_thickness = stored.spacing[stored.axial_axis] if facts.ndim == 3 and stored.unit == "mm" else None


def _shareable(findings: list[Finding], case: Case) -> list[Finding]:
    """Findings without paths, which stay in the run's local file, and with the reference's given once."""
    if not findings:
        return findings
    sources = [("reference", case.reference), *case.predictions.items(), *case.companions.items()]
    paths = {str(p): f"{role}/{case.name}{image_suffix(p)}" for role, p in sources[::-1] if isinstance(p, Path)}
    unique: dict[str, Finding] = {}
    for finding in findings:
        message = finding.message
        for index, path in enumerate(longest_first := sorted(paths, key=len, reverse=True)):
            message = message.replace(path, f"\0{index}\0")
        for index, path in enumerate(longest_first):
            message = message.replace(f"\0{index}\0", paths[path])
        shared = message in unique and finding.severity != "error"
        key = message if finding.severity != "error" else f"{finding.method}\0{message}"
        unique[key] = replace(finding, message=message, method="" if shared else finding.method)
    return list(unique.values())
