"""Reads plans. A Markdown file is a plan when it has slice headings.

markdown-it finds the headings and the fenced code. Labels, tags and gates are Plan Forge's own
syntax, and are read from the lines.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

import msgspec

from forge_assets.delivery.sources.statements import Statement, plan_statements
from forge_assets.engine.source import Finder, Reader, Source, SourceFile, files_in
from forge_assets.model.paths import plan_name, posix
from forge_assets.model.table import Row
from forge_assets.store.workspace import Workspace
from forge_assets.text.known_secrets import secrets_of, with_texts
from forge_assets.text.markdown import Section, sections, table_cells
from forge_assets.text.masking import mask_name, preview
from forge_assets.text.patterns import lazy

_SLICE_NAME = r"[^\w`\"'(\[]*(?:(?P<word>(?i:slice))\s*|S)(?P<number>\d+(?:\.\d+)*[A-Za-z]?)"
_SLICE_HEADING = lazy(
    _SLICE_NAME + r"\**\s*(?:\[[^\]]*\]\s*|\([^)]*\)\s*)*(?:[:：—–-]+|[.)]\**\s|$)(?P<title>.*)"
)
_TAG = lazy(
    r"\[\s*(p|parallel[^\]]*|sequential[^\]]*|competitive"
    r"|(?:scope|dep\w*(?: on)?|needs)\s*:[^\]]*)\]",
    re.I,
)
_STATUS = lazy(r"^[>\s]*(?:\*\*status:?\*\*:?|status:)[ \t]*(.+)", re.I | re.M)
_CITATION = lazy(r"\bADR[- ]?\d{1,8}\b|\b\d{3,8}-[\w-]{1,150}\.md\b")
_EXCLUDED = lazy(r"\b(out|not|forbidden|context|read[- ]only|never|excluded?)\b", re.I)
_PATH = lazy(r"[\w.@*/\\\[\]()$+-]+(?: [\w.@*/\\-]+){0,3}")
_LABEL = lazy(r"(?:[-*>]\s+)?\*\*([^*]{1,80})\*\*((?:\s*\([^)]*\))?):?(.*)")
_ITEM = lazy(r"\s*(?:[-*+]|\d+\.)\s|\s*\|")


class PlannedSlice(msgspec.Struct):
    number: str
    title: str
    ticked: bool
    scope: list[str]
    context_files: list[str]
    depends_on: list[str]
    tasks: list[str]
    gate: list[str]


class Plan(Row):
    """The last version seen of a plan file, with one entry per slice heading."""

    table = "plans"
    key = ("path",)
    path: str
    title: str
    status: str | None
    scope: list[str]
    slices: list[PlannedSlice]
    statements: list[Statement] | None = None
    cites: list[str] | None = None

    @property
    def name(self) -> str:
        return plan_name(self.path)


def parse_plan(path: str, text: str, notice: Callable[[str], None] = lambda _: None) -> Plan | None:
    parts = sections(text)
    slices = list(_slices(parts))
    named = (re.match(_SLICE_NAME, part.heading) for part in parts if part.level > 1)
    numbers = {name["number"] for name in named if name and name["word"]}
    for number in sorted(numbers - {piece.number for piece in slices})[:20]:
        notice(f"A heading is not read as a slice. To make it one: `### Slice {number}: Title`.")
    if not slices:
        return None
    title = next((part.heading for part in parts if part.level == 1), plan_name(path))
    status = _STATUS.search(text[:5000])
    scope = [
        path
        for part in parts
        if re.match(r"\W*(in[- ]scope|scope contract)", part.heading, re.I)
        for path in _paths(part.lines)
    ]
    cites = sorted(set(_CITATION.findall(text)))[:100]
    state = status and preview(status[1], 200)
    plan = Plan(path, preview(title, 300), state, scope, slices, plan_statements(parts), cites)
    return with_texts(plan, secrets_of(text).mask, plan.key)


def _slices(parts: list[Section]) -> Iterator[PlannedSlice]:
    headings = [
        (index, match)
        for index, part in enumerate(parts)
        if 2 <= part.level <= 4 and (match := _SLICE_HEADING.match(part.heading))
    ]
    # `S3` has other meanings, so it names a slice only in a series that starts at `S0` or `S1`.
    if not any(not m["word"] and re.match(r"0*[01](?!\d)", m["number"]) for _, m in headings):
        headings = [(index, match) for index, match in headings if match["word"]]
    ends = [*(index for index, _ in headings[1:]), len(parts)]
    for (start, heading), end in zip(headings, ends, strict=False):
        lines = list(parts[start].lines)
        for part in parts[start + 1 : end]:
            if part.level < parts[start].level:  # plan-wide sections follow the last slice
                break
            lines += [f"**{part.heading}**", *part.lines]
        yield _slice(heading["number"], heading[0], heading["title"], lines)


def _slice(number: str, heading: str, title: str, lines: list[str]) -> PlannedSlice:
    tags = [tag.partition(":") for tag in _TAG.findall(heading)]
    scope = [
        p for name, _, value in tags if name.lower().strip() == "scope" for p in _paths([value])
    ]
    depends = [value for name, _, value in tags if name.lower().startswith(("dep", "needs"))]
    context, gate = [], []
    for label, body in _labelled(lines):
        if label.startswith(("files", "scope")) and not _EXCLUDED.search(label):
            scope += _paths(body)
        elif label.startswith("context"):
            context += _paths(body)
        elif label.startswith("depends"):
            depends.append(re.split(r"independent", body[0], flags=re.I)[0])
        elif label.startswith(("validation gate", "exit gate")):
            gate += _commands(body)
    return PlannedSlice(
        number,
        preview(_TAG.sub("", title).replace("✅", "").strip(" *"), 300),
        ticked="✅" in heading,
        scope=list(dict.fromkeys(scope)),
        context_files=context,
        depends_on=_numbers(" ".join(depends))[:100],
        tasks=[preview(task[1], 500) for line in lines if (task := re.match(r"\d+\.\s(.*)", line))],
        gate=gate,
    )


def _labelled(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each bold label in lower case, with the rest of its line and the block below it."""
    for index, line in enumerate(lines):
        if label := _LABEL.match(line):
            yield label[1].lower().strip(), [label[3], *_block(lines[index + 1 : index + 1000])]


