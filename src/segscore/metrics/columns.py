"""Which metrics a protocol asks for, and which of them are shown first."""

from collections.abc import Sequence

from msgspec.structs import replace

from segscore.base.errors import InputError
from segscore.metrics.metric import Metric
from segscore.metrics.registry import find_metric
from segscore.protocol.schema import Protocol
from segscore.protocol.tasks import LESION_METRICS, METRIC_GROUPS, VOLUMES, metric_words


def with_columns(protocol: Protocol, *, has_dose: bool = False) -> Protocol:
    """The protocol with every metric under its column's name, including those that its other settings ask for."""
    implied = protocol.clinical.implied_metrics(has_dose)
    if protocol.lesions.instances or protocol.lesions.rules != "overlap":
        implied += (*LESION_METRICS, "lesionwise_hd95")
    implied += protocol.qa.bounded_metrics
    columns = []
    for word in metric_words(protocol.metrics + implied):
        columns += [find_metric(name).name for name in METRIC_GROUPS.get(word.lower(), [word])]
    for name in protocol.statistics.limits:
        find_metric(name)
    return replace(protocol, metrics=tuple(dict.fromkeys([*columns, *VOLUMES])))


def refuse_unmet_needs(protocol: Protocol, *, has_dose: bool) -> None:
    for metric in map(find_metric, protocol.metrics):
        if metric.needs == "dose" and not has_dose:
            raise InputError(
                f"The metric {metric.name} needs a dose. Give a dose file, or a folder of them, with `--dose=`."
            )
        if metric.needs == "stages" and not protocol.clinical.stages:
            raise InputError(
                "Stage metrics need cut-offs. Give them like "
                "`--set clinical.stages.tumour.by=diameter 'clinical.stages.tumour.cutoffs=[40, 70]'`."
            )


def headline_metrics(metrics: Sequence[Metric], last_place: int) -> list[Metric]:
    """Those that are declared for the first places, in that order."""
    by_place = {metric.headline: metric for metric in metrics if metric.headline}
    return [by_place[place] for place in sorted(by_place) if place <= last_place]
