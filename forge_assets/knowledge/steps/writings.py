"""Rules, requirements and notes from the project's documents. Each rule is one node."""

from datetime import datetime
from itertools import groupby
from operator import attrgetter

from msgspec import Struct, field

from forge_assets.code.files import FileNames
from forge_assets.delivery.steps.plans import CurrentPlan
from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.sources.instruction_files import EVERYTHING, folder_in, overridden_by
from forge_assets.knowledge.sources.rows import Adr, Document, Passage
from forge_assets.knowledge.steps.drafts import Draft, draft
from forge_assets.knowledge.steps.rule_history import RuleChange
from forge_assets.knowledge.tables import Directive, Origin
from forge_assets.model.times import earliest


class _Life(Struct):
    """The latest period in which some instruction file had a rule."""

    passage: Passage
    change: RuleChange
    since: datetime
    files: set[str] = field(default_factory=set)
    until: datetime | None = None


@step(publishes=(Directive,), adds=(Draft,))
def instruction_rules(
    documents: list[Document], changes: list[RuleChange], names: FileNames
) -> Rows:
    lives, nodes = _lives(changes, names), dict[str, tuple[Draft, Passage]]()
    newest = max((change.at for change in changes), default=None)
    files = [document for document in documents if document.origin == "instructions"]
    for file in sorted(files, key=_citing_order):
        for passage in file.passages:
            if passage.key not in nodes:
                life, at = lives.get(passage.key), names.first_seen_at(file.source)
                if passage.type == "Constraint" and names.files:
                    at = life.since if life else file.modified_at
                key = f"{'rule' if passage.type == 'Constraint' else 'note'}-{passage.key}"
                nodes[passage.key] = _node(passage, key, at, file.source, "instructions"), passage
            node = nodes[passage.key][0]
            scope = _narrowed(file.scope, passage, names)
            node.scope = list(dict.fromkeys([*(node.scope or ()), *scope]))
    overridden_at = {
        hidden: names.first_seen_at(file.source)
        for file in files
        if (hidden := overridden_by(file.source))
    }
    for key, life in lives.items():
        hidden_at = overridden_at.get(life.change.path.lower())
        never_held = hidden_at and hidden_at <= life.since
        if key not in nodes and not never_held:
            node = _node(life.passage, f"rule-{key}", life.since, life.change.path, "instructions")
            node.scope = _narrowed(life.change.scope, life.passage, names)
            node.ending = "ended"
            node.ended_at = earliest(life.until, hidden_at) or newest
            nodes[key] = node, life.passage
    for node, passage in nodes.values():
        yield node
        for position, said in enumerate(passage.mentions):
            what = (said.stance, said.kind, said.subject, said.condition)
            yield Directive(node.id, position, said.line, *what)


def _narrowed(scope: list[str], passage: Passage, names: FileNames) -> list[str]:
    """A file's scope, or the folder in it that a heading above the passage names."""
    if len(scope) != 1 or not (scope[0] == EVERYTHING or scope[0].endswith("/")):
        return scope
    home = scope[0].removesuffix(EVERYTHING)
    for folder in filter(None, map(folder_in, reversed(passage.heading.split(" › ")))):
        place = (folder if folder.startswith(home) else home + folder).rstrip("/")
        if names.has_folder(place):
            return [f"{place}/"]
        if folder.endswith("/"):
            is_deeper = any(f"/{folder}" in f"/{path}" for path in names.files)
            return scope if is_deeper else [f"{place}/"]
    return scope


def _citing_order(file: Document) -> tuple[int, int, str]:
    """A rule in several files cites the one nearest the root, and then the longest."""
    return file.source.count("/"), -len(file.passages), file.source


def _lives(changes: list[RuleChange], names: FileNames) -> dict[str, _Life]:
    lives: dict[str, _Life] = {}
    for _, group in groupby(sorted(changes, key=attrgetter("at")), attrgetter("sha")):
        commit = [(names.known(change.path) or change.path, change) for change in group]
        for path, change in commit:  # first, so that a rule that moves between files lives on
            for passage in change.added:
                life = lives.get(key := passage.key)
                if life is None or not life.files:
                    life = lives[key] = _Life(passage, change, change.at)
                life.files.add(path)
        for path, change in commit:
            for life in filter(None, map(lives.get, change.removed)):
                life.files.discard(path)
                life.until = None if life.files else change.at
    return lives


@step(adds=(Draft,))
def document_statements(
    documents: list[Document], adrs: list[Adr], plans: list[CurrentPlan], names: FileNames
) -> Rows:
    """What specs say, and the notes from docs that no other reader has."""
    taken = {adr.source for adr in adrs if not adr.lines} | {p.path for p in plans if p.statements}
    in_entries = {(a.source, n) for a in adrs if a.lines for n in range(a.lines[0], a.lines[1] + 1)}
    for file in documents:
        if file.origin == "spec" or (file.origin == "doc" and file.source not in taken):
            at = names.first_seen_at(file.source)
            for passage in (p for p in file.passages if (file.source, p.line) not in in_entries):
                node = _node(passage, f"{file.source}#{passage.key}", at, file.source, file.origin)
                node.status = file.status
                yield node


def _node(passage: Passage, key: str, at: datetime | None, source: str, origin: Origin) -> Draft:
    node = draft(passage.type, key, passage.text, at, source, origin)
    node.line = passage.line
    node.heading = passage.heading or None
    node.rationale = passage.rationale
    node.name = f"{source}:{passage.line}"
    if passage.type == "Note" and passage.heading:
        node.title = passage.heading
    return node
