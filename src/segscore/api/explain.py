"""One pair under every convention, and the search for a number seen elsewhere."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Unpack

from msgspec.structs import replace

from segscore.analysis.explain.explanation import explain_scene
from segscore.analysis.explain.typed_value import TypedValue
from segscore.api.declare import takes_options
from segscore.api.options import ExplainOptions
from segscore.api.plugins import load_plugins
from segscore.api.study import Study, only_scene, pair_study
from segscore.base.errors import InputError
from segscore.base.findings import Finding, finding_lines
from segscore.base.option_words import as_keywords, option
from segscore.base.sheet import Sheet
from segscore.base.threads import Progress
from segscore.base.types import Row
from segscore.base.wording import structure_title
from segscore.measures.pair import Match, Scene
from segscore.metrics.metric import Metric
from segscore.metrics.registry import find_metric
from segscore.protocol.changes import parse_settings


@dataclass(frozen=True, repr=False)
class Explanation(Sheet):
    """What `explain` returns: one row per structure, convention and mistake, with the words that go with them.

    Attributes
    ----------
    reasons
        By structure, why the conventions differ on it.
    verdict
        What gives the value, if one was sought.
    findings
        What was noticed about the input.
    """

    reasons: dict[str, list[str]]
    verdict: list[str]
    findings: list[Finding]

    def __repr__(self) -> str:
        reasons = [f"{structure_title(name)}: {text}" for name, own in self.reasons.items() for text in own]
        return "\n".join(
            [*map(as_keywords, self.verdict or reasons), *finding_lines(self.findings), "See .to_frame()."]
        )

    @property
    def matches(self) -> list[Row]:
        """The rows that give the value."""
        return [row for row in self.rows if row["matches"]]


@takes_options
def explain(
    reference: object, prediction: object, *, progress: Progress | None = None, **options: Unpack[ExplainOptions]
) -> Explanation:
    """Score one pair under every convention, and say why the numbers differ.

    With `metric` and `value`, also try the usual mistakes, and mark each row that gives the value.

    Parameters
    ----------
    reference, prediction : path, array, tensor or image
        One case's two masks.
    progress : callable, optional
        Called with the number of finished trials and the number of all.
    **options

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import numpy as np, segscore
    >>> reference = np.pad(np.ones((10, 10), bool), 5)
    >>> found = segscore.explain(reference, np.roll(reference, 2, axis=0), spacing=0.3, metric="hd", value="2.00")
    >>> found.matches[0]["mistake"]
    'spacing ignored'
    """
    load_plugins(options.get("plugin"))
    sought, typed = _sought(options.get("metric"), options.get("value"))
    # A protocol's own metrics are not shown, and may need a plugin.
    chosen = {**options, "metrics": options.get("metrics") or "dice"}
    if options.get("labels") is not None:  # a challenge would ask for all its structures
        chosen["settings"] = {"challenge": None} | parse_settings(options.get("settings"))
    study = pair_study(reference, prediction, chosen)
    scene, findings = _whole_scene(study)
    explained = explain_scene(
        scene,
        study.protocol,
        shows_own_metrics=options.get("metrics") is not None,
        sought=sought,
        typed=typed,
        unselected=_all_matches(study) if typed and study.protocol.labels else (),
        jobs=study.jobs,
        progress=progress,
    )
    return Explanation(explained.columns, explained.rows, explained.reasons, explained.verdict, findings)


def _sought(name: str | None, value: str | float | None) -> tuple[Metric | None, TypedValue | None]:
    if name is None:
        if value is not None:
            raise InputError(f"Say which metric has the value {value}, such as `--metric hd95`.")
        return None, None
    metric = find_metric(name)
    if metric.needs:
        raise InputError(f"No convention changes {metric.name}, which needs {metric.needs}. Use `segscore evaluate`.")
    return metric, None if value is None else TypedValue.of(value, metric)


def _whole_scene(study: Study) -> tuple[Scene, list[Finding]]:
    """A scene in which every structure can be scored."""
    if study.protocol.convention.is_on_contours:
        raise InputError("`segscore explain` compares conventions on voxels. Leave out `--convention contour`.")
    scene, findings = only_scene(study)
    for match in scene.matches:
        if match.error:
            remedy = f"Choose other structures with {option('labels', 'NAME')}."
            if any(path.is_dir() for path in study.manifest.sources.values()):
                remedy = "If the folder is a cohort, give one case's two files: `segscore explain` takes one pair."
            raise InputError(f"{match.name}: {match.error} {remedy}")
    if not scene.matches:
        raise InputError("Both masks are empty, so there is no number to explain. Check the files.")
    return scene, findings


def _all_matches(study: Study) -> tuple[Match, ...]:
    """Every structure, selected or not."""
    with suppress(InputError):  # the structures of some files cannot be matched without a selection
        everything = replace(study, protocol=replace(study.protocol, labels=()))
        return _whole_scene(everything)[0].matches
    return ()
