"""What findings suggest, as a diff of the team's files. Nothing is written."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from forge_assets.agents.formats import FORMAT_OF
from forge_assets.agents.formats.format import COMMON_INSTRUCTIONS
from forge_assets.detectors import findings_in, repeated_refusal, stale_instruction
from forge_assets.detectors.ids import full_id
from forge_assets.detectors.sayings import CORRECTION
from forge_assets.detectors.survey import Survey
from forge_assets.knowledge.placing import with_rule
from forge_assets.knowledge.sources.instruction_files import imports_of
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Finding, Patch, Values
from forge_assets.model.text import decode, one_line
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

_LEAST_SHARE = 1 / 4
"""An agent's own file gets the rule if it had so many of the sessions that met the problem."""
_SOURCES = "SELECT DISTINCT source FROM knowledge WHERE origin = 'instructions' ORDER BY 1 DESC"
_PATH = r"\S*[./]\S*"
_MARKER = r"[ \t]*(?:[-*+|]|\d+\.) *"
_ONE_LINE_ITEM = rf"{_MARKER}.*(?:\Z|\n\s*(?:\Z|#|{_MARKER}))"
_ENTRY = _MARKER + r"[*`\[]*{}[*`]*[^`/\n]*(?:\n|\Z)"
"""An item that starts with a path, and names nothing else."""


class _Files:
    """The project's files as they would be, beside what they are. A missing one is empty."""

    def __init__(self, root: Path) -> None:
        self.root, self.old, self.new = root.resolve(), dict[str, str](), dict[str, str]()

    def open(self, path: str) -> str:
        """Gives the name to change it by, as a link may lead elsewhere."""
        real = (self.root / path).resolve()
        if not real.is_relative_to(self.root):
            raise ValueError(f"{path} leads out of the project")
        name = real.relative_to(self.root).as_posix()
        if name not in self.old:
            try:
                self.old[name] = real.read_bytes().decode() if real.exists() else ""
            except (OSError, UnicodeDecodeError) as error:
                raise ValueError(f"{name} cannot be read as UTF-8, which a diff needs") from error
            self.new[name] = self.old[name]
        return name

    def has(self, path: str) -> bool:
        return (self.root / path).exists() or bool(self.new.get(path))

    def diff(self) -> Iterator[str]:
        for name, text in self.new.items():
            old, new = (re.findall(r".*\n|.+", side) for side in (self.old[name], text))
            source = f"a/{name}" if (self.root / name).exists() else "/dev/null"
            end = "\t" if " " in name else ""  # as git marks where such a name ends
            for line in difflib.unified_diff(old, new, source + end, f"b/{name}{end}"):
                yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def suggested_patch(
    graph: Graph, window: Window, hidden: Collection[str], root: Path, ids: Sequence[str]
) -> Patch:
    found = findings_in(graph, window, hidden)
    known = {key: finding for finding in found for key in (*finding.member_ids, finding.id)}
    chosen = [key if key in known else full_id(key, [f.id for f in found]) for key in ids]
    if unknown := [key for key in chosen if key not in known]:
        raise UsageError(f"{unknown[0]} is no finding of this window. Try a longer --since.")
    due = [f for f in found if f.state != "stopped" and not (f.is_among(hidden) or _is_terse(f))]
    due = [f for f in due if not _is_explained(f, due)]
    wanted = [f for f in found if f.is_among(chosen)] if ids else due
    return patch_of(Survey(graph, window), root, wanted)


def _is_terse(finding: Finding) -> bool:
    """A command that holds only "Commit." saves nobody anything until a person has filled it in."""
    return bool(finding.suggested_file) and " ".join(finding.evidence["steps"]).count(" ") < 2


def _is_explained(finding: Finding, others: list[Finding]) -> bool:
    """Refusals need no second rule if their reasons already give one."""
    corrections = (f for f in others if f.detector == CORRECTION and f.suggested_rule)
    is_refusal = finding.detector == repeated_refusal.NAME
    return is_refusal and any({*finding.nodes} <= {*f.nodes} for f in corrections)


