"""A challenge's protocol under the user's own settings, and what those do to the official scores.

Every listed structure is scored in every case. The score over cases is the mean of the defined values, unless a preset
says otherwise. All take the spacing as a 32-bit float, and allow no slack at a tolerance. A 3D array needs `spacing`
even where the official score is in voxels, because segscore's own distances do.

`--labels` gives the official structures your numbers. A single label that it does not name is taken to be in neither
mask, with a warning, and a region that it does not define is refused. Without it, a warning names any label that the
benchmark does not know. Under `nnunet` and both Synapse presets, `--labels` chooses and names the structures freely.

- `--metrics`, `--task`, `--tolerance`, `--convention`, `[lesions]` and `[empty]` change segscore's own scores alone.
- `keep_largest`, `min_component_ml`, `erode_mm` and `--ignore-label` change the official scores too, with a warning.
  Under `nnunet` and `wmh2017`, an ignore label is official.
- Other preprocessing, `--exclude`, `[scope]`, `slices.annotated_only`, `--instances` and `--names tg263` are refused.

An entry's own `dataset.json` is not read, except under `nnunet`.

All official codes but HECKTOR's compare the arrays index by index. segscore aligns the masks by their headers, warns if
that made a difference, and refuses grids that do not fit. `--same-grid` compares them as the official codes do. BraTS,
KiTS and autoPET take the spacing from the prediction, and segscore takes the reference's.

`python benchmarks/challenges.py` holds the presets to values that the official codes gave on real masks, to one part in
100,000. It has such values for all but `brats2021`, `brats2023-ssa`, `brats2023-ped` and `synapse-nnformer`, which
follow a reading of their code.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.names import name_key
from segscore.base.option_words import option
from segscore.base.wording import counted, listed
from segscore.challenges.challenge import Challenge
from segscore.challenges.own import OWN
from segscore.challenges.registry import find_challenge
from segscore.protocol.labels import Selection, parse_labels
from segscore.protocol.schema import Protocol
from segscore.protocol.tables import Tables, protocol_differences, protocol_from_tables

# Settings, or their beginnings, by what they do to an official score.
_OF_PREDICTION = tuple(f"preprocessing.{name}" for name in ("min_component_ml", "keep_largest", "erode_mm"))
_OF_WHAT_IS_SCORED = ("preprocessing.", "scope.", "slices.annotated_only", "reading.nomenclature")
_OF_MASKS = (*_OF_PREDICTION, "lesions.split_binary")
_OF_RESULTS_ALONE = {
    "tolerance": ("tolerance",),
    "convention": ("convention.",),
    "rules for lesions": ("lesions.rules", "lesions.neighbours", "lesions.matching", "lesions.min_iou"),
    "rules for empty masks": ("empty.",),
}
Declared = Iterable[tuple[str, int | tuple[int, ...]]]  # the names of the dataset.json files, with their labels


def challenge_protocol(tables: Mapping[str, Any], source: str) -> Protocol:
    """The protocol of settings that name a challenge. Giving it back changes nothing."""
    given = protocol_from_tables(tables, source)
    challenge = find_challenge(str(given.challenge))
    if challenge.name == OWN:
        if given.empty.failed == "exclude":
            raise InputError('In a challenge, empty.failed = "exclude" would reward a miss. Choose a penalty.')
        return protocol_from_tables({**tables, "challenge": OWN}, source)
    _refuse_other_scope(challenge, given)
    labels = _labels(challenge, given.labels)
    completed = _with_defaults(tables, challenge, labels)
    completed.update(challenge=challenge.name, labels=labels)
    if challenge.of_instances:
        # Official codes take each value for one instance, even if it is the only one.
        completed["lesions"] = {"split_binary": False, **completed.get("lesions", {}), "instances": True}
    return protocol_from_tables(completed, source)


def _with_defaults(tables: Mapping[str, Any], challenge: Challenge, labels: Sequence[Selection]) -> Tables:
    defaults = dict(challenge.settings)
    # A structure's own tolerance would override the one that the user gives for all.
    by_structure = defaults.pop("tolerances", {})
    if by_structure and "tolerance" not in tables:
        own = set(map(name_key, tables.get("tolerances", ())))
        names = [selection.title for selection in labels if name_key(selection.title) not in own]
        defaults["tolerances"] = {name: by_structure[name] for name in names}
    completed = defaults | dict(tables)
    for section, settings in defaults.items():
        if isinstance(settings, Mapping):
            completed[section] = {**settings, **tables.get(section, {})}
    return completed


def _changed(protocol: Protocol, usual: Protocol, beginnings: tuple[str, ...]) -> list[str]:
    return [setting for setting in protocol_differences(usual, protocol) if setting.startswith(beginnings)]


def _refuse_other_scope(challenge: Challenge, given: Protocol) -> None:
    settings = [own for own in _changed(given, Protocol(), _OF_WHAT_IS_SCORED) if own not in _OF_PREDICTION]
    if given.lesions.instances and not challenge.of_instances:
        settings.append("lesions.instances")
    if given.labels and challenge.of_instances:
        settings.append("`--labels=`")
    if settings:
        raise InputError(
            f"With {listed(settings)}, the scores would not be those of {challenge.title}, which has its own rules "
            "for what is scored. Leave that out, or leave out `--challenge=`."
        )


def _official_labels(spellings: Mapping[str, str]) -> list[Selection]:
    """A label that has no name goes by its number."""
    return parse_labels([terms if name == terms else f"{name}={terms}" for name, terms in spellings.items()])


def _labels(challenge: Challenge, given: Sequence[Selection]) -> list[Selection]:
    """The official structures in the user's numbering. One that is not named is in no file."""
    official = _official_labels(challenge.labels)
    if not (given and challenge.has_fixed_structures):
        return list(given or official)
    if len(official) == len(given) == 1:
        return [Selection(given[0].reference, official[0].name, given[0].prediction)]
    known = {name_key(own.title): own for own in (*_official_labels(challenge.parts), *official)}
    named = {name_key(own.title): own for own in given}
    example = option("labels", *official)
    if unknown := [own.title for key, own in named.items() if key not in known]:
        raise InputError(
            f"{challenge.title} has no structure {unknown[0]!r}. Give each of its structures the numbers "
            f"that it has in your files. The official ones are {example}."
        )
    by_number = {known[key].reference[0]: own for key, own in named.items() if len(known[key].reference) == 1}
    labels = []
    for own in official:
        if name_key(own.title) in named:
            labels.append(_united(own.title, [named[name_key(own.title)]]))
        elif by_number.keys() >= set(own.reference):
            labels.append(_united(own.title, [by_number[number] for number in own.reference]))
        elif len(own.reference) > 1:
            parts = listed([part.title for part in known.values() if len(part.reference) == 1])
            raise InputError(
                f"`--labels=` does not say which labels make up {own.title}. Give your number for each of {parts}; "
                f"or give every region, whose official numbers are {example}."
            )
    return labels


