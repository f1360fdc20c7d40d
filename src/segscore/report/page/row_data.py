"""The rows of results, as the page's table reads them."""

import numpy as np

from segscore.base.option_words import as_flags
from segscore.base.wording import structure_title
from segscore.report.numbers import decimal_steps
from segscore.report.subject import Subject
from segscore.runs.scores import KEY_COLUMNS, REFUSED, numbered

_FILTERED = ("method", "structure", "region", "status", "qa", "category")
_QA_COLUMNS = (("qa", "QA", "verdict"), ("category", "Category", "category"), ("reasons", "Reasons", "reasons"))


def row_data(subject: Subject) -> dict[str, object]:
    scores = subject.scores
    keys = [scores.key(row) if is_whole else None for row, is_whole in enumerate(scores.whole.tolist())]
    named = [name for name in (*KEY_COLUMNS, "region", "status") if name in scores.columns]
    columns = [_text_column(name, name.capitalize(), list(map(str, scores.cells(name)))) for name in named]
    if subject.qa:
        for name, title, of_qa in _QA_COLUMNS:
            texts = [str(subject.qa[key][of_qa]) if key in subject.qa else "" for key in keys]
            columns.append(_text_column(name, title, texts))
    for name in dict.fromkeys(subject.headline + scores.metric_names):
        metric = scores.metric(name)
        about = {"better": metric.better, "definition": metric.definition, "steps": decimal_steps(metric)}
        columns.append({"name": name, "title": subject.heading(name), "values": scores.numbers(name), **about})
    if spots := subject.run.details_by_key("hotspots"):
        texts = [str(spots[key][0]["description"]) if key in spots else "" for key in keys]
        columns.append(_text_column("spot", "Worst spot", texts))
    return {"count": len(scores), "columns": columns, "refusals": _refusals(subject)}


def _refusals(subject: Subject) -> list[tuple[int, str]]:
    """Each row that could not be scored, and why."""
    reasons: dict[tuple[str, str], list[str]] = {}
    for finding in subject.run.findings:
        if finding.code == "not-scored":
            reasons.setdefault((finding.method, finding.case), []).append(as_flags(finding.text))
    refusals = []
    for row in np.flatnonzero(np.isin(subject.scores.status, REFUSED)).tolist():
        method, case, structure = subject.scores.key(row)
        texts = [*reasons.get((method, case), ()), *reasons.get(("", case), ())]
        of_structure = [text for text in texts if text.startswith(f"{structure}: ")]
        refusals.append((row, " ".join(of_structure or texts[:1])))
    return refusals


def _text_column(name: str, title: str, texts: list[str]) -> dict[str, object]:
    names, codes = numbered(texts)
    titles = list(map(structure_title, names)) if name == "structure" else names
    return {
        "name": name,
        "title": title,
        "names": names,
        "titles": titles,
        "values": codes.astype(np.uint32),
        "filter": name in _FILTERED,
    }
