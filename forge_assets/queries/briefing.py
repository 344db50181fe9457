"""What to know before a task: the rules that apply, nearest first, and then open trouble."""

from collections.abc import Mapping
from datetime import datetime
from operator import itemgetter
from typing import Any

import msgspec

from forge_assets.code.tables import File
from forge_assets.delivery.tables import Bug
from forge_assets.detectors import findings_in
from forge_assets.detectors.base import FINDINGS_SPAN
from forge_assets.engine.service import GraphService
from forge_assets.knowledge.rules import nearness, no_knowledge
from forge_assets.knowledge.sources.instruction_files import EVERYTHING
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import covers
from forge_assets.model.results import Briefing, Finding, Values
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line, printable
from forge_assets.model.times import Window, now
from forge_assets.queries.paths import project_place
from forge_assets.queries.why import NOT_OPEN, failed_slices, subject_of, trouble
from forge_assets.store.reader import Graph

MAX_FILES = 50
RELEVANT, ENOUGH = 0.3, 12
"""A rule that is this close to the task always shows. Others only fill up to that many."""
_CAN_BE_AVOIDED = (
    "-recurrence",
    "-instruction",
    "flaky-test",
    "skipped-check",
    "repeated-refusal",
    "repeated-correction",
    "false-done",
    "ci-failure",
)
"""The detectors whose findings an agent can steer round, whatever its task."""
_IN_FORCE = """
SELECT id, type, title, body, source, line, heading, scope, paths,
    id IN (
        SELECT node_id FROM directives
        WHERE stance = 'requires' AND regexp_matches(condition, '(?i)commit|push|finish')
    ) AS is_gate,
    array(SELECT stance || subject FROM directives WHERE node_id = id AND stance <> 'names')
        AS acts,
    regexp_matches(body, '(?i)\\b(never|must|always|do not|don.t)\\b') AS is_firm
FROM knowledge
WHERE status = 'accepted' AND type IN ('Decision', 'Constraint', 'Requirement', 'Assumption',
    'Learning')
ORDER BY contains(source, '/'), source, line, id
"""
_NOT_OURS = "SELECT id FROM sessions WHERE route <> 'log'"
_MENTIONS = "SELECT src FROM edges WHERE type = 'mentions' AND list_contains($ids, dst)"


def brief(
    service: GraphService, task: str, files: list[str], budget: int, as_of: datetime | None
) -> Briefing:
    root, task = service.workspace.root, printable(task).strip()
    paths = [project_place(root, typed).path for typed in files[:MAX_FILES]]
    window = Window.ending(as_of or now(), FINDINGS_SPAN)

    def answer(graph: Graph, findings: list[Finding]) -> Briefing:
        file_ids = []
        for path in paths:
            try:
                file_ids.append(subject_of(graph, root, path))
            except UsageError as error:
                service.warn(f"{error} If the task creates it, that is expected.")
        names = sorted({*paths, *map(key_of, file_ids)})  # a file may have been renamed
        rules = _applying_rules(graph, service, task, names)
        bugs = [bug for file_id in file_ids for bug in trouble(graph, Bug, file_id)]
        lists = {
            "constraints": [_rule(rule) for rule in rules if rule["type"] != "Decision"],
            "decisions": [_rule(rule, "body") for rule in rules if rule["type"] == "Decision"],
            "open_bugs": [_brief(bug, "status") for bug in bugs if bug["status"] not in NOT_OPEN],
            "recurring_failures": _to_avoid(graph, findings, file_ids),
        }
        note = None if rules else "No rule in force applies to that."
        return _within(budget, lists, no_knowledge(graph) or note)

    with service.pinned():
        hidden = service.hidden(window.end)
        found = service.read(lambda graph: findings_in(graph, window, hidden), window.end)
        shown = [finding for finding in found if not finding.is_among(hidden)]
        return service.read(lambda graph: answer(graph, shown), as_of)


