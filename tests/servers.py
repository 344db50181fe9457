"""Loopback stand-ins for outside services."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()
"""A reply that closes the connection after reading the request."""


@contextmanager
def json_server(answer):
    """Serve POSTs. `answer(path, headers, body)` gives `(status, body, headers)` or `DROP`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = answer(self.path, self.headers, body)
            if reply is DROP:
                return
            status, content, headers = reply
            data = (content if isinstance(content, str) else json.dumps(content)).encode()
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def text_objects(value):
    if isinstance(value, dict) and value.get("type") in ("plain_text", "mrkdwn"):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from text_objects(inner)


def within_slack_limits(message):
    blocks = message["blocks"]
    texts = [text["text"] for text in text_objects(blocks)]
    return (
        len(blocks) <= 50
        and len(message["text"]) <= 4000
        and all(1 <= len(text) <= 3000 for text in texts)
        and sum(map(len, texts)) <= 12_000
        and all(len(b["text"]["text"]) <= 150 for b in blocks if b["type"] == "header")
        and all(len(b.get("elements", [])) <= 10 and len(b.get("fields", [])) <= 10 for b in blocks)
    )


class FakeSlack:
    """Keeps the channel's messages, enforces the documented limits, and plays scripted faults."""

    TOKEN, HOOK = "xoxb-000-not-a-real-token", "/services/T0/B0/not-a-real-hook"

    def __init__(self):
        self.messages, self.calls, self.faults = [], [], []

    def __call__(self, path, headers, body):
        self.calls.append((path, time.monotonic()))
        if self.faults:
            return self.faults.pop(0)
        if path == self.HOOK:
            self.messages += [body] * within_slack_limits(body)
            return (200, "ok", {}) if within_slack_limits(body) else (400, "invalid_blocks", {})
        if headers["Authorization"] != f"Bearer {self.TOKEN}":
            return 200, {"ok": False, "error": "invalid_auth"}, {}
        if not within_slack_limits(body):
            return 200, {"ok": False, "error": "invalid_blocks"}, {}
        if path == "/api/chat.postMessage":
            self.messages.append(body)
        elif body["channel"] == "C1" and int(body["ts"]) <= len(self.messages):
            self.messages[int(body["ts"]) - 1] = body
        else:
            return 200, {"ok": False, "error": "message_not_found"}, {}
        return 200, {"ok": True, "channel": "C1", "ts": str(len(self.messages))}, {}
