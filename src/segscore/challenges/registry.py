"""Finding a benchmark by its name."""

from collections.abc import Sequence

from segscore.base.errors import unknown_choice
from segscore.base.names import name_key
from segscore.challenges import (
    acdc,
    atm,
    autopet,
    brats,
    flare,
    hecktor,
    hovernet,
    isles,
    kits,
    nnunet,
    stardist,
    synapse,
    wmh,
)
from segscore.challenges.challenge import Challenge
from segscore.challenges.own import OWN, own_challenge
from segscore.metrics.metric import Metric

MODULES = (nnunet, brats, kits, flare, synapse, acdc, isles, autopet, wmh, hecktor, atm, hovernet, stardist)
CHALLENGES: dict[str, Challenge] = {own.name: own for module in MODULES for own in module.CHALLENGES}
_BY_KEY = {name_key(name): own for name, own in (CHALLENGES | {"synapse-transunet": CHALLENGES["synapse"]}).items()}


def find_challenge(name: str, metrics: Sequence[Metric] = ()) -> Challenge:
    """Whatever its letter case. `metrics` are the protocol's, of which a challenge of one's own is made."""
    if name_key(name) == OWN:
        return own_challenge(metrics)
    if name_key(name) not in _BY_KEY:
        raise unknown_choice("challenge", name.lower(), [*CHALLENGES, OWN])
    return _BY_KEY[name_key(name)]
