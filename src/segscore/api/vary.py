"""The option `vary`: one run under several protocols."""

from collections.abc import Mapping
from dataclasses import replace

from segscore.api.build_protocol import build_protocol
from segscore.api.load_run import opened_runs
from segscore.api.options import Settings
from segscore.api.study import Study
from segscore.base.errors import InputError
from segscore.base.findings import Finding
from segscore.cases.manifest import Manifest
from segscore.protocol.changes import Changes
from segscore.protocol.schema import Protocol
from segscore.protocol.variants import refuse_other_reading, variant_changes
from segscore.runs.journal import Journal
from segscore.runs.result import Result
from segscore.runs.run_cases import Workers, score_cases, score_variants
from segscore.runs.score_case import Scoring


def varied_protocols(study: Study, vary: Settings) -> dict[str, Protocol]:
    """By name, those that differ from the run's own and from each other."""
    if not vary:
        return {}
    names = {study.protocol: ""}
    for name, changes in variant_changes(vary).items():
        options = {"protocol": study.protocol, "settings": changes, "dose": study.manifest.cases[0].companions.dose}
        protocol = build_protocol(options)
        refuse_other_reading(study.protocol, protocol)
        names.setdefault(protocol, name)
    if len(names) == 1:
        raise InputError("`--vary=` gives only the settings that the run has anyway. Add another value.")
    return {name: protocol for protocol, name in names.items() if name}


def score_varied(
    manifest: Manifest,
    scoring: Scoring,
    variants: Mapping[str, Protocol],
    workers: Workers,
    journal: Journal | None = None,
) -> Result:
    """The main run, with its variants and with the sheet of the conclusions that hold under them."""
    if not variants:
        return score_cases(manifest, scoring, workers, journal)
    from segscore.analysis.statistics.comparison import Comparison
    from segscore.analysis.vary import conclusions_sheet

    protocols = list(dict.fromkeys([scoring.protocol, *variants.values()]))
    runs = dict(zip(protocols, score_variants(manifest, scoring.under(*protocols), workers, journal), strict=True))
    main, others = runs[scoring.protocol], {name: runs[protocol] for name, protocol in variants.items()}
    sheet = conclusions_sheet(Comparison(main), {name: Comparison(run) for name, run in others.items()})
    findings = [*main.findings, *_further_findings(main, others)]
    return replace(main, findings=findings, variants=others, conclusions=sheet)


def _further_findings(main: Result, variants: Mapping[str, Result]) -> list[Finding]:
    """The errors and warnings that the main run lacks, each under the first variant that has it."""
    first_names: dict[Finding, str] = {}
    for name, run in variants.items():
        for finding in run.findings:
            if finding.severity != "note":
                first_names.setdefault(finding, name)
    known = set(main.findings)
    return [
        Finding(own.code, own.severity, f"Under {name}: {own.text}", own.case, own.method)
        for own, name in first_names.items()
        if own not in known
    ]


def with_own_variants(runs: Mapping[str, Result], main: Result, changes: Changes) -> dict[str, Result]:
    """Among robustness runs, one that was varied brings its variants. The main run stands for those alone."""
    opened = {}
    for label, run in runs.items():
        is_main = bool(run.variants) and run.protocol == main.protocol
        if not is_main:
            opened[label] = run
        if run.variants:
            variants = opened_runs(run.variants, changes)
            opened |= {name if is_main else f"{label}/{name}": variant for name, variant in variants.items()}
    return opened
