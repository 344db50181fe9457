"""Writes a blame as Agent Trace 0.1.0 records: one for each commit, and one for what is in none."""

from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import quote
from uuid import NAMESPACE_URL, uuid5

from forge_assets.agents.formats import FORMATS
from forge_assets.model import VERSION
from forge_assets.model.entries import BlameRun
from forge_assets.model.results import Blame, Values
from forge_assets.model.table import key_of
from forge_assets.model.times import iso

_PROVIDERS = {word: form.provider for form in FORMATS for word in form.model_words}


def agent_traces(blame: Blame) -> Iterator[Values]:
    """The format counts a commit's lines in the file as that commit left it."""
    by_commit: dict[str | None, dict[str, list[BlameRun]]] = defaultdict(lambda: defaultdict(list))
    for run in (run for run in blame.rows if run["callId"]):
        by_commit[run["commitId"]][run["pathThen"]].append(run)
    for commit_id, files in by_commit.items():
        entries = [{"path": p, "conversations": _conversations(runs)} for p, runs in files.items()]
        first = [*files.values()][-1][0]
        at = first["committedAt"] or first["editedAt"]
        yield {
            "version": "0.1.0",
            "id": str(uuid5(NAMESPACE_URL, f"{commit_id} {entries}")),
            "timestamp": at and iso(at),
            **({"vcs": {"type": "git", "revision": key_of(commit_id)}} if commit_id else {}),
            "tool": {"name": "forge-assets", "version": VERSION},
            "files": entries,
        }


def _conversations(runs: list[BlameRun]) -> list[Values]:
    ranges: dict[tuple[str, str | None], list[Values]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run["startLineThen"]):
        own, start = ranges[str(run["sessionId"]), run["model"]], run["startLineThen"]
        end = start + run["endLine"] - run["startLine"]
        if own and own[-1]["end_line"] == start - 1:
            start = own.pop()["start_line"]
        own.append({"start_line": start, "end_line": end})
    return [
        {
            "url": f"urn:forge-assets:session:{quote(key_of(session_id))}",
            "contributor": {"type": "ai"} | ({"model_id": _model_id(model)} if model else {}),
            "ranges": own,
        }
        for (session_id, model), own in ranges.items()
    ]


def _model_id(model: str) -> str:
    provider = next((name for word, name in _PROVIDERS.items() if word in model), None)
    return f"{provider}/{model}" if provider and "/" not in model else model
