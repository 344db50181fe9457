"""`review`."""

import re
from collections.abc import Iterator
from functools import partial

import click

from forge_assets.cli.knowledge_text import place
from forge_assets.cli.options import reading
from forge_assets.cli.output import emit, say, styled, wrapped
from forge_assets.model.entries import CheckRun, ReviewPrompt
from forge_assets.model.results import Review
from forge_assets.model.text import markdown_text, one_line, plural, printable, topic, usd
from forge_assets.project import Project

_MOST_ITEMS, _MOST_FILES, _FEW_WORDS = 6, 8, 8


@click.command()
@click.argument(
    "span",
    metavar="[RANGE]",
    required=False,
    help="A pull request's number or URL, a branch, a commit, or A..B.",
)
@partial(reading, formats=("markdown",))
def review(span: str | None, project: Project, form: str, as_of: str | None) -> None:
    """Show what was asked and checked in this branch, and where to look."""
    result = project.review(span, as_of=as_of)
    emit(result, form, _review_markdown if form == "markdown" else _review_text)
    if form == "markdown" and result.prompts:
        say("This holds prompts. Read it before you share it.", "yellow")


def _review_text(result: Review) -> Iterator[str]:
    yield styled(result.title, bold=True)
    yield from wrapped(_summary(result))
    for heading, items in _sections(result):
        yield from ["", styled(heading, "cyan", bold=True)]
        yield from (line for item in items for line in wrapped(item, "  • "))
    yield from ["", *wrapped(result.note)] if result.note else ()


def _review_markdown(result: Review) -> Iterator[str]:
    yield from [f"## How this was made: {_inert(result.title)}", "", _inert(_summary(result))]
    for heading, items in _sections(result):
        yield from ["", f"### {heading}", "", *(f"- {_inert(item)}" for item in items)]
    yield from ["", _inert(result.note)] if result.note else ()


def _inert(text: str) -> str:
    """Text and code spans alone. GitHub links an escaped @name or #12 too, so those are split."""
    parts = re.split(r"(?<![^\s(])(`[^`<>\n]+`)(?!`)", one_line(printable(text), 2000))
    for index in range(0, len(parts), 2):  # the others are code spans
        lead = "x" if index else ""  # the x's keep a part's outer spaces, and are then cut off
        plain = markdown_text(f"{lead}{parts[index]}x")[len(lead) : -1]
        parts[index] = re.sub(r"\\[@#]|\bGH-", "\\g<0>\u200b", plain).replace("$", r"\$")
    return "".join(parts)


def _sections(result: Review) -> Iterator[tuple[str, list[str]]]:
    """Each list is cut short, so that the whole fits a screen."""
    none_passed = ["None that the logs show."] if result.prompts else []
    sections = {
        "Asked": _requests(result.prompts),
        "Passed after the last edit": _runs(result.passed) or none_passed,
        "Failed, and not seen to pass afterwards": _runs(result.failing),
        "Edited, with no test or build seen to pass afterwards": _files(result.unchecked),
        "Required checks that no session ran": [
            f"`{check['subject']}` ({place(check)})" for check in result.skipped
        ],
        "Where to look": [concern["text"] for concern in result.concerns],
        "Rules for its files": [f"{one_line(r['title'], 160)} ({place(r)})" for r in result.rules],
        "Known problems that it met, as they stood then": [
            finding["title"] for finding in result.findings
        ],
    }
    for heading, items in sections.items():
        if len(items) > _MOST_ITEMS + 1:  # "1 more" would take as much room as the item
            items[_MOST_ITEMS:] = [f"{len(items) - _MOST_ITEMS} more; --format json has them all"]
        if items:
            yield heading, items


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
        said += f" Its own share of agents' spend is {usd(result.pull_request_usd)}."
    return said


def _requests(prompts: list[ReviewPrompt]) -> list[str]:
    """In order, but if not all can be shown, those that wrote most come before the rest."""
    most = sorted(prompts, key=lambda prompt: -prompt["lines"])[:_MOST_ITEMS]
    if prompts[_MOST_ITEMS + 1 :]:
        prompts = sorted(prompts, key=lambda prompt: prompt not in most)
    shown, items = set[str](), []
    for prompt in prompts:
        said = f'"{one_line(topic(prompt["text"]), 200)}"'
        earlier = prompt["plan"] or prompt["request"]
        if earlier and earlier not in shown and len(prompt["text"].split()) <= _FEW_WORDS:
            said += f', after "{one_line(topic(earlier), 160)}"'
            shown.add(earlier)
        shown.add(prompt["text"])
        lines = prompt["lines"] and plural(prompt["lines"], "line")
        facts = (prompt["person"], lines, prompt["costUsd"] and usd(prompt["costUsd"]))
        about = ", ".join(str(fact) for fact in facts if fact)
        items.append(f"{said} ({about})" if about else said)
    return items


def _runs(runs: list[CheckRun]) -> list[str]:
    return [f"`{one_line(r['name'], 120)}`" + ", after the merge" * r["isAfterMerge"] for r in runs]


def _files(paths: list[str]) -> list[str]:
    more = f" and {len(paths) - _MOST_FILES} more" if paths[_MOST_FILES:] else ""
    return [", ".join(f"`{path}`" for path in paths[:_MOST_FILES]) + more] if paths else []
