"""Writes the four firehose files of pks brain from the graph."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from forge_assets.agents.formats import FORMATS
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import is_absolute
from forge_assets.model.results import Values
from forge_assets.model.table import key_of
from forge_assets.model.times import iso
from forge_assets.store.database import encode_rows
from forge_assets.store.files import digest_of, write_atomically
from forge_assets.store.personal import load_personal
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace

_SPAWNING = {tool for form in FORMATS for tool in form.spawning_tools}
_PROMPTS = """
SELECT t.*, s.cwd, s.branch
FROM prompts t JOIN sessions s ON s.id = t.session_id ORDER BY t.occurred_at, t.id
"""
_CALLS = """
SELECT t.*, s.cwd, s.agent, t.occurred_at + to_milliseconds(coalesce(duration_ms, 0)) AS ended_at,
    array(SELECT o FROM file_ops o WHERE o.call_id = t.id ORDER BY position) AS ops
FROM tool_calls t JOIN sessions s ON s.id = t.session_id ORDER BY t.occurred_at, t.id
"""


def export_firehose(graph: Graph, workspace: Workspace, folder: Path) -> dict[str, int]:
    if any(entry.path == str(folder) for entry in load_personal(workspace).transcripts):
        raise UsageError(f"{folder} is a transcript source, and sources are never written to.")
    if folder.is_file():
        raise UsageError(f"{folder} is a file. Give a folder.")
    calls = graph.rows(_CALLS)
    files = {
        "prompts": [_prompt(row) for row in graph.rows(_PROMPTS)],
        "tools": [_tool(call) for call in calls],
        "files": [row for call in calls for row in _files(call, workspace.root)],
        "errors": [_error(call) for call in calls if call["is_error"]],
    }
    for name, rows in files.items():
        known = [{key: value for key, value in row.items() if value is not None} for row in rows]
        write_atomically(folder / f"{name}.jsonl", encode_rows(known), private=True)
    return {name: len(rows) for name, rows in files.items()}


def _shared(row: Values, time: str) -> Values:
    return {
        "sessionId": key_of(row["session_id"]),
        "projectSlug": re.sub(r"[^A-Za-z0-9]", "-", row["cwd"] or ""),
        "timestampUtc": iso(row[time]),
    }


def _prompt(row: Values) -> Values:
    is_slash = row["kind"] == "slash"
    command, _, arguments = row["text"].partition(" ") if is_slash else ("", "", "")
    return _shared(row, "occurred_at") | {
        "uuid": key_of(row["id"]),
        "text": row["text"],
        "textHash": digest_of(row["text"].encode()),
        "length": len(row["text"]),
        "cwd": row["cwd"],
        "gitBranch": row["branch"],
        "isSlash": is_slash,
        "slashCommand": command.lstrip("/") or None,
        "slashArgs": arguments or None,
    }


def _about(call: Values, time: str) -> Values:
    return _shared(call, time) | {
        "toolName": call["tool"],
        "toolUseId": call["name"],
        "inputDigest": digest_of(_input(call).encode()),
        "durationMs": call["duration_ms"],
    }


def _input(call: Values) -> str:
    key = "file_path" if call["ops"] else "command" if call["is_shell"] else "description"
    return msgspec.json.encode({key: call["input"]}).decode()


def _tool(call: Values) -> Values:
    return _about(call, "occurred_at") | {
        "inputPreview": _input(call)[:200],
        "isError": call["is_error"],
        "resultSize": call["result_size"],
        "isMcp": call["tool"].startswith("mcp__"),
        "isSubagent": call["tool"] in _SPAWNING,
    }


def _files(call: Values, root: Path) -> Iterator[Values]:
    for op in call["ops"]:
        path = key_of(op["file_id"])
        is_whole = is_absolute(path) or path[0] == "-"
        yield _shared(call, "ended_at") | {
            "op": "add" if (call["agent"], op["op"]) == ("codex", "write") else op["op"],
            "filePath": path if is_whole else f"{root.as_posix()}/{path}",
            "success": op["succeeded"],
        }


def _error(call: Values) -> Values:
    return _about(call, "ended_at") | {"kind": "error", "snippet": call["error"] or ""}