def _united(name: str, parts: Sequence[Selection]) -> Selection:
    reference = tuple(dict.fromkeys(term for part in parts for term in part.reference))
    prediction = tuple(dict.fromkeys(term for part in parts for term in part.prediction or part.reference))
    return Selection(reference, name, () if prediction == reference else prediction)


def unknown_labels(challenge: Challenge, protocol: Protocol, held: Sequence[int]) -> list[int]:
    """Those of a mask's labels that the official numbering lacks, unless the user has given another."""
    if not (challenge.has_fixed_structures and list(protocol.labels) == _official_labels(challenge.labels)):
        return []
    terms = {term for selection in protocol.labels for term in selection.terms}
    return [label for label in held if terms and terms.isdisjoint(("*", str(label)))]


def _about_declared_regions(challenge: Challenge, protocol: Protocol, declared: Declared) -> list[Finding]:
    """nnU-Net renumbers the labels of BraTS, and its dataset.json shows that."""
    official = _official_labels(challenge.labels)
    if not (challenge.has_fixed_structures and official and list(protocol.labels) == official):
        return []
    regions = [set(selection.reference) for selection in official]
    for name, labels in [*protocol.reading.names.items(), *declared]:
        if isinstance(labels, tuple) and len(labels) > 1 and set(map(str, labels)) not in regions:
            message = (
                f"The data set's {name} is the labels {'+'.join(map(str, labels))}, which is no region of "
                f"{challenge.title}. If the predictions still have the data set's numbers, their scores are too low. "
                "Give each region its numbers in reference and prediction with `--labels=`, as in TC=1+3:2+3."
            )
            return [Finding("official-labels", "warning", message)]
    return []


def departures(challenge: Challenge, protocol: Protocol, declared: Declared) -> list[Finding]:
    """What the user's settings do to the official scores."""
    if challenge.name == OWN:
        return []
    findings = []
    usual = challenge_protocol({"challenge": challenge.name, "labels": protocol.labels}, challenge.title)
    of_masks = _OF_MASKS if challenge.has_ignore_label else (*_OF_MASKS, "reading.ignore_label")
    if changes := _changed(protocol, usual, of_masks):
        message = f"The official scores are those of the masks after {listed(changes)}, and not of their files."
        findings.append(Finding("official-cleaned", "warning", message))
    if kinds := [kind for kind, settings in _OF_RESULTS_ALONE.items() if _changed(protocol, usual, settings)]:
        message = (
            f"The official scores keep the rules of {challenge.title}. "
            f"Only segscore's own scores follow your {listed(kinds)}."
        )
        findings.append(Finding("official-unchanged", "note", message))
    findings += _about_declared_regions(challenge, protocol, declared)
    named = {selection.title for selection in protocol.labels}
    if challenge.has_fixed_structures and (unnamed := [name for name in challenge.labels if name not in named]):
        message = (
            f"`--labels=` does not name {listed(unnamed)}, so they count as in neither mask, which most "
            "benchmarks score as perfect. Name them too before you quote the mean over structures."
        )
        findings.append(Finding("official-unnamed", "warning", message))
    elif challenge.labels and len(named) != len(challenge.labels):
        message = (
            f"`--labels=` chooses {counted(len(named), 'structure')}. "
            f"The official mean is over {len(challenge.labels)}."
        )
        findings.append(Finding("official-unnamed", "warning", message))
    return findings
