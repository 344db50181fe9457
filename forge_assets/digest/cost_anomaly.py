"""The top cost finding."""

from forge_assets.detectors.cost_anomaly import NAME
from forge_assets.digest.context import Context, Report, no_data
from forge_assets.digest.findings import BAD_NEWS
from forge_assets.model.results import Urgency, Values
from forge_assets.model.times import parse_time

ID, TITLE = NAME, "Cost"


def top_finding(context: Context) -> Values | None:
    costly = [item for item in context.findings if item["detector"] == NAME]
    return max(
        costly, key=lambda i: (i["change"] in BAD_NEWS, i["evidence"]["ratio"]), default=None
    )


def report(context: Context) -> Report:
    finding = top_finding(context)
    if finding is None:
        [priced] = context.graph.rows("SELECT count(*) AS runs FROM runs WHERE cost_usd > 0")
        if priced["runs"] <= context.graph.settings.detectors.cost_min_runs:
            return no_data("too few runs with a known cost")
        return Report("", if_empty="No run stands out.")
    evidence = finding["evidence"]
    day = context.graph.settings.day(parse_time(finding["lastSeen"]))
    plan_forge_fields = {
        "latestCost": evidence["observedUsd"],
        "averageCost": evidence["medianUsd"],
        "multiplier": evidence["ratio"],
        "plan": evidence["phase"],
        "date": finding["lastSeen"],
    }
    severity: Urgency = "alert" if finding["change"] in BAD_NEWS else "info"
    return Report(f"A run on {day} stands out.", [finding | plan_forge_fields], severity)
