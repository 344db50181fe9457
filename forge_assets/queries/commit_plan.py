"""Groups changed files by the session that changed them. The JSON keys are those of pks brain."""

import posixpath
import re
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from forge_assets.agents.line_hashes import TELLING, squeezed
from forge_assets.agents.tables import Edit
from forge_assets.code.blame import blame
from forge_assets.model.entries import CommitGroup, PlanPrompt
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.messages import Message
from forge_assets.model.paths import composed
from forge_assets.model.results import CommitPlan, Values
from forge_assets.model.text import one_line, printable
from forge_assets.queries.blame import line_origins
from forge_assets.store.git import GitError, git
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace

MAX_PROMPTS, PROMPT_LIMIT, SUBJECT_LIMIT = 10, 500, 72
MAX_MATCHED = 200
"""Past so many files, the rest go to the session that edited each last."""

_STAGED = ("diff", "--name-only", "-z", "--relative", "--no-ext-diff", "--cached")
_UNSTAGED = ("ls-files", "-z", "--modified", "--others", "--exclude-standard")
_TOUCHES = """
SELECT typed AS path, substr(o.session_id, 9) AS session, o.occurred_at, o.call_id, changed,
    p.id AS prompt_id, p.occurred_at AS asked_at, p.text,
    o.occurred_at < (
        SELECT max(occurred_at) FROM edges WHERE dst = o.file_id AND rule = 'git'
    ) AS committed_since
FROM (
    SELECT typed, coalesce(node_id, 'File:' || typed) AS file_id
    FROM unnest($paths::VARCHAR[]) t(typed) LEFT JOIN aliases ON alias = 'File:' || typed
) JOIN (
    SELECT call_id, session_id, file_id, occurred_at, is_change AS changed
    FROM file_ops UNION SELECT call_id, session_id, file_id, occurred_at, true FROM edits
) o USING (file_id)
JOIN tool_calls c ON c.id = o.call_id LEFT JOIN prompts p ON p.id = c.prompt_id
WHERE o.occurred_at >= $start ORDER BY o.occurred_at, o.call_id
"""
_COURTESY = re.compile(
    r"(?:(?:ok(?:ay)?|yes|now|also|so|and|then|next|great|good|please|let'?s"
    r"|(?:can|could|would) (?:you|we)"
    r"|i(?: want|'d like| need)(?: you)? to|we (?:need to|should))\b[\s,.!:]*)*",
    re.I,
)
_NO_TASK = re.compile(r"(?:is|are|why|what|how|does|do|should|i|it|this|that|the|we)\b", re.I)


def changed_files(workspace: Workspace, *, uncommitted: bool) -> list[str]:
    """Staged files, or everything that differs from HEAD, new files included."""
    try:
        if workspace.git_problem:
            raise GitError(workspace.git_problem)
        names = git(workspace.root, *_STAGED)
        if uncommitted:
            names += git(workspace.root, *_UNSTAGED)
    except GitError as error:
        fact = f"Git cannot list the changes: {error}."
        raise ForgeAssetsError(Message.of("no-file-list", fact, "Pass --files.")) from None
    return sorted({composed(printable(name)) for name in names.split("\0") if name})


def plan_commits(
    graph: Graph, root: Path, paths: list[str], start: datetime, min_files: int
) -> CommitPlan:
    touches = graph.rows(_TOUCHES, paths=paths, start=start)
    owner = _owners(graph, root, touches)
    edits: dict[str, list[Values]] = defaultdict(list)
    touched: dict[str, set[str]] = defaultdict(set)
    for touch in touches:
        touched[touch["session"]].add(touch["path"])
        if touch["changed"] and owner[touch["path"]] == touch["session"]:
            edits[touch["session"]].append(touch)
    files = {session: sorted({edit["path"] for edit in made}) for session, made in edits.items()}
    order = sorted(
        (session for session in files if len(files[session]) >= min_files),
        key=lambda s: (-len(files[s]), -edits[s][-1]["occurred_at"].timestamp(), s),
    )
    groups, group_of = list[CommitGroup](), dict[str, int]()
    for number, session in enumerate(order, 1):
        prompts = _driving_prompts(edits[session])
        shares = {other: len(seen & set(files[session])) for other, seen in touched.items()}
        groups.append(
            {
                "group_id": number,
                "kind": "group",
                "files": files[session],
                "primary_session": session,
                "latest_timestamp": edits[session][-1]["occurred_at"],
                "shared_files": {p: group_of[p] for p in sorted(touched[session]) if p in group_of},
                "contributing_sessions": [
                    {"session_id": other, "file_count": count}
                    for other, count in sorted(shares.items())
                    if other != session and count >= 2
                ],
                "prompts": prompts,
                "message": draft_message(files[session], [prompt["text"] for prompt in prompts]),
                "committed_since": all(edit["committed_since"] for edit in edits[session]),
            }
        )
        group_of |= dict.fromkeys(files[session], number)
    [scanned] = graph.rows("SELECT count(*) AS n FROM sessions")
    return CommitPlan(paths, scanned["n"], groups, [path for path in paths if path not in group_of])


