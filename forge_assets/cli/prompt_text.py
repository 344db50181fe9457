"""How a prompt is printed: whole, after what it takes to understand it."""

from collections.abc import Iterator

from forge_assets.cli.output import styled, wrapped
from forge_assets.model.entries import StoryPrompt
from forge_assets.model.text import one_line

_REQUEST_LIMIT, _PLAN_LIMIT, _ANSWERED_LIMIT = 500, 500, 600


def context_of(prompt: StoryPrompt) -> Iterator[tuple[str, str]]:
    """Each part in brief, with its label. Of a reply it keeps the end, where a question is."""
    if request := prompt.get("request"):
        yield "Earlier request", one_line(request, _REQUEST_LIMIT)
    if (plan := prompt.get("plan")) and plan[:200] not in f"{request} {prompt['text']}":
        yield "Plan", one_line(plan, _PLAN_LIMIT)
    if said := " ".join((prompt.get("answered") or "").split()):
        end = said[-_ANSWERED_LIMIT:]
        yield "Agent said", said if end == said else "…" + end.partition(" ")[2]


def prompt_text(prompt: StoryPrompt, indent: str) -> Iterator[str]:
    for label, text in context_of(prompt):
        yield from (
            styled(line, dim=True) for line in wrapped(f"{label}: {text}", indent, indent + "  ")
        )
    for paragraph in (prompt["text"] or "").strip().splitlines():
        yield from wrapped(paragraph, f"{indent}> ", f"{indent}> ") or [f"{indent}>"]
