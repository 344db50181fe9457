"""Sends one message to Slack, and tells a refusal from a delivery that is in doubt."""

import logging
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPException, InvalidURL
from typing import Any, NamedTuple
from urllib.error import URLError
from urllib.parse import urlsplit

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.webhook import WebhookClient

from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.results import Values
from forge_assets.model.text import one_line, printable
from forge_assets.store.files import digest_of

TIMEOUT_SECONDS = 30
MAX_TRIES, MAX_WAIT_SECONDS = 4, 120
WHAT_TO_SET = "Set SLACK_BOT_TOKEN and SLACK_CHANNEL, or SLACK_WEBHOOK_URL, in the environment."
# urllib wraps a failure to connect or to send, at a proxy too, but not one to read the answer.
_NEVER_SENT = (URLError, InvalidURL)
_MAY_HAVE_WORKED = ("internal_error", "fatal_error", "request_timeout")
_FIXES = {
    "not_in_channel": " Invite the bot to the channel.",
    "channel_not_found": " Check SLACK_CHANNEL, and invite the bot to it.",
    "invalid_auth": " Check SLACK_BOT_TOKEN.",
    "missing_scope": " Give the app the chat:write scope.",
}
_SILENT = logging.Logger("slack", logging.CRITICAL + 1)  # the SDK's logs hold the webhook's URL


class RefusedError(ForgeAssetsError):
    """The message was certainly not posted."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Slack did not take the message: {cause}.{_FIXES.get(cause, '')}")
        self.cause = cause


class InDoubtError(ForgeAssetsError):
    """The message may or may not have been posted."""


class _Reply(NamedTuple):
    status: int
    error: str | None
    headers: Mapping[str, Any]
    data: Values


@dataclass(frozen=True)
class Slack:
    """Where messages go. A bot token wins over a webhook, as it can update a message."""

    token: str = field(repr=False)
    channel: str
    url: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> "Slack | None":
        token, channel, webhook, api = (
            os.environ.get(f"SLACK_{name}", "").strip()
            for name in ("BOT_TOKEN", "CHANNEL", "WEBHOOK_URL", "API_URL")
        )
        if token and channel:
            slack = cls(token, channel, (api or WebClient.BASE_URL).rstrip("/") + "/")
        elif webhook:
            slack = cls("", "", webhook)
        elif token or channel:
            raise ForgeAssetsError(f"Slack is only half set up. {WHAT_TO_SET}")
        else:
            return None
        secrets = slack.token + slack.url
        well_formed = secrets.isascii() and secrets.isprintable() and " " not in secrets
        if not well_formed or not slack.url.startswith(("https://", "http://")):
            raise ForgeAssetsError("The Slack token or URL in the environment is malformed.")
        return slack

    @property
    def destination(self) -> str:
        """Identifies the channel without holding a secret."""
        return digest_of(self.channel or self.url)

    def post(self, message: Values) -> tuple[str | None, str | None]:
        """Returns the channel's id and the message's time stamp, which a webhook does not give."""
        addressed = message | {"channel": self.channel} if self.token else message
        data = self._send("chat.postMessage", addressed)
        return data.get("channel"), data.get("ts")

    def update(self, channel: str, ts: str, message: Values) -> None:
        content = {key: message[key] for key in ("text", "blocks", "parse")}
        self._send("chat.update", content | {"channel": channel, "ts": ts})

    def _send(self, method: str, body: Values) -> Values:
        """Only a 429 is tried again: after any other failure the message may already be there."""
        for tries_left in reversed(range(MAX_TRIES)):
            try:
                reply = self._call(method, body) if self.token else self._to_webhook(body)
            except (OSError, HTTPException, SlackClientError, ValueError) as error:
                if isinstance(error, _NEVER_SENT):
                    host, why = urlsplit(self.url).hostname, getattr(error, "reason", "a bad URL")
                    cause = f"{host} cannot be reached ({self._scrubbed(str(why))})"
                    raise RefusedError(cause) from None
                raise InDoubtError(f"the connection failed ({type(error).__name__})") from None
            wait = _retry_after(reply.headers)
            if reply.status != 429 or not tries_left or wait > MAX_WAIT_SECONDS:
                break
            time.sleep(wait)
        if reply.status == 429:
            raise RefusedError(f"it is rate limited, and asks to wait {wait:g} seconds")
        cause = self._scrubbed(reply.error or f"HTTP {reply.status}")
        if reply.status >= 500 or reply.error in _MAY_HAVE_WORKED:
            raise InDoubtError(f"Slack answered HTTP {reply.status}, {cause}")
        if reply.error or reply.status != 200:
            raise RefusedError(cause)
        return reply.data

    def _call(self, method: str, body: Values) -> _Reply:
        client = WebClient(self.token, self.url, TIMEOUT_SECONDS, retry_handlers=[], logger=_SILENT)
        try:
            response = client.api_call(method, json=body)
        except SlackApiError as error:
            response = error.response
        data = response.data if isinstance(response.data, dict) else {}
        problem = None if data.get("ok") else str(data.get("error") or "an unknown error")
        return _Reply(response.status_code, problem, response.headers, data)

    def _to_webhook(self, body: Values) -> _Reply:
        client = WebhookClient(self.url, TIMEOUT_SECONDS, retry_handlers=[], logger=_SILENT)
        response = client.send_dict(body)
        problem = None if response.status_code == 200 else response.body
        return _Reply(response.status_code, problem, response.headers, {})

    def _scrubbed(self, text: str) -> str:
        """A proxy's error page may quote the request."""
        secret = self.token or urlsplit(self.url).path.strip("/")
        return one_line(printable(text.replace(secret, "****") if secret else text), 200)


def _retry_after(headers: Mapping[str, Any]) -> float:
    value = next((str(v) for name, v in headers.items() if name.lower() == "retry-after"), "")
    return float(value) if value.strip().isdecimal() else 1
