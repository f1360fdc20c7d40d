"""Reading options that may differ between sources, as in `--threshold prediction=128`."""

from collections.abc import Mapping
from typing import Any

from segscore.base.errors import InputError
from segscore.base.lists import as_list
from segscore.base.option_words import option
from segscore.protocol.changes import Changes
from segscore.protocol.reading import SIDES

_OF_MESHES = ("mesh_space", "mesh_unit")
OPTIONS_BY_SOURCE = ("spacing", "threshold", "background", "channel_axis", "activation", "first_label", "array")
_COLOURS = {"white": "#ffffff", "black": "#000000"}
ALL = ""


def source_changes(options: Mapping[str, Any], earlier: Mapping[str, Mapping[str, object]]) -> Changes:
    """`earlier` has the protocol's settings by source. A method's name may hold a dot, so they change as a whole."""
    changes: Changes = {}
    sources: dict[str, dict[str, object]] = {}
    for name in (*OPTIONS_BY_SOURCE, *_OF_MESHES):
        if options.get(name) is not None:
            for source, value in _by_source(name, options[name]).items():
                if source == ALL:
                    changes[f"reading.{name}"] = value
                else:
                    sources.setdefault(source, {})[name] = value
    if options.get("one_hot") is not None:
        sides, methods = _with_channels(options["one_hot"])
        changes |= {"reading.one_hot": sides} if sides else {}
        for source, has_channels in methods.items():
            sources.setdefault(source, {})["one_hot"] = has_channels
    if sources:
        changes["reading.sources"] = {**earlier} | {
            name: {**earlier.get(name, {}), **own} for name, own in sources.items()
        }
    return changes


def _by_source(name: str, given: Any) -> dict[str, object]:
    """The values that follow SOURCE= are that source's too, as in `--spacing prediction=3 0.8 0.8`."""
    words: dict[str, list[Any]] = {}
    if isinstance(given, Mapping):
        words = {str(source): as_list(value) for source, value in given.items()}
    else:
        source = ALL
        for word in as_list(given):
            if isinstance(word, str) and "=" in word:
                source, _, word = (part.strip() for part in word.rpartition("="))
            elif name != "spacing":
                source = ALL
            words.setdefault(source, []).append(word)
    return {source: _value(name, own) for source, own in words.items()}


def _value(name: str, words: list[Any]) -> object:
    if name == "spacing":
        return [_number(word, name) for word in words]
    if len(words) != 1:
        flag = name.replace("_", "-")
        raise InputError(
            f"`--{flag}=` takes one value, or one for each input, as in {option(flag, f'prediction={words[0]}')}."
        )
    (word,) = words
    if name == "array" or not isinstance(word, str):
        return word
    text = _COLOURS.get(word.strip().lower(), word.strip().lower())
    return (
        text if name in ("activation", *_OF_MESHES) or text == "none" or text.startswith("#") else _number(text, name)
    )


def _number(word: Any, name: str) -> Any:
    if not isinstance(word, str):
        return word
    try:
        return int(word) if word.strip().lstrip("-").isdecimal() else float(word)
    except ValueError:
        raise InputError(
            f"`--{name.replace('_', '-')}=` takes plain numbers, not {word!r}. "
            "Write decimals with a point, and put spaces between values."
        ) from None


def _with_channels(given: Any) -> tuple[str | None, dict[str, bool]]:
    """Which sides have channels, and what is said of single sources."""
    if isinstance(given, bool):
        return "both" if given else "none", {}
    if isinstance(given, Mapping):
        return None, {str(source): bool(value) for source, value in given.items()}
    words = list(map(str, as_list(given)))
    sides = {word.lower() for word in words} & {*SIDES, "both", "none"}
    methods = {word: True for word in words if word.lower() not in sides}
    return "both" if len(sides - {"none"}) > 1 else min(sides, default=None), methods