def _owners(graph: Graph, root: Path, touches: list[Values]) -> dict[str, str]:
    """The session of each file. It also corrects the touches by what the files hold now."""
    owner = {touch["path"]: touch["session"] for touch in touches if touch["changed"]}
    written = _uncommitted_lines(graph, root, [*owner][:MAX_MATCHED])
    by_session: dict[str, Counter[str]] = defaultdict(Counter)
    for touch in touches:
        if count := written.get(touch["path"], Counter())[touch["call_id"]]:
            by_session[touch["path"]][touch["session"]] += count
            touch["committed_since"] = False
    for touch in (touch for touch in touches if touch["path"] in written):
        # An edit that has since been undone, or committed, is no part of this commit.
        touch["changed"] &= touch["call_id"] in written[touch["path"]]
    owner = {path: session for path, session in owner.items() if path not in written}
    return owner | {path: counts.most_common(1)[0][0] for path, counts in by_session.items()}


def _uncommitted_lines(graph: Graph, root: Path, paths: list[str]) -> dict[str, Counter[str]]:
    """How many such lines each call wrote, for the files whose new lines can tell."""
    files = {}
    for path in paths if graph.has(Edit) and not graph.is_past else ():
        with suppress(UsageError):  # it is deleted, or is not text
            files[path] = blame(root, path)
    counts = {}
    for path, lines in line_origins(graph, files).items():
        new = [line for line in lines if not line.commit]
        if any(line.call or len(squeezed(line.text)) >= TELLING for line in new):
            counts[path] = Counter(line.call.id for line in new if line.call)
    return counts


def _driving_prompts(edits: list[Values]) -> list[PlanPrompt]:
    """The prompts behind the edits that are not yet committed, else behind each file's last."""
    pending = [edit for edit in edits if not edit["committed_since"]]
    chosen = pending or list({edit["path"]: edit for edit in edits}.values())
    by_text = {edit["text"]: edit for edit in chosen if edit["text"]}
    newest = sorted(by_text.values(), key=lambda edit: edit["asked_at"])[-MAX_PROMPTS:]
    return [
        {"timestamp": e["asked_at"], "text": e["text"][:PROMPT_LIMIT], "id": e["prompt_id"]}
        for e in newest
    ]


def draft_message(files: list[str], prompts: list[str]) -> str:
    """The first prompt that reads as a task gives the subject. Failing that, the files do."""
    names = [posixpath.basename(path) for path in files]
    place = posixpath.commonpath(files) if len({path[0] == "/" for path in files}) == 1 else ""
    what = " and ".join(names) if len(names) <= 2 else place or f"{len(names)} files"
    subject = next(filter(None, map(_as_task, prompts)), f"Update {what}")
    if len(subject) > SUBJECT_LIMIT:
        whole_words = subject[: SUBJECT_LIMIT + 1].rpartition(" ")[0].rstrip(",;:")
        subject = whole_words or one_line(subject, SUBJECT_LIMIT)
    return "\n".join([subject, "", *(f"- {path}" for path in files)])


def _as_task(prompt: str) -> str | None:
    rest = _COURTESY.sub("", prompt, count=1)
    sentence = re.split(r"[.?!:](?:\s|$)|\n", rest, maxsplit=1)[0].strip()
    is_task = len(sentence.split()) >= 3 and sentence[0].isalpha() and not _NO_TASK.match(sentence)
    return sentence[0].upper() + sentence[1:] if is_task else None
