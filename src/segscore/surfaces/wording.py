"""A convention in words."""

from segscore.surfaces.convention import Convention

_DIRECTIONS = {"max": "the larger direction", "pooled": "both directions pooled", "mean": "the mean of the directions"}
_PERCENTILES = {
    "linear": "interpolated linearly",
    "index": "at the nearest rank",
    "index-floor": "at the rank rounded down",
    "area": "by cumulative area",
}
_REMARKS = {"plastimatch": "these are Plastimatch's rules on exact distances, whereas its own are approximate"}


def described(convention: Convention) -> str:
    """Every part, as clauses that can follow the convention's name."""
    surface = {
        "voxel": f"centres of boundary voxels ({convention.neighbours} neighbours)",
        "surfel": "voxel corners weighted by area",
        "mesh": "a marching-cubes mesh weighted by area",
        "volume": "every voxel, at distance 0 inside the other mask",
    }[convention.surface]
    clauses = [
        surface,
        convention.target_neighbours != "same" and f"measured to those with {convention.target_neighbours} neighbours",
        convention.triangles == "lorensen" and "Lorensen's triangles, which depend on the orientation",
        convention.flat == "slab" and "a 2D mask as a slab 1 mm thick",
        convention.border == "open" and "no surface at the image border",
        f"percentiles of {_DIRECTIONS[convention.directions]}, {_PERCENTILES[convention.percentile]}",
        convention.means == "volume" and "mean distances over all voxels",
        convention.nsd == "mean" and "NSD as the mean of the two directed shares",
        _REMARKS.get(convention.name.partition("(")[0]),
    ]
    return "; ".join(clause for clause in clauses if clause)
