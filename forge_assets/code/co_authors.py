"""Tells coding agents from people, by the names that they sign commits with."""

import re

_CO_AUTHOR = re.compile(r"^\s*co-authored-by:[ \t]*([^<\n]*)(?:<([^>\n]*))?", re.I | re.M)
_PRODUCTS = (
    "claude|copilot|codex|chatgpt|cursor|gemini|aider|devin|jules|amp|openhands|opencode|"
    "windsurf|cline|droid|junie|kiro|qwen|goose|amazon[ -]q|warp"
)
# Claude, Devin and Jules are also people's names, so a surname rules an agent out.
_NAME = re.compile(
    rf"(?:github |openai |google )?(?:{_PRODUCTS})"
    r"(?:[ -]?(?:(?:coder?|cli|ai|agent|bot|opus|sonnet|haiku)\b|\(|(?:\w+ )?\d).*)?"
    rf"|.*\b(?:{_PRODUCTS})\b.*\[bot\]|.* \(aider\)",
    re.I,
)
_FIRST_NAMES = ("devin", "jules", "junie", "cline")
_ADDRESS = re.compile(r"(?:noreply|codex|cursoragent)@(?:anthropic|openai|cursor)\.com", re.I)


def is_agent(name: str) -> bool:
    """A bot that only bumps versions or cuts releases is not one."""
    return bool(_NAME.fullmatch(name)) and name.lower() not in _FIRST_NAMES


def signing_agent(author: str, body: str) -> str | None:
    """The agent that a commit names as its author or a co-author."""
    signers = [(author, ""), *((name.strip(), at) for name, at in _CO_AUTHOR.findall(body))]
    return next((name for name, at in signers if is_agent(name) or _ADDRESS.fullmatch(at)), None)
