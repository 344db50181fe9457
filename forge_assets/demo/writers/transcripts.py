"""Claude Code transcripts, whose reads, edits and shas come from the demo's own history."""

import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from forge_assets.demo.story import Call, Record, Session, Story, bash
from forge_assets.demo.writers.files import hex_id, iso, write_jsonl
from forge_assets.demo.writers.git import file_change, file_text

TRANSCRIPTS = Path(".forge/demo-transcripts")
MODEL = "claude-sonnet-4-5"  # A real name, so that the sessions have a price.
STEP = timedelta(seconds=25)


def write_transcripts(root: Path, story: Story) -> None:
    root = root.resolve()
    folder = root / TRANSCRIPTS / "projects" / re.sub("[^A-Za-z0-9]", "-", str(root))[:200]
    for session in story.sessions:
        write_jsonl(folder / f"{_uuid(session.commit.sha)}.jsonl", _lines(root, session))


def _calls(root: Path, session: Session) -> Iterator[Call]:
    sha, subject = session.commit.sha, session.commit.subject
    path, *new_tests = session.commit.paths
    for read in (*session.also_reads, path):
        yield Call("Read", {"file_path": str(root / read)}, file_text(root, f"{sha}^", read))

    test = f"npx vitest run {path.rpartition('/')[0]}"
    output = f"Exit code 1\nFAIL {path.removesuffix('.ts')}.test.ts\n{session.error}"
    failure = bash(test, output, failed=True)
    for new_test in new_tests:
        written: Record = {"file_path": str(root / new_test)}
        written["content"] = file_text(root, sha, new_test)
        yield Call("Write", written, f"File created successfully at: {root / new_test}")
        yield failure

    old, new = file_change(root, sha, path)
    for attempt in range(session.failed_edits):
        guess = f"{new}const HOLD_GRACE_SECONDS = {30 * attempt};\n"
        yield _edit(root / path, old, guess)
        yield failure
        old = guess
    yield _edit(root / path, old, new)
    yield bash(test, "Test Files  3 passed (3)\n     Tests  14 passed (14)")
    yield from session.commands
    command = f'git add {" ".join(session.commit.paths)} && git commit -m "{subject}"'
    yield bash(command, f"[main {sha[:7]}] {subject}")


def _edit(path: Path, old: str, new: str) -> Call:
    change: Record = {"file_path": str(path), "old_string": old, "new_string": new}
    return Call("Edit", change, f"The file {path} has been updated.")


def _lines(root: Path, session: Session) -> Iterator[Record]:
    sha, calls = session.commit.sha, list(_calls(root, session))
    # Counted back from the commit, so that the last call is made at the commit's own time.
    start = session.commit.at - (2 * len(calls) - 1) * STEP
    parent = None
    for index, line in enumerate(_messages(session, calls)):
        uuid = _uuid(f"{sha}/{index}")
        yield {
            "parentUuid": parent,
            "isSidechain": False,
            "userType": "external",
            "cwd": str(root),
            "sessionId": _uuid(sha),
            "version": "2.1.150",
            "gitBranch": "main",
            "uuid": uuid,
            "timestamp": iso(start + index * STEP),
            **line,
        }
        parent = uuid


def _messages(session: Session, calls: list[Call]) -> Iterator[Record]:
    sha = session.commit.sha
    yield _from_user(session.prompt)
    for turn, call in enumerate(calls):
        call_id = f"toolu_{hex_id(f'{sha}/call/{turn}', 24)}"
        use: Record = {"type": "tool_use", "id": call_id, "name": call.tool, "input": call.input}
        yield _response(session, turn, use)
        result = {"type": "tool_result", "tool_use_id": call_id, "content": call.output}
        yield _from_user([{**result, "is_error": call.failed}])
    text = f"The tests pass, and the change is committed as {sha[:7]}."
    yield _response(session, len(calls), {"type": "text", "text": text})
    if session.follow_up:
        said, answer = session.follow_up
        yield _from_user(said)
        yield _response(session, len(calls) + 1, {"type": "text", "text": answer})


def _from_user(content: object) -> Record:
    return {"type": "user", "message": {"role": "user", "content": content}}


def _response(session: Session, turn: int, block: Record) -> Record:
    key = hex_id(f"{session.commit.sha}/response/{turn}", 24)
    message = {
        "id": f"msg_{key}",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": [block],
        "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
        "usage": {
            "input_tokens": 4,
            "output_tokens": 150 + int(key[:2], 16),
            "cache_creation_input_tokens": 1_500,
            "cache_read_input_tokens": session.context_tokens + 1_500 * turn,
        },
    }
    return {"type": "assistant", "requestId": f"req_{key}", "message": message}


def _uuid(text: str) -> str:
    return str(uuid5(NAMESPACE_URL, text))
