"""Which structure of the prediction answers which structure of the reference.

- If neither mask has names, structures match by number.
- If both have, they match by name, whatever the letter case and separators, and never by number. A predicted name that
  no reference of the run has is `unpaired`.
- If only one has names, they match by number where both hold the same labels, and a lone structure matches a lone
  structure. Otherwise `--labels` or `--names` must say what is meant.

Structures of one file that have exactly the same name, such as several lesions, are scored as one, with a warning.
"""

from collections.abc import Iterable, Sequence

from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.base.lazy import lazy
from segscore.base.names import name_key, near_name, side_of
from segscore.base.option_words import option
from segscore.base.organs.standard_names import is_organ
from segscore.base.wording import mid_sentence
from segscore.cases.name_structures import NOTHING, Side, title_of, united
from segscore.masks.drawing import Drawing, Drawings
from segscore.masks.segmentation import Segmentation, Structure
from segscore.measures.pair import Match
from segscore.protocol.labels import Selection, Terms, as_term

Couple = tuple[Structure | None, Structure | None]  # the reference's, and the prediction's
MAX_SUGGESTIONS = 50


class Matcher:
    """Matches by name where both sides have names, and by number where neither has.

    Where only one has, numbers match if that is beyond doubt, and otherwise `--labels` must say what is meant.
    """

    def __init__(self, reference: Segmentation, prediction: Segmentation) -> None:
        self.ours, self.theirs = Side(reference), Side(prediction)
        self.terms_found: set[str] = set()  # the terms of the selections that occur on either side
        self._findings: list[Finding] = []

    @property
    def findings(self) -> tuple[Finding, ...]:
        return *self.ours.findings, *self.theirs.findings, *self._findings

    def matches(self, selections: Sequence[Selection]) -> list[Match]:
        """The selected structures, or else all."""
        ours, theirs = self.ours, self.theirs
        if selections:
            matches = [self._selected(selection) for selection in selections]
            if ours.has_names and theirs.has_names:
                missed = (s for s, match in zip(selections, matches, strict=True) if not match.prediction)
                self._suggest_names(filter(None, (ours.find("+".join(s.reference)) for s in missed)))
            return matches
        if not (ours.has_names or theirs.has_names):
            matches = []
            for label in sorted(ours.by_label | theirs.by_label):
                own, other = ours.by_label.get(label, NOTHING), theirs.by_label.get(label, NOTHING)
                matches.append(self._joined(str(label), label, own, other))
            return matches
        if ours.has_names and theirs.has_names:
            self._suggest_names(ours.entries.values())
            titles = (title_of(structure) for structure in (ours.entries | theirs.entries).values())
            return [self._match(ours.named(title), theirs.named(title)) for title in titles]
        if self.couples_by_number is None:
            raise self._doubt()
        if ours.held and theirs.held:
            named, plain = (ours, theirs) if ours.has_names else (theirs, ours)
            how = "as each holds one" if len(plain.held) == 1 else "by number"
            message = (
                f"{plain.source} has no names, "
                f"so its structures were matched with those of {mid_sentence(named.source)} {how}."
            )
            self._findings.append(Finding("matched-by-number", "note", message))
        return [self._match(*couple) for couple in self.couples_by_number]

    def _match(self, own: Structure | None, other: Structure | None) -> Match:
        undeclared = own is None and self.ours.has_names and other is not None and other.name is not None
        own, other = own or NOTHING, other or NOTHING
        label = own.label if own is not NOTHING or other.name else other.label
        name = own.name or other.name or str(label)
        return self._joined(name, label, own, other, undeclared)

    def _joined(
        self, name: str, label: int | None, own: Structure, other: Structure, undeclared: bool = False
    ) -> Match:
        drawings = None
        if self.ours.segmentation.is_drawn and self.theirs.segmentation.is_drawn:
            drawings = Drawings.of(*(side.drawing if side.mask else side.drawing or Drawing() for side in (own, other)))
        return Match(
            name, label, own.mask, other.mask, undeclared, own.error or other.error, bool(own.error), drawings=drawings
        )

    @lazy
    def couples_by_number(self) -> list[Couple] | None:
        """For sides of which one has names. None where their numbers may mean different things."""
        named, plain = (self.ours, self.theirs) if self.ours.has_names else (self.theirs, self.ours)
        declared, labels = named.segmentation.structures, {structure.label for structure in plain.held}
        lone = named.held or declared
        if not labels or labels in ({s.label for s in named.held}, {s.label for s in declared}):
            partners: dict[str, list[Structure]] = {name_key(title_of(s)): [] for s in declared}
            for structure in declared:
                if structure.label is not None and structure.label in labels:
                    partners[name_key(title_of(structure))].append(plain.by_label[structure.label])
            couples: list[Couple] = [
                (entry, united(partners[key], partners[key][0].label) if partners.get(key) else None)
                for key, entry in named.entries.items()
            ]
        elif len(lone) == len(labels) == 1:
            lone_key = name_key(title_of(lone[0]))
            couples = [(entry, plain.held[0] if key == lone_key else None) for key, entry in named.entries.items()]
        elif named is self.theirs and not named.held:  # nothing was predicted, whatever the numbers mean
            table = named.segmentation.label_names
            couples = [(Structure(NOTHING.mask, None, table.get(s.label or 0)), s) for s in plain.held]
        else:
            return None
        return couples if named is self.ours else [(own, other) for other, own in couples]

    def _doubt(self) -> InputError:
        named = self.ours if self.ours.has_names else self.theirs
        name = next((as_term(structure.name) for structure in named.held if structure.name), "liver")
        example = f"{name}:1" if named is self.ours else f"{name}=1:{name}"
        return InputError(
            f"Only one of {mid_sentence(self.ours.source)} and {mid_sentence(self.theirs.source)} names its "
            "structures, and their numbers differ.\n"
            f"  reference:  {self.ours.listing()}\n  prediction: {self.theirs.listing()}\n"
            f"Say what is meant as NAME=REFERENCE:PREDICTION, such as {option('labels', example)}, "
            "or name the numbers with `--names=`."
        )

    def _selected(self, selection: Selection) -> Match:
        terms = self._terms(selection.reference)
        if selection.prediction or terms == ["*"]:
            own = [self._noted(term, self.ours.find(term)) for term in terms]
            other = [self._noted(term, self.theirs.find(term)) for term in self._terms(selection.prediction) or terms]
            undeclared = False
        else:
            couples = self._couples(terms, selection.name)
            for term, couple in zip(terms, couples, strict=True):
                self._noted(term, couple[0] or couple[1])
            own, other = [couple[0] for couple in couples], [couple[1] for couple in couples]
            undeclared = not any(own) and any(self._match(*couple).undeclared for couple in couples)
        name, label = selection.title, None
        if len(terms) == 1:
            label = own[0].label if own[0] else int(terms[0]) if terms[0].isdecimal() else None
            candidates = [*own, *other] if len(other) == 1 else own
            name = selection.name or next((s.name for s in candidates if s and s.name), name)
            if terms[0].isdecimal() and not selection.name and sum(s.name == name for s in self.ours.held) > 1:
                name = f"{name} ({label})"  # one of several lesions that share a name
        ours, theirs = united([s for s in own if s]), united([s for s in other if s])
        return self._joined(name, label, ours, theirs, undeclared)

    def _terms(self, terms: Terms) -> list[str]:
        """A name such as PTV+5 is one term, if either side knows it."""
        joined = "+".join(terms)
        if len(terms) > 1 and (self.ours.named(joined) or self.theirs.named(joined)):
            return [joined]
        return list(terms)

    def _noted(self, term: str, structure: Structure | None) -> Structure | None:
        if structure and structure.mask is not NOTHING.mask:  # more than an entry of a label table
            self.terms_found.update([term, *term.split("+")])
        return structure

    def _couples(self, terms: list[str], name: str | None) -> list[Couple]:
        """What each term means on both sides, where the prediction's terms are not given."""
        ours, theirs = self.ours, self.theirs
        if ours.has_names == theirs.has_names:
            found = [ours.find(term) for term in terms]
            titles = [title_of(own) if own else term for term, own in zip(terms, found, strict=True)]
            return list(zip(found, map(theirs.named if theirs.has_names else theirs.find, titles), strict=True))
        named, plain = (ours, theirs) if ours.has_names else (theirs, ours)
        certain = self.couples_by_number or []
        known: dict[str, Couple] = {str(own.label): (own, other) for own, other in certain if own}
        known |= {name_key(s.name): couple for couple in certain for s in couple if s and s.name}
        are_known = all(name_key(term) in known for term in terms)
        are_numbers = all(term.isdecimal() for term in terms)
        namesake = named.named(name) if name and are_numbers else None
        if namesake and not (str(namesake.label) in terms and (named is ours or are_known)):
            # liver=6 gives one side's name for a structure, and the other side's number.
            return [(namesake, other) if named is ours else (other, namesake) for other in map(plain.find, terms)]
        if are_known:
            return [known[name_key(term)] for term in terms]
        if not are_numbers:
            if self.couples_by_number is None or (plain.held and not named.held):
                raise self._doubt()
            return [known.get(name_key(term), (None, None)) for term in terms]
        if named.held and not named.by_label:
            raise self._doubt()
        return [(ours.find(term), theirs.find(term)) for term in terms]

    def _suggest_names(self, wanted: Iterable[Structure]) -> None:
        """For reference structures that the prediction lacks: a near name, or the only one that it has."""
        theirs = self.theirs.entries
        lacking = [s.name for s in wanted if s.name and s.mask and name_key(s.name) not in theirs]
        unknown = [s.name for s in theirs.values() if s.name and s.mask and not self.ours.named(s.name)]
        if not lacking:
            return
        for name in unknown[:MAX_SUGGESTIONS]:
            is_lone = len(self.theirs.held) == len(lacking) == 1 and side_of(name) == side_of(lacking[0])
            if near := lacking[0] if is_lone else near_name(name, lacking):
                # An alias renames the whole cohort, so it must not spread a slip in one reference.
                alias = f"{near}={name}" if is_organ(name) and not is_organ(near) else f"{name}={near}"
                message = (
                    f"The predicted {name!r} may be the reference's {near!r}; they were not matched. "
                    f"If they are the same, pass {option('aliases', alias)}."
                )
                self._findings.append(Finding("near-name", "warning", message))


def names_lent_to_numbers(pairs: Sequence[tuple[Segmentation, Segmentation]]) -> dict[str, str]:
    """What predictions call the numbers of a reference without names, so that all methods share their rows."""
    names: dict[str, str] = {}
    for reference, prediction in pairs:
        if prediction.has_names and not reference.has_names:
            for own, other in Matcher(reference, prediction).couples_by_number or ():
                if own and other and other.name:
                    names.setdefault(str(own.label), other.name)
    return names