def patch_of(survey: Survey, root: Path, findings: list[Finding]) -> Patch:
    files, done, left = _Files(root), list[str](), list[str]()
    # Lines are corrected by their numbers, so that comes before any is added or taken out.
    corrections = [(f, each) for f in findings for each in _corrections(f)]
    for finding, each in sorted(corrections, key=lambda pair: -pair[1]["line"]):
        try:
            _correct(files, each)
            done.append(finding.id)
        except ValueError as error:
            left.append(f"{error}.")
    for finding in (f for f in findings if f.id not in done):
        try:
            done += [finding.id] if _add(files, survey, finding) else []
        except ValueError as error:
            left.append(f"{error}.")
    notes = [*dict.fromkeys(left), *([] if done else ["No finding here has a change to suggest."])]
    return Patch("".join(files.diff()), [*dict.fromkeys(done)], " ".join(notes) or None)


def _corrections(finding: Finding) -> Iterator[Values]:
    if (line := finding.caused_by) and not line["removedAt"]:
        is_path = line["correction"] is None and finding.detector == stale_instruction.NAME
        old = finding.evidence["subject"] if is_path else line["culprit"]
        yield line | {"old": old, "new": line["correction"]}
    for path in finding.evidence.get("paths", ()):
        yield path | {"path": finding.evidence["file"], "old": path["path"], "new": path["movedTo"]}


def _correct(files: _Files, change: Values) -> None:
    """Replace a word. An empty `new` removes it, and None means that nothing took its place."""
    name, old, new = files.open(change["path"]), change["old"], change["new"]
    lines, at = files.new[name].split("\n"), change["line"] - 1
    word = rf"(?<![\w.-]){re.escape(old)}(?![\w-]|\.\w)"
    # A rule may run over several lines, and is known by its first.
    at = next((n for n in range(at, min(at + 6, len(lines))) if re.search(word, lines[n])), -1)
    here = "\n".join(lines[at : at + 2]) if at >= 0 else ""
    is_its_point = new == "" and f"`{old}`" in here
    is_its_entry = re.fullmatch(_PATH, old) and re.match(_ENTRY.format(re.escape(old)), here)
    if here and new is not None and not is_its_point:
        ending, spaced = ("/" * old.endswith("/"), word) if new else ("", f"{word} | ?{word}")
        lines[at] = re.sub(spaced, lambda _: new.rstrip("/") + ending, lines[at])
    elif (is_its_point or is_its_entry) and re.match(_ONE_LINE_ITEM, here):
        del lines[at]
    else:
        raise ValueError(f"{name}:{change['line']} names {old}, and a person must reword it")
    files.new[name] = "\n".join(lines)


def _add(files: _Files, survey: Survey, finding: Finding) -> bool:
    if (file := finding.suggested_file) and not files.has(file["path"]):
        files.new[files.open(file["path"])] = file["text"]
        return True
    if not finding.suggested_rule:
        return False
    rule, origin = one_line(finding.suggested_rule, 600).replace("<!--", "<!-"), finding.caused_by
    if origin and origin["id"]:  # an exception belongs beside the rule that it is one to
        places = {files.open(origin["path"]): origin["text"]}
    else:
        places = dict.fromkeys(_instruction_files(files, survey, finding))
    for name, beside in places.items():
        files.new[name] = with_rule(files.new[name], rule, beside)
    return True


def _instruction_files(files: _Files, survey: Survey, finding: Finding) -> Iterator[str]:
    agents = Counter(survey.sessions[n].agent for n in finding.nodes if n in survey.sessions)
    usual = [agent for agent, n in agents.items() if n >= _LEAST_SHARE * agents.total()]
    spelt = {row["source"].lower(): row["source"] for row in survey.graph.rows(_SOURCES)}
    for choices in [FORMAT_OF[agent].instruction_files for agent in usual] or [()]:
        own = next(filter(files.has, (spelt.get(name.lower(), name) for name in choices)), None)
        if not own and choices and files.has(COMMON_INSTRUCTIONS):
            files.new[files.open(own := choices[0])] = f"@{COMMON_INSTRUCTIONS}\n"
        name = files.open(own or next(iter(choices), COMMON_INSTRUCTIONS))
        pulled = imports_of(name, decode(files.new[name].encode()))
        yield files.open(COMMON_INSTRUCTIONS) if COMMON_INSTRUCTIONS in pulled else name
