"""Which instructions earn their place: what each costs, and what happened since it was written."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from math import ceil

from forge_assets import detectors
from forge_assets.detectors.adoption import has_fallen, rules_in_force
from forge_assets.detectors.broken_instruction import Record, records
from forge_assets.detectors.survey import Survey
from forge_assets.knowledge.rules import no_knowledge
from forge_assets.memory.usage import Usage, usage
from forge_assets.model.results import VERDICTS, Finding, Rate, RuleRow, Rules, Values, Verdict
from forge_assets.model.text import plural
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

_CHARACTERS_PER_TOKEN = 4
_NOTES = """
SELECT coalesce(sum(length(body)), 0) AS size FROM knowledge
WHERE origin = 'instructions' AND type = 'Note' AND list_contains(scope, '**')
"""
_NO_SESSIONS = "No session has been added, so only stale paths can be told."


def judge_rules(graph: Graph, window: Window, *, with_usage: bool = True) -> Rules:
    """The harmful and the ignored first. Other lines of the files show only if they do harm.

    Without usage, which is slow to count, no rule is `unused`.
    """
    survey = Survey(graph, window)
    rules = [rule for rule in rules_in_force(graph) if (rule.since or window.end) <= window.end]
    used, checked = usage(graph, window, rules) if with_usage else {}, records(survey)
    rows = {rule.id: _row(rule.id, rule.source, rule.line, rule.body, rule.since) for rule in rules}
    claims = defaultdict[str, list[Values]](list)
    for rule in rules:
        claims[rule.id] += [_by_usage(survey, used[rule.id])] if rule.id in used else []
        claims[rule.id] += [_by_record(survey, each) for each in checked.get(rule.id, ())]
    for finding in detectors.findings_in(graph, window):
        for line, claim in _by_finding(survey, finding):
            key = line["id"] if line["id"] in rows else f"{line['id']}#{line['line']}"
            if key not in rows and "text" in line:
                rows[key] = _row(*(line[k] for k in ("id", "path", "line", "text", "since")))
            claims[key].append(claim | {"findingId": finding.id})
    for key, row in rows.items():
        row.update(min(claims[key], key=_rank, default={}))  # type: ignore[typeddict-item]
    ranked = sorted(rows.values(), key=lambda row: (*_rank(dict(row)), row["path"], row["line"]))
    note = no_knowledge(graph) or (None if survey.sessions else _NO_SESSIONS)
    return Rules(
        tokens=sum(row["tokens"] for row in ranked),
        other_tokens=ceil(graph.rows(_NOTES)[0]["size"] / _CHARACTERS_PER_TOKEN),
        rows=ranked,
        note=note or (None if rows else "The instruction files have no rules."),
    )


def _row(node_id: str, path: str, line: int, text: str, since: datetime | None) -> RuleRow:
    return RuleRow(
        id=node_id,
        path=path,
        line=line,
        text=text,
        since=since,
        tokens=ceil(len(text) / _CHARACTERS_PER_TOKEN),
        verdict="unknown",
        reason="Sessions do not show whether it is followed.",
        applied=None,
        broken=None,
        before=None,
        after=None,
        findingId=None,
    )


def _rank(claim: Values) -> tuple[int, int, int]:
    after = claim.get("after") or {"hit": 0, "sessions": -1}
    return VERDICTS.index(claim["verdict"]), -after["hit"], -after["sessions"]


def _by_usage(survey: Survey, used: Usage) -> Values:
    is_unused = not used.sessions and used.out_of >= survey.limits.unused_min_sessions
    reason = f"{used.sessions or 'None'} of {plural(used.out_of, 'session')} since {used.did}."
    verdict = "unused" if is_unused else "unknown"
    return {"verdict": verdict, "reason": reason, "applied": used.sessions}


def _by_record(survey: Survey, record: Record) -> Values:
    what = f"ran `{record.subject}`" if record.is_ban else f"committed without `{record.subject}`"
    verdict = _verdict(survey, record.before, record.after, is_ignored=record.is_habit)
    counts = {"applied": record.applied, "broken": record.broken}
    return _claim(verdict, what, record.before, record.after) | counts


def _by_finding(survey: Survey, finding: Finding) -> Iterator[tuple[Values, Values]]:
    least = survey.limits.rule_min_sessions
    if rule := finding.covered_by:
        before, after = rule["before"], rule["after"]
        is_ignored = after["hit"] >= least and finding.state != "stopped"
        is_ignored = is_ignored and not has_fallen(before, after)
        verdict = _verdict(survey, before, after, is_ignored=is_ignored)
        yield rule, _claim(verdict, "met the problem that it is for", before, after)
    is_stale = finding.detector == detectors.stale_instruction.NAME
    line = finding.caused_by if finding.state != "stopped" else None
    if line and line["id"] and (is_stale or line["after"]["hit"] >= least):
        what = f"failed on its `{line['culprit']}`"
        claim = _claim(_blame(line, is_stale, least), what, line["before"], line["after"])
        yield line, claim | {"broken": None}
    for path in finding.evidence.get("paths", ()) if is_stale else ():
        fate = f"is now {path['movedTo']}" if path["movedTo"] else "is gone"
        yield path, {"verdict": "stale", "reason": f"It names {path['path']}, which {fate}."}


def _blame(line: Values, is_stale: bool, least: int) -> Verdict:
    """A line does harm if the work went well without it, or goes well once it is disobeyed."""
    was_fine = line["before"]["sessions"] >= least and line["after"]["hit"] >= least
    if is_stale:
        return "harmful" if was_fine and line["culprit"].startswith("-") else "stale"
    return "harmful" if was_fine or line["correction"] is not None else "unknown"


def _verdict(survey: Survey, before: Rate, after: Rate, *, is_ignored: bool) -> Verdict:
    is_enough = min(before["hit"], after["sessions"]) >= survey.limits.rule_min_sessions
    works = is_enough and has_fallen(before, after)
    return "ignored" if is_ignored else "works" if works else "unknown"


def _claim(verdict: Verdict, what: str, before: Rate, after: Rate) -> Values:
    reason = f"{after['hit']} of {plural(after['sessions'], 'session')} since {what}"
    if before["sessions"]:
        reason += f", against {before['hit']} of {before['sessions']} before"
    counts = {"applied": after["sessions"], "broken": after["hit"]}
    return {"verdict": verdict, "reason": f"{reason}.", "before": before, "after": after} | counts
