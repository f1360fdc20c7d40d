"""A run with some of its methods and structures, in another order and under other names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from segscore.base.errors import InputError, unknown_choice
from segscore.base.names import name_key
from segscore.base.sheet import Sheet
from segscore.base.types import Row
from segscore.runs.input_fields import methods_of_seeds
from segscore.runs.result import Result


def method_names(run: Result) -> dict[str, str]:
    """Each method, by itself: a mapping like that of `structure_names`."""
    return {method: method for method in methods_of_seeds(run.results).values()}


def structure_names(run: Result) -> dict[str, str]:
    """Each structure, by its label and by its name."""
    scores = run.results
    pairs = dict.fromkeys(zip(scores.cells("label"), scores.cells("structure"), strict=True))
    by_label = {str(label): str(name) for label, name in pairs if label is not None}
    return by_label | {name: name for name in scores.names("structure")}


def meant_by(word: str, names: Mapping[str, str]) -> str | None:
    """Letter case and separators count only where they tell two names apart."""
    alike = {name for spelling, name in names.items() if name_key(spelling) == name_key(word)}
    return names.get(word) or (alike.pop() if len(alike) == 1 else None)


def chosen_names(kind: str, words: Iterable[str], names: Mapping[str, str]) -> list[str]:
    chosen = []
    for word in words:
        if (name := meant_by(word, names)) is None:
            raise unknown_choice(kind, word, dict.fromkeys(names.values()))
        chosen.append(name)
    return list(dict.fromkeys(chosen))


def with_structures(run: Result, structures: Sequence[str]) -> Result:
    return _only(run, "structure", structures) if structures else run


def with_methods(run: Result, methods: Sequence[str]) -> Result:
    """A method brings all its seeds."""
    method_of = methods_of_seeds(run.results)
    seeds = [name for method in methods for name in method_of if method_of[name] == method]
    return _only(run, "method", seeds) if methods else run


def _only(run: Result, column: str, names: Sequence[str]) -> Result:
    places = {name: place for place, name in enumerate(names)}

    def kept(rows: list[Row]) -> list[Row]:
        return [row for row in rows if column not in row or row[column] in places]

    rows = sorted(kept(run.results.rows), key=lambda row: places[str(row[column])])
    details = {name: Sheet(sheet.columns, kept(sheet.rows)) for name, sheet in run.details.items()}
    return replace(run, results=run.results.with_rows(rows), details=details)


def renamed(run: Result, methods: Mapping[str, str], structures: Mapping[str, str]) -> Result:
    """Both mappings give the new names by the old."""
    if not methods and not structures:
        return run
    method_of = methods_of_seeds(run.results)
    _refuse_shared_names("method", set(method_of.values()), methods)
    _refuse_shared_names("structure", run.results.names("structure"), structures)
    of_seeds = {name: methods.get(method, method) + name.removeprefix(method) for name, method in method_of.items()}
    columns = {"method": of_seeds, "structure": structures}

    def changed(row: Row) -> Row:
        return row | {column: new[str(row[column])] for column, new in columns.items() if row.get(column) in new}

    details = {name: Sheet(sheet.columns, list(map(changed, sheet.rows))) for name, sheet in run.details.items()}
    return replace(run, results=run.results.with_rows(map(changed, run.results.rows)), details=details)


def _refuse_shared_names(kind: str, old_names: Iterable[str], new_names: Mapping[str, str]) -> None:
    names = [new_names.get(name, name) for name in old_names]
    for name in new_names.values():
        if names.count(name) > 1:
            raise InputError(f"Two {kind}s would be called {name}. Give each its own name in `--rename=`.")
