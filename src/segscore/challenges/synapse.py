"""Synapse: eight organs of BTCV, scored by either of the two scripts that most papers use.

Both give Dice, and MedPy's HD95 in voxels. Papers print that as "mm", but on 5 mm slices 229.9 mm can come out as 69.8.

`synapse`, or `synapse-transunet`, is the script of TransUNet. A missed or absent organ scores 0 and 0, and a spurious
one 1 and 0. `synapse-nnformer` is that of nnFormer and UNETR++. A missed or spurious organ scores 0 and 0, and an
absent one 1 and 0.
"""

from collections.abc import Callable
from functools import partial

from segscore.challenges.challenge import Caveat, Challenge, Ranking, Values
from segscore.challenges.measuring import diagonal_in_voxels, dice, distances, in_voxels
from segscore.measures.pair import Pair


def _hd95(pair: Pair) -> float:
    return distances(in_voxels(pair), "medpy").percentile(95) if pair.status == "ok" else 0.0


def _transunet(pair: Pair) -> Values:
    return {"dice": 1.0 if pair.status == "spurious" else dice(pair, if_absent=0), "hd95": _hd95(pair)}


def _nnformer(pair: Pair) -> Values:
    return {"dice": dice(pair, if_absent=1), "hd95": _hd95(pair)}


def _worst(pair: Pair) -> Values:
    return {"dice": 0, "hd95": diagonal_in_voxels(pair)}


def _hd95_in_mm(pair: Pair) -> Values:
    return {"hd95": distances(pair, "medpy").percentile(95)}


def _where(status: str, values: Callable[[Pair], Values]) -> Callable[[Pair], Values]:
    return lambda pair: values(pair) if pair.status == status else {}


_IN_VOXELS = Caveat("official-voxels", "HD95 is in voxels and not in mm", _where("ok", _hd95_in_mm))
_MISSED = Caveat("official-missed", "a missed organ scores HD95 0", _where("missed", _worst))
_spurious = partial(Caveat, "official-spurious", without=_where("spurious", _worst))
_script = partial(
    Challenge,
    worst=_worst,
    ranking=Ranking({"dice": "higher", "hd95": "lower"}),
    has_fixed_structures=False,  # repositories number and name the organs in many ways
    settings={"metrics": ["dice", "hd95"], "convention": "medpy"},
)
CHALLENGES = (
    _script(
        "synapse",
        "Synapse (TransUNet's script)",
        score=_transunet,
        labels={str(label): str(label) for label in range(1, 9)},
        caveats=(
            _spurious("a spurious organ scores Dice 1 and HD95 0"),
            _MISSED,
            Caveat(
                "official-absent",
                "an organ that neither mask holds scores Dice 0, which one false voxel would turn into 1,",
                _where("absent", lambda pair: {"dice": 1}),
            ),
            _IN_VOXELS,
        ),
    ),
    _script(
        "synapse-nnformer",
        "Synapse (nnFormer's script)",
        score=_nnformer,
        labels={
            **{"spleen": "1", "right_kidney": "2", "left_kidney": "3", "gallbladder": "4"},
            **{"liver": "6", "stomach": "7", "aorta": "8", "pancreas": "11"},
        },
        caveats=(_spurious("a spurious organ scores HD95 0"), _MISSED, _IN_VOXELS),
    ),
)
