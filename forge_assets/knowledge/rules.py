"""The statements in force for a file. This needs no model."""

import re
from datetime import datetime
from typing import TypedDict, cast

from forge_assets.code.tables import File
from forge_assets.knowledge.sources.instruction_files import EVERYTHING
from forge_assets.knowledge.tables import IN_FORCE, SubjectKind
from forge_assets.model.entries import AppliedRule
from forge_assets.model.paths import BUT_NOT, covers, is_absolute
from forge_assets.store.reader import Graph

_RULES = """
SELECT k.id, k.type AS name, k.title, k.occurred_at AS "at", k.source, k.line, k.body, k.paths,
    k.scope, e.rule, e.confidence
FROM knowledge k LEFT JOIN edges e ON e.src = k.id AND e.dst = $file
WHERE k.status = $in_force AND k.type IN ('Decision', 'Constraint', 'Assumption', 'Learning')
    AND (k.paths <> [] OR k.scope <> [] OR e.rule NOT NULL)
ORDER BY k.type <> 'Decision', coalesce(e.confidence, 0.7) DESC, k.scope NOT NULL,
    if(k.scope NOT NULL, NULL, "at") DESC, k.source, k.line, k.id
"""
_CHECKS = """
SELECT k.id, k.source, d.line, k.body, k.scope, k.occurred_at AS since, d.kind, d.subject
FROM directives d JOIN knowledge k ON k.id = node_id
WHERE k.status = 'accepted' AND stance = 'requires' AND d.kind <> 'path'
    AND regexp_matches(condition, '(?i)^before .*commit')
QUALIFY row_number() OVER (PARTITION BY subject, scope ORDER BY contains(source, '/'), source) = 1
ORDER BY contains(source, '/'), source, d.line, position
"""
_ONE_AGENTS_FILE = re.compile(
    r"(?:^|/)(?:\.(github|cursor|gemini|windsurf|cline|kiro)(?:rules)?(?:/|$)|(gemini)\.md$)"
)
_PROSE = (".md", ".mdx", ".txt", ".rst", ".adoc")


class RuledSubject(TypedDict):
    """A command or a name that a rule in force requires or forbids, and where it says so."""

    id: str
    source: str
    line: int
    body: str
    scope: list[str]
    since: datetime | None
    kind: SubjectKind
    subject: str


def nearness(scope: list[str] | None, path: str) -> int | None:
    """How narrowly a scope holds a path: 0 if it is the whole project, None if not at all."""
    holding = [entry for entry in scope or () if covers(entry, path)]
    depths = (0 if e == EVERYTHING else 1 + e.split(BUT_NOT)[0].count("/") for e in holding)
    return max(depths, default=None)


def rules_for(graph: Graph, path: str) -> list[AppliedRule]:
    """The statements that name a file, then the rules that cover it, narrowest scope first."""
    naming, covering = [], []
    for row in graph.rows(_RULES, file=File.id_of(path), in_force=IN_FORCE):
        paths, near = row.pop("paths"), nearness(row.pop("scope"), path)
        if row["rule"]:
            naming.append(row)
        elif any(covers(entry, path) for entry in paths):
            naming.append(row | {"rule": "names-folder", "confidence": 0.7})
        elif near is not None:
            covering.append((near, row | {"rule": "scope", "confidence": 1.0}))
    covering.sort(key=lambda pair: -pair[0])
    return cast(list[AppliedRule], [*naming, *(row for _, row in covering)])


def no_knowledge(graph: Graph) -> str | None:
    """What to say if no rule or decision is loaded, since silence could pass for approval."""
    if graph.rows("SELECT 1 FROM knowledge WHERE type NOT IN ('Note', 'Entity') LIMIT 1"):
        return None
    return (
        "No knowledge is loaded, so nothing was checked. None was found in instruction files "
        "(CLAUDE.md, AGENTS.md, GEMINI.md, .claude/rules, .cursor/rules, .github and the like), "
        f"specs, ADRs, {', '.join(graph.settings.plan_folders)} or docs/knowledge."
    )


def required_checks(graph: Graph) -> list[RuledSubject]:
    """What the rules say to run before a commit. A repeat is cited nearest the root."""
    return graph.rows_as(RuledSubject, _CHECKS)


def is_read_by(source: str, agent: str) -> bool:
    """A file that is one agent's own binds no other. AGENTS.md and CLAUDE.md bind them all."""
    own = _ONE_AGENTS_FILE.search(source.lower())
    return own is None or own[own.lastindex or 0].replace("github", "copilot") in agent


def is_code(path: str) -> bool:
    """Whether a change to a file calls for the project's checks. Prose and scratch files do not."""
    return not is_absolute(path) and not path.lower().endswith(_PROSE)