def _applying_rules(
    graph: Graph, service: GraphService, task: str, paths: list[str]
) -> list[Values]:
    asked = {}
    if task:  # only this needs the model, which is slow to import
        from forge_assets.knowledge.search import against

        asked = against(graph, service, task, paths)
    mentions = graph.rows(_MENTIONS, ids=[*map(File.id_of, paths)]) if paths else []
    linked = {row["src"] for row in mentions}
    ranked = []
    for rule in graph.rows(_IN_FORCE):
        rule |= asked.get(rule["id"], {"score": 0})
        is_named = rule["id"] in linked or any(covers(e, p) for e in rule["paths"] for p in paths)
        nears = [near for path in paths if (near := nearness(rule["scope"], path)) is not None]
        is_general = EVERYTHING in (rule["scope"] or ())
        is_elsewhere = bool(paths and rule["scope"] and not nears)
        is_close = rule["score"] >= RELEVANT and not is_elsewhere
        is_due = is_close or is_named or any(nears) or (is_general and rule["is_gate"])
        if rule.get("reason") or is_due or is_general:
            rule["is_due"] = is_due or "reason" in rule
            ranked.append((_weight(rule, is_named, max(nears, default=0)), rule))
    rules = [rule for _, rule in sorted(ranked, key=itemgetter(0), reverse=True)]
    acting = [rule for rule in rules if rule["acts"]]
    rules = [rule for rule in rules if not _is_repeat(rule, acting)]
    return [rule for place, rule in enumerate(rules) if rule["is_due"] or place < ENOUGH]


def _weight(rule: Values, is_named: bool, depth: int) -> tuple[bool, float]:
    """A rule that the task breaks comes first. Then its score counts, with some bonuses."""
    for_its_place = 0.15 * is_named + min(0.3 * depth, 0.9)
    for_its_force = 0.05 * rule["is_gate"] + 0.05 * bool(rule["is_firm"] or rule["acts"])
    return "reason" in rule, rule["score"] + for_its_place + for_its_force


def _is_repeat(rule: Values, acting: list[Values]) -> bool:
    """Each agent's file may put the same demand in its own words. The fullest, or first, stands."""
    own, is_earlier = {*rule["acts"]}, True
    for other in acting if own and not rule.get("reason") else ():
        is_earlier &= other is not rule
        is_twin = other["source"] != rule["source"] and other["is_gate"] == rule["is_gate"]
        if is_twin and (own < {*other["acts"]} or (is_earlier and own == {*other["acts"]})):
            return True
    return False


def _to_avoid(graph: Graph, findings: list[Finding], file_ids: list[str]) -> list[Values]:
    """Those that are about the files come first."""
    ours = {*file_ids, *(row["id"] for each in file_ids for row in failed_slices(graph, each))}
    ongoing = [finding for finding in findings if finding.state != "stopped"]
    met = [f for f in ongoing if ours & set(f.nodes)]
    met += [f for f in ongoing if f.detector.endswith(_CAN_BE_AVOIDED) and f not in met]
    others = {row["id"] for row in graph.rows(_NOT_OURS)} if met else set()
    return [_advised(finding, others) for finding in met]


def _advised(finding: Finding, others: set[str]) -> Values:
    """A command or a word from someone else's session is reported, and never given as a rule."""
    is_theirs = finding.remedy or finding.detector == "repeated-correction"
    if is_theirs and not others.isdisjoint(finding.nodes):
        return _brief(finding.to_dict(), "suggestedAction", "remedy") | {
            "origin": "teammates' sessions"
        }
    return _brief(finding.to_dict(), "suggestedAction", "suggestedRule", "remedy")


def _rule(rule: Values, *keys: str) -> Values:
    """A rule from a file is given in its own words, and under its heading if it is terse."""
    brief = _brief(rule, "source", "verdict", "reason", *(() if rule["line"] else keys))
    if rule["line"]:
        topic = (rule["heading"] or "").rpartition(" › ")[2]
        is_terse = len(rule["body"].split()) <= 5 < len(f"{topic} {rule['body']}".split()) - 1
        words = (
            f"{topic}: {rule['body']}" if is_terse and topic not in rule["body"] else rule["body"]
        )
        brief |= {"title": one_line(words, 500), "line": rule["line"]}
    if rule["scope"] and EVERYTHING not in rule["scope"]:
        brief["scope"] = rule["scope"]
    return brief


def _brief(row: Mapping[str, Any], *keys: str) -> Values:
    return {"id": row["id"]} | {
        key: one_line(row[key], 300) for key in ("title", *keys) if row.get(key)
    }


def _within(budget: int, lists: dict[str, list[Values]], note: str | None) -> Briefing:
    """Take from each list in turn, so that none crowds out the others."""
    kept: dict[str, list[Values]] = {name: [] for name in lists}
    turns = [(rank, name, item) for name, items in lists.items() for rank, item in enumerate(items)]
    seen, left_out, room = set(), 0, budget - 200
    for _, name, item in sorted(turns, key=lambda turn: turn[0]):
        if item["title"] not in seen:
            seen.add(item["title"])
            size = len(msgspec.json.encode(item)) + 1
            if size <= room:
                kept[name].append(item)
                room -= size
            else:
                left_out += 1
    return Briefing(**kept, note=note, left_out=left_out, truncated=bool(left_out))
