"""What the source keeps lists of: formats, limits, conventions, tasks and challenges."""

import json
from collections.abc import Iterator
from types import ModuleType

from msgspec.structs import asdict

from generate.markdown import blocks, code, definition, docstring, table
from segscore.base import limits as largest
from segscore.base.text_table import MAX_TEXT_BYTES
from segscore.challenges.challenge import Challenge
from segscore.challenges.registry import MODULES
from segscore.protocol.convention import NAMED, Convention
from segscore.protocol.tasks import METRIC_GROUPS, TASK_SETTINGS, TASKS
from segscore.readers.registry import VOXEL_FORMATS
from segscore.surfaces.cells import MAX_CELLS
from segscore.surfaces.lattice import MAX_FILLED_VOXELS
from segscore.surfaces.smooth import MAX_SMOOTH_CELLS


def voxel_formats() -> str:
    return blocks(
        definition(f"{own.name[0].upper()}{own.name[1:]}: {code(own.endings)}", docstring(own.open_voxels.__module__))
        for own in VOXEL_FORMATS
    )


def limits() -> str:
    counts = {
        "Voxels of an image": largest.MAX_VOXELS,
        "Voxels along an axis": largest.MAX_AXIS_VOXELS,
        "Labels, segments, ROIs or layers in a file; pieces of a mesh": largest.MAX_LABELS,
        "Time points of a SEG": largest.MAX_FRAMES,
        "Contour points in a file": largest.MAX_CONTOUR_POINTS,
        "Triangles of a mesh": largest.MAX_TRIANGLES,
        "Megabytes of a mesh file": largest.MAX_MESH_BYTES >> 20,
        "Megabytes of a text input": MAX_TEXT_BYTES >> 20,
        "Surface cells of one mask, under `surfel` and `mesh`": MAX_CELLS,
        "The same under `smooth`": MAX_SMOOTH_CELLS,
        "Voxels of one mask, under `simpleitk` and `pymia`": MAX_FILLED_VOXELS,
    }
    return table(["What", "At most"], ((what, f"{count:,}") for what, count in counts.items()))


def presets() -> str:
    usual = asdict(Convention())
    names_by_parts: dict[str, list[str]] = {}
    for name, preset in NAMED.items():
        parts = [f"{part}={value}" for part, value in asdict(preset).items() if part != "name" and value != usual[part]]
        names_by_parts.setdefault(code(parts) or "none", []).append(name)
    rows = ((code(names), parts) for parts, names in names_by_parts.items())
    return table(["Preset", "Parts that are not the default"], rows)


def tasks() -> str:
    entries = []
    for name, metrics in METRIC_GROUPS.items():
        sections = TASK_SETTINGS.get(name, {}).items()
        changes = [f"{section}.{key} = {json.dumps(value)}" for section, own in sections for key, value in own.items()]
        kind = "a task" if name in TASKS else "a group of metrics"
        entries.append(definition(f"`{name}`, {kind}", code(metrics), f"It sets {code(changes)}." if changes else ""))
    return blocks(entries)


def challenges() -> str:
    return blocks(block for module in MODULES for block in _benchmark(module))


def _benchmark(module: ModuleType) -> Iterator[str]:
    summary = (module.__doc__ or "").partition("\n")[0]
    yield f"## {module.CHALLENGES[0].title.partition(' ')[0]}"
    yield summary
    yield docstring(module.__name__)
    yield table(["`--challenge`", "Structures"], ((f"`{own.name}`", _structures(own)) for own in module.CHALLENGES))
    presets_by_rule: dict[str, list[str]] = {}
    for challenge in module.CHALLENGES:
        for caveat in challenge.caveats:
            presets_by_rule.setdefault(caveat.rule.removesuffix(","), []).append(challenge.name)
    if presets_by_rule:
        yield "A warning says where one of these official rules changed a number:"
        yield "\n".join(f"- Under {code(names)}, {rule}." for rule, names in presets_by_rule.items())


def _structures(challenge: Challenge) -> str:
    if challenge.of_instances:
        return "instances"
    selections = (name if name == labels else f"{name}={labels}" for name, labels in challenge.labels.items())
    return code(selections) or "those of the data set"
