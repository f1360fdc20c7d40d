"""The protocol's changes to aligned masks. Each step returns a new value, or the same one if it is off."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.base.wording import mid_sentence
from segscore.cases.cut_slices import cut_findings, cut_to_slices
from segscore.masks.cleanup import eroded, largest_component, without_small_components
from segscore.masks.grid import Grid
from segscore.masks.mask import Mask
from segscore.masks.resample import covering_box, isotropic_grid, resampled
from segscore.masks.segmentation import Segmentation, Structure
from segscore.measures.pair import Match, Scene
from segscore.measures.poses import scene_pose
from segscore.measures.slicing import slice_axis, slices_of, whole_slices
from segscore.protocol.schema import Preprocessing, Protocol, SliceSettings


def require_millimetres(reference: Segmentation, steps: Preprocessing) -> None:
    if reference.grid.unit == "px" and (steps.isotropic_mm or steps.erode_mm or steps.min_component_ml):
        raise InputError(
            f"Preprocessing in millimetres needs a spacing, and {mid_sentence(reference.source)} has none. "
            "Give `--spacing=`."
        )


def ignored_keys(protocol: Protocol) -> set[str]:
    """The names and labels of the structures and regions whose voxels are not scored."""
    keys = set(map(name_key, protocol.preprocessing.ignore))
    if protocol.reading.ignore_label is not None:
        keys.add(str(protocol.reading.ignore_label))
    return keys


def keys_of(structure: Structure | Match) -> set[str]:
    """The keys by which a setting may mean this structure."""
    return {str(structure.label), name_key(structure.name or "")}


def without_structures(side: Segmentation, keys: set[str]) -> Segmentation:
    if not keys:
        return side
    return replace(side, structures=tuple(s for s in side.structures if keys.isdisjoint(keys_of(s))))


def on_isotropic_grid(scene: Scene, size_mm: float | None) -> Scene:
    if not size_mm:
        return scene
    # The new voxels are centred on the reference's image, so that every method meets the same reference.
    view = scene.view or scene.grid.box
    grid = isotropic_grid(scene.grid, size_mm, image=view, pose=scene_pose(scene))

    def move(mask: Mask) -> Mask:
        return mask.derived(resampled, scene.grid, grid)

    return replace(
        scene,
        grid=grid,
        view=covering_box(view, scene.grid, grid),
        matches=tuple(_moved(match, move) for match in scene.matches),
        drawn=tuple(replace(structure, mask=move(structure.mask)) for structure in scene.drawn),
        unknown=move(scene.unknown) if scene.unknown else None,
    )


def _moved(match: Match, move: Callable[[Mask], Mask]) -> Match:
    moved = match._replace(reference=move(match.reference), prediction=move(match.prediction), drawings=None)
    if not match.instances:
        return moved
    instances = [tuple(replace(instance, mask=move(instance.mask)) for instance in side) for side in match.instances]
    return moved._replace(instances=tuple(instances))


def with_regions(scene: Scene, regions: dict[str, Mask], ignored: Collection[str]) -> Scene:
    if not regions:
        return scene
    hidden = [mask & Mask.filling(scene.grid.box) for name, mask in regions.items() if name_key(name) in ignored]
    scored = {name: mask for name, mask in regions.items() if name_key(name) not in ignored}
    return replace(_hiding(scene, hidden), regions=scored)


def _hiding(scene: Scene, masks: list[Mask]) -> Scene:
    return replace(scene, unknown=Mask.union([*masks, scene.unknown or Mask.empty()]) or None)


def cleaned(scene: Scene, steps: Preprocessing) -> Scene:
    """Cut to the slices that are scored, and then cleaned up."""
    if steps.reference_slices_only or steps.shared_slices_only:
        scene = replace(scene, matches=tuple(_cut(match, scene.grid, steps) for match in scene.matches))
    if not steps.cleans:
        return scene

    def clean(match: Match) -> Match:
        reference = _cleaned_mask(match.reference, scene.grid, steps) if steps.apply_to == "both" else match.reference
        return match.with_masks(reference, _cleaned_mask(match.prediction, scene.grid, steps))

    return _with_each(scene, clean)


def _cut(match: Match, grid: Grid, steps: Preprocessing) -> Match:
    if not keys_of(match).isdisjoint(map(name_key, steps.shared_slices_only)):
        return cut_to_slices(match, grid, cuts_reference=True)
    if not keys_of(match).isdisjoint(map(name_key, steps.reference_slices_only)):
        return cut_to_slices(match, grid, cuts_reference=False)
    return match


def _with_each(scene: Scene, change: Callable[[Match], Match]) -> Scene:
    """The uncut masks, which give the dose, change in the same way."""
    matches = (change(match)._replace(uncut=match.uncut and change(match.uncut)) for match in scene.matches)
    return replace(scene, matches=tuple(matches))


def _cleaned_mask(mask: Mask, grid: Grid, steps: Preprocessing) -> Mask:
    if mask and steps.min_component_ml:
        mask = without_small_components(mask, grid, steps.min_component_ml)
    if steps.keep_largest:
        mask = largest_component(mask, grid)
    if steps.erode_mm:
        mask = eroded(mask, grid, steps.erode_mm)
    return mask


def cleaning_findings(before: Scene, after: Scene) -> list[Finding]:
    if after is before:
        return []
    findings = [finding for match in after.matches for finding in cut_findings(match, after.grid)]
    changes = zip(before.matches, after.matches, strict=True)
    if lost := [new.name for old, new in changes if old.reference and not new.reference]:
        message = f"Preprocessing leaves nothing of the reference's {', '.join(lost)}, which counts as empty."
        findings.append(Finding("erased", "warning", message))
    return findings


def on_annotated_slices(scene: Scene, slices: SliceSettings) -> Scene:
    """Slices on which nothing was drawn are not scored. Nor, if so set, is a structure where it was not drawn."""
    if slices.annotated_only == "off":
        return scene
    grid, axis = scene.grid, slice_axis(scene.grid, slices)

    def undrawn(drawn: Mask) -> Mask:
        # Where nothing was drawn, every slice counts: a false structure must still be seen.
        if not drawn:
            return Mask.empty()
        indices = set(range(grid.shape[axis])) - slices_of(drawn, axis).keys()
        return whole_slices(sorted(indices), grid, axis)

    if slices.annotated_only == "structure":
        scene = _with_each(scene, lambda m: m.with_masks(m.reference, m.prediction - undrawn(m.reference)))
    return _hiding(scene, [undrawn(Mask.union(structure.mask for structure in scene.drawn))])


def without_unknown_voxels(scene: Scene) -> Scene:
    if not (unknown := scene.unknown):
        return scene
    return _with_each(scene, lambda match: match.with_masks(match.reference - unknown, match.prediction - unknown))
