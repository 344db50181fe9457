"""Writes small Claude Code and Codex transcripts."""

import json
from datetime import timedelta

from forge_assets.model.times import iso
from tests.logs import ago


class _Log:
    def __init__(self, path, start):
        self.path, self.at, self.lines = path, start or ago(1), 0
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    def raw(self, text):
        with self.path.open("a", encoding="utf-8") as file:
            file.write(text)
        return self

    def append(self, record):
        self.at += timedelta(seconds=10)
        self.lines += 1
        return self.raw(json.dumps({"timestamp": iso(self.at)} | record) + "\n")


class Claude(_Log):
    def __init__(self, logs, session="session-1", cwd=None, start=None):
        self.folder = logs.root.parent / "agents"
        super().__init__(self.folder / "projects" / "-a-my-app" / f"{session}.jsonl", start)
        self.session, self.cwd, self.last = session, cwd or logs.root.as_posix(), None

    def line(self, kind, **fields):
        parent, self.last = self.last, f"{self.session}-{self.lines}"
        chain = {
            "uuid": self.last,
            "parentUuid": parent,
            "sessionId": self.session,
            "cwd": self.cwd,
        }
        return self.append({"type": kind} | chain | fields)

    def prompt(self, text, **fields):
        return self.line("user", message={"content": text}, **fields)

    def reply(self, message_id=None, model="claude-opus-4-7", **usage):
        message = {"id": message_id or f"m-{self.last}", "model": model, "usage": usage}
        return self.line("assistant", message=message | {"content": []})

    def call(self, tool, result="ok", error=False, **given):
        call_id = f"call-{self.last}"
        use = {"type": "tool_use", "id": call_id, "name": tool, "input": given}
        self.line("assistant", message={"content": [use]})
        return self.prompt(
            [{"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": error}]
        )

    def edit(self, path, **options):
        return self.call(
            "Edit", file_path=f"{self.cwd}/{path}", new_string="FILE CONTENT", **options
        )

    def fail(self, command, output):
        return self.call("Bash", f"Exit code 1\n{output}", True, command=command)


class Codex(_Log):
    def __init__(self, logs, session="codex-1", start=None, **meta):
        self.folder = logs.root.parent / "agents"
        super().__init__(self.folder / "sessions" / "2026" / f"rollout-{session}.jsonl", start)
        self.append(
            {"type": "session_meta", "payload": {"id": session, "cwd": logs.root.as_posix()} | meta}
        )

    def event(self, kind, **payload):
        return self.append({"type": "event_msg", "payload": {"type": kind} | payload})

    def tokens(self, total, last):
        info = {
            "total_token_usage": {"output_tokens": total},
            "last_token_usage": {"output_tokens": last},
        }
        return self.event("token_count", info=info)


def opted_in(logs, **options):
    project = logs.project
    project.transcripts.add(logs.root.parent / "agents", **options)
    return project