def _block(lines: list[str]) -> list[str]:
    """The items, table rows and code under a label, up to the next label, paragraph or gap."""
    block: list[str] = []
    for line in lines:
        if _LABEL.match(line) and not re.match(r"\W*\*\*`", line):  # a bold path is no label
            break
        if line.startswith("\t") or _ITEM.match(line):
            block.append(line)
        elif (line and not line.startswith(" ")) or (block and not line):
            break
    return block


def _numbers(text: str) -> list[str]:
    """The slices that a dependency names. `1–3` is three of them, and `Phase 4` is none."""
    text = re.sub(r"(?i)phase[- ]\S+|\(.*?\)", "", text)
    ranges = re.sub(
        r"\b(\d\d?)[–-](\d\d?)\b", lambda m: str([*range(int(m[1]), int(m[2]) + 1)]), text
    )
    return re.findall(r"\b\d+(?:\.\d+)*[A-Za-z]?\b", ranges)


def _paths(lines: list[str]) -> list[str]:
    """The paths on lines, in bullets or in a table. Backticked values win over bare words."""
    paths, excluded_columns = [], set[int]()
    for previous, line in zip(["", *lines], lines, strict=False):
        if cells := table_cells(line):
            if not table_cells(previous):
                excluded_columns = {i for i, cell in enumerate(cells) if _is_exclusion(cell)}
            if _is_exclusion(cells[0]):
                continue
            line = " , ".join(cell for i, cell in enumerate(cells) if i not in excluded_columns)
        elif (label := re.match(r"\W*\*\*(.*?)\*\*", line)) and _is_exclusion(label[1]):
            continue
        quoted = re.findall(r"`([^`]{1,300})`", line)
        words = quoted or [word.strip("().:") for word in re.split(r"[\s,;]+", line)]
        paths += [posix(mask_name(word)) for word in words if _is_path(word, quoted=bool(quoted))]
    return paths


def _is_exclusion(label: str) -> bool:
    return "`" not in label and "/" not in label and _EXCLUDED.search(label) is not None


def _is_path(word: str, *, quoted: bool) -> bool:
    has_suffix = re.search(r"[\w*\]]\.[A-Za-z]\w{0,9}$", word) is not None
    if not _PATH.fullmatch(word) or word.endswith(")") or word.startswith(("-", "/")):
        return False
    if " " in word:
        return has_suffix and "/" in word.split()[0]
    return has_suffix or (quoted and "/" in word.replace("\\", "/")) or word.endswith(("/", "/**"))


def _commands(body: list[str]) -> list[str]:
    commands = re.findall(r"`([^`]+)`", body[0])
    commands += [line.strip() for line in body[1:] if line.startswith("\t")]
    return [preview(line, 500) for line in commands if line and not line.startswith("#")]


class PlanFile(Row):
    """A plan as this checkout has it. The archive's version may be another worktree's."""

    table = "plan_files"
    key = ("source",)
    source: str
    plan: Plan


def _read_plan(file: SourceFile) -> Iterator[Row]:
    if plan := parse_plan(file.name, file.prose(), file.notice):
        yield plan
        yield PlanFile(file.name, plan)


def in_plan_folders(readers: Mapping[str, Reader | None]) -> Finder:
    def find(workspace: Workspace) -> Iterable[SourceFile]:
        finders = [files_in(folder, readers) for folder in workspace.settings.plan_folders]
        return {file.name: file for finder in finders for file in finder(workspace)}.values()

    return find


SOURCE = Source(
    name="plans",
    doc="Plans and their slices. A deleted plan stays as history.",
    tables=(Plan, PlanFile),
    followed=(PlanFile,),
    find=in_plan_folders({"**/*.md": _read_plan}),
    module=__name__,
)
