"""A convention in words."""

from segscore.protocol.convention import Convention

_DIRECTIONS = {"max": "the larger direction", "pooled": "both directions pooled", "mean": "the mean of the directions"}
_PERCENTILES = {
    "linear": "interpolated linearly",
    "index": "at the nearest rank",
    "index-floor": "at the rank rounded down",
    "area": "by cumulative weight",
}
_REMARKS = {"plastimatch": "these are Plastimatch's rules on exact distances, whereas its own are approximate"}


def described(convention: Convention, ndim: int = 3) -> str:
    """Every part, as clauses that can follow the convention's name."""
    voxel, area, mesh = ("voxel", "area", "cubes mesh") if ndim == 3 else ("pixel", "length", "squares outline")
    outline = "surface" if ndim == 3 else "outline"

    def neighbours(in_3d: int) -> str:
        return f"{in_3d if ndim == 3 else 4 if in_3d == 6 else 8} neighbours"

    surface = {
        "voxel": f"centres of boundary {voxel}s ({neighbours(convention.neighbours)})",
        "surfel": f"{voxel} corners weighted by {area}",
        "mesh": f"a marching-{mesh} weighted by {area}",
        "smooth": f"a smooth {outline} that separates exactly the same {voxel}s, weighted by {area}",
        "volume": f"every {voxel}, at distance 0 inside the other mask",
        "contour": "polygons as prisms of their slice's thickness, weighted by area, also for volume, overlap and dose",
    }[convention.surface]
    clauses = [
        surface,
        convention.target_neighbours != "same" and f"measured to those with {neighbours(convention.target_neighbours)}",
        convention.triangles == "lorensen" and ndim == 3 and "Lorensen's triangles, which depend on the orientation",
        convention.flat == "slab" and ndim == 2 and "a 2D mask as a slab 1 mm thick",
        convention.border == "open" and "no surface at the image border",
        f"percentiles of {_DIRECTIONS[convention.directions]}, {_PERCENTILES[convention.percentile]}",
        convention.means == "volume" and f"mean distances over all {voxel}s",
        convention.nsd == "mean" and "NSD as the mean of the two directed shares",
        _REMARKS.get(convention.name.partition("(")[0]),
    ]
    return "; ".join(clause for clause in clauses if clause)
