"""The report's first sentences: which method leads, by how much, and whether the data support that."""

from math import isfinite

from segscore.analysis.statistics.cube import OVERALL
from segscore.analysis.statistics.paired_tests import TOO_FEW
from segscore.base.types import Row
from segscore.base.wording import listed, structure_title
from segscore.report.numbers import USUAL, in_sentence, p_text
from segscore.report.subject import Subject
from segscore.report.tables.notes import sample_word
from segscore.runs.scores import is_whole

MAX_NAMED = 3


def leader_sentences(subject: Subject) -> list[str]:
    """By the first ranked metric, and then who leads by the others. Empty if there is no contest."""
    contested = [metric for metric in subject.headline if len(subject.standings(metric)) > 1]
    if not contested:
        return []
    metric, *others = contested
    leader, *tied = _leaders(subject, metric)
    if tied:
        return [_lead(subject, metric), *_other_leaders(subject, None, others)]
    return [_lead(subject, metric), *_against_the_rest(subject, metric), *_other_leaders(subject, leader, others)]


def _leaders(subject: Subject, metric: str) -> list[str]:
    standings = subject.standings(metric)
    best = next(iter(standings.values()))
    return [method for method, value in standings.items() if value == best]


def _lead(subject: Subject, metric: str) -> str:
    (leader, best), (second, next_best), *_ = subject.standings(metric).items()
    measure = _measure(subject, metric)
    if best == next_best:
        tied = listed(_leaders(subject, metric), MAX_NAMED)
        return f"No method leads: {tied} have the same {measure}, {_amount(subject, metric, best)}."
    margin = abs(best - next_best)
    if not isfinite(margin):
        ahead = "ahead"
    elif float(subject.text(metric, margin)) == 0:
        ahead = "just ahead"
    else:
        ahead = f"{_amount(subject, metric, margin)} ahead"
    support = _support(subject, _tests_against(subject, metric, leader).get(second), leader)
    return f"{leader} leads in {measure} with {_amount(subject, metric, best)}, {ahead} of {second}, {support}."


def _measure(subject: Subject, name: str) -> str:
    """Such as "mean Dice", with its structure where that is not plain."""
    metric = subject.scores.metric(name)
    text = in_sentence(metric.title)
    if len(subject.cases) > 1:
        text = f"{USUAL.centre(metric)} {text}"
    if subject.overall != OVERALL and len(subject.structures) > 1:
        text += f" of {structure_title(subject.overall)}"
    return text


def _amount(subject: Subject, metric: str, value: float) -> str:
    return f"{subject.text(metric, value)} {subject.unit(metric)}".strip()


def _tests_against(subject: Subject, metric: str, leader: str) -> dict[str, Row]:
    """The leader's tests over the whole run, by the other method."""
    tests = {}
    for test in subject.comparison.tests_of([subject.scores.metric(metric)]).rows:
        pair = {str(test["method_a"]), str(test["method_b"])}
        if leader in pair and test["structure"] == subject.overall and is_whole(test):
            tests[(pair - {leader}).pop()] = test
    return tests


def _support(subject: Subject, test: Row | None, leader: str) -> str:
    samples = f"{sample_word(subject.comparison.cube)}s"
    if test is None or test["note"] == TOO_FEW:
        return f"but there are too few {samples} to tell that from chance"
    if test["note"]:
        return f"but that cannot be tested because of {test['note']}"
    p = p_text(test["p_adjusted"])
    evidence = f"adjusted p {p.replace('<', '< ') if p.startswith('<') else f'= {p}'}"
    if test["better"] == leader:
        return f"and the data support that lead ({evidence})"
    if test["better"]:  # a few large wins can lift the mean of a method that loses most cases
        return f"but the paired test of the {samples} favours {test['better']} ({evidence})"
    return f"but the data do not show that this is more than chance ({evidence})"


def _against_the_rest(subject: Subject, metric: str) -> list[str]:
    leader, *rest = subject.standings(metric)
    tests = _tests_against(subject, metric, leader)
    beaten = [method for method in rest if method in tests and tests[method]["better"] == leader]
    if len(rest) == 1 or all(test["note"] for test in tests.values()):
        return []
    if len(beaten) == len(rest):
        whom = "both other methods" if len(rest) == 2 else f"all {len(rest)} other methods"
    elif len(beaten) > MAX_NAMED:
        whom = f"{len(beaten)} of the {len(rest)} other methods"
    else:
        whom = listed(beaten) or "no other method"
    title = in_sentence(subject.scores.metric(metric).title)
    return [f"In {title}, {leader} is significantly better than {whom}."]


def _other_leaders(subject: Subject, leader: str | None, metrics: list[str]) -> list[str]:
    """One metric's leader need not be another's."""
    titles: dict[str, list[str]] = {}
    for metric in metrics:
        best, *tied = _leaders(subject, metric)
        if not tied:
            titles.setdefault(best, []).append(in_sentence(subject.scores.metric(metric).title))
    clauses = [f"{leader} also has the best {listed(titles.pop(leader))}"] if leader in titles else []
    clauses += [f"{method} has the best {listed(own)}" for method, own in titles.items()]
    return [f"{'; '.join(clauses)}."] if clauses else []
