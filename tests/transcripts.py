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

    def say(self, text):
        return self.line("assistant", message={"content": [{"type": "text", "text": text}]})

    def call(self, tool, result="ok", error=False, outcome=None, **given):
        call_id = f"call-{self.last}"
        use = {"type": "tool_use", "id": call_id, "name": tool, "input": given}
        self.line("assistant", message={"content": [use]})
        done = {"type": "tool_result", "tool_use_id": call_id, "content": result, "is_error": error}
        return self.prompt([done], **({"toolUseResult": outcome} if outcome else {}))

    def edit(self, path, new="FILE CONTENT", old="", **options):
        given = {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}
        return self.call("Edit", **given, **options)

    def run(self, command, output=""):
        return self.call("Bash", output, command=command)

    def refuse(self, tool, reason="", **given):
        words = f" To tell you how to proceed, the user said:\n{reason}" if reason else " STOP."
        refusal = f"The user doesn't want to proceed with this tool use.{words}"
        return self.call(tool, refusal, True, **given)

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

    def prompt(self, text):
        return self.event("user_message", message=text)

    def item(self, kind, **fields):
        return self.event("item_completed", item={"type": kind} | fields)

    def call(self, tool, output=None, script=None, **arguments):
        call = {"type": "function_call", "call_id": f"{self.path.stem}-{self.lines}", "name": tool}
        given = {"input": script} if script else {"arguments": json.dumps(arguments)}
        self.append({"type": "response_item", "payload": call | given})
        self.last = call["call_id"]
        return self if output is None else self.output(output)

    def output(self, output):
        done = {"type": "function_call_output", "call_id": self.last, "output": output}
        return self.append({"type": "response_item", "payload": done})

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
