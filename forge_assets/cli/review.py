"""`review`."""

from collections.abc import Iterator
from functools import partial

import click

from forge_assets.cli.knowledge_text import place
from forge_assets.cli.options import reading
from forge_assets.cli.output import emit, say, styled, wrapped
from forge_assets.cli.prompt_text import context_of
from forge_assets.model.entries import ReviewPrompt
from forge_assets.model.results import Review
from forge_assets.model.text import markdown_text, one_line, plural, usd
from forge_assets.project import Project

_RULES = "Rules for its files"
_MOST_RULES, _MOST_FILES, _PROMPT_LIMIT = 6, 8, 500


@click.command()
@click.argument(
    "span",
    metavar="[RANGE]",
    required=False,
    help="A..B, a branch, a commit, or '#12' for a merged pull request.",
)
@partial(reading, formats=("markdown",))
def review(span: str | None, project: Project, form: str, as_of: str | None) -> None:
    """Show the prompts, cost and checks behind this branch."""
    result = project.review(span, as_of=as_of)
    emit(result, form, _review_markdown if form == "markdown" else _review_text)
    if form == "markdown" and result.prompts:
        say("This holds prompts. Read it before you paste it. Nothing was posted.", "yellow")


def _review_text(result: Review) -> Iterator[str]:
    yield styled(result.range, bold=True)
    yield from wrapped(_summary(result))
    for heading, items in _warnings(result).items():
        yield from _text_list(heading, items)
    yield from ["", styled("Requests", "cyan", bold=True)] if result.prompts else ()
    for number, (prompt, context) in enumerate(_requests(result), 1):
        yield styled(f"{number:3}. {_about(prompt)}", bold=True)
        for line in context:
            yield from (styled(part, dim=True) for part in wrapped(line, "     ", "       "))
        yield from wrapped(one_line(prompt["text"], _PROMPT_LIMIT), "     > ", "     > ")
        yield from wrapped(_files(prompt["files"]), "     ")
    yield from _text_list(_RULES, _rules(result))
    yield from ["", *wrapped(result.note)] if result.note else ()


def _text_list(heading: str, items: list[str]) -> Iterator[str]:
    yield from ["", styled(heading, "cyan", bold=True)] if items else ()
    for item in items:
        yield from wrapped(item, "  • ")


def _review_markdown(result: Review) -> Iterator[str]:
    yield from ["## How this was made", "", markdown_text(_summary(result))]
    for heading, items in _warnings(result).items():
        yield from _markdown_list(heading, items)
    yield from ["", "### Requests", "", "These quote the prompts."] if result.prompts else ()
    for number, (prompt, context) in enumerate(_requests(result), 1):
        indent = " " * len(f"{number}. ")
        yield from ["", f"{number}. **{markdown_text(_about(prompt))}**"]
        parts = [f"_{markdown_text(line)}_" for line in context]
        parts += [f"> {markdown_text(one_line(prompt['text'], _PROMPT_LIMIT))}"]
        for part in filter(None, [*parts, markdown_text(_files(prompt["files"]))]):
            yield from ["", indent + part]
    yield from _markdown_list(_RULES, _rules(result))
    yield from ["", markdown_text(result.note)] if result.note else ()


def _markdown_list(heading: str, items: list[str]) -> list[str]:
    return ["", f"### {heading}", "", *(f"- {markdown_text(i)}" for i in items)] if items else []


def _summary(result: Review) -> str:
    said = f"{plural(len(result.commits), 'commit')}, {plural(result.lines_added, 'line')} added."
    if result.agent_lines:
        share = result.agent_lines / result.lines_added
        said += f" Agents wrote at least {result.agent_lines:,} ({share:.0%})."
    if result.prompts:
        # A request may have led to several pull requests, so their sum is not one's cost.
        is_summed = result.cost_usd is not None and not result.pull_request_usd
        cost = f", which cost {usd(result.cost_usd)}" if is_summed else ""
        said += f" It took {plural(len(result.prompts), 'request')}{cost}."
    if result.pull_request_usd:
        said += f" The work on #{result.pull_request} cost {usd(result.pull_request_usd)}."
    return said


def _rules(result: Review) -> list[str]:
    rules = [f"{one_line(rule['title'], 160)} ({place(rule)})" for rule in result.rules]
    if len(rules) > _MOST_RULES + 1:  # "1 more" would take as much room as the rule
        rules[_MOST_RULES:] = [f"{len(rules) - _MOST_RULES} more; --format json has them all"]
    return rules


def _warnings(result: Review) -> dict[str, list[str]]:
    unchecked = [_files(result.unchecked)] if result.unchecked else []
    return {
        "Failed, and not seen to pass afterwards": [
            one_line(run["command"], 160) for run in result.failing
        ],
        "Edited with no passing test run afterwards": unchecked,
        "Required checks that no session ran": [
            f"{check['subject']} ({place(check)})" for check in result.skipped
        ],
        "Known problems that it met": [finding["title"] for finding in result.findings],
    }


def _requests(result: Review) -> Iterator[tuple[ReviewPrompt, list[str]]]:
    """A request or a plan that an earlier entry has shown is not shown again."""
    shown: set[str | None] = set()
    for prompt in result.prompts:
        fresh, request, plan = prompt.copy(), prompt["request"], prompt["plan"]
        fresh["request"], fresh["plan"] = (None if t in shown else t for t in (request, plan))
        if len(prompt["text"].split()) > 8:  # it is clear without what the agent had said
            fresh["answered"] = None
        shown |= {prompt["text"], request, plan}
        yield prompt, [f"{label}: {text}" for label, text in context_of(fresh, room=0.5)]


def _about(prompt: ReviewPrompt) -> str:
    cost = usd(prompt["costUsd"]) if prompt["costUsd"] is not None else None
    facts = (prompt["person"], plural(prompt["lines"], "line") if prompt["lines"] else None, cost)
    return ", ".join(filter(None, (f"{prompt['at']:%Y-%m-%d %H:%M}Z", *facts)))


def _files(paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_FILES} more" if paths[_MOST_FILES:] else ""
    return ", ".join(paths[:_MOST_FILES]) + more
