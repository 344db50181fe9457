"""`patterns`, which lists the detectors' findings."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from forge_assets.cli import options
from forge_assets.cli.output import COLOURS, cell, emit, styled, warn, wrapped
from forge_assets.cli.parsing import Group
from forge_assets.model.results import Finding, Patch, Patterns
from forge_assets.model.text import one_line, plural, printable
from forge_assets.project import Project

_id_argument = click.argument(
    "item_id", metavar="ID", help="A finding's or digest item's id, or a part of it."
)


class _TakesIds(Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """With no subcommand, the words that are no options are left in `ctx.args`."""
        if self.commands.keys() & args:
            return super().parse_args(ctx, args)
        ctx.allow_interspersed_args = True
        return click.Command.parse_args(self, ctx, args)


@click.group(cls=_TakesIds, invoke_without_command=True, subcommand_metavar="[ID... | COMMAND]")
@options.since_option("30d")
@options.limit_option()
@partial(options.with_folder, formats=("markdown", "patch"))
@options.as_of_option
@options.no_refresh_option
def patterns(folder: Path | None, form: str, no_refresh: bool, **asked: Any) -> None:
    """List the findings: recurring problems, the most harmful first.

    `--format patch` gives a diff for `git apply`, with the suggested rules, command files and
    corrections of all findings, or of those whose IDs follow. `--format markdown` gives the rules
    to paste.
    """
    context = click.get_current_context()
    if form == "patch":
        project = options.open_project(folder, no_refresh)
        _print_patch(project.patch(*context.args, since=asked["since"], as_of=asked["as_of"]))
    elif context.args and context.invoked_subcommand is None:
        context.fail(f"No such command {context.args[0]!r}. An id goes with --format patch.")
    elif context.invoked_subcommand is None:
        as_text = _rules_markdown if form == "markdown" else patterns_text
        emit(options.open_project(folder, no_refresh).patterns(**asked), form, as_text)


@patterns.command()
@_id_argument
@click.option("--days", type=float, default=7, metavar="N", help="How long to hide it.")
@options.with_project
def suppress(item_id: str, days: float, project: Project, form: str) -> None:
    """Hide a finding or digest item for a while."""
    done = project.suppress(item_id, days=days)
    emit(done, form, lambda _: [f"{done.id} is hidden until {cell(done.until)}."])


@patterns.command()
@_id_argument
@options.with_project
def unsuppress(item_id: str, project: Project, form: str) -> None:
    """Show a suppressed finding or digest item again."""
    emit(project.unsuppress(item_id), form, lambda done: [f"{done.id} is shown."])


def _print_patch(result: Patch) -> None:
    """Only a terminal gets it changed, as `git apply` needs every byte of the context."""
    shown = printable(result.patch) if sys.stdout.isatty() else result.patch
    click.echo(shown.encode(), nl=False)
    if result.note:
        warn(result.note)


def patterns_text(result: Patterns) -> Iterator[str]:
    count = plural(result.total, "finding") if result.total else "No findings"
    window = f"{plural(result.window_days, 'day')} to {cell(result.generated_at)}"
    yield styled(f"{count} in the {window}", bold=True)
    for finding in result.patterns:
        yield ""
        yield from _finding_text(finding)
    notes = [result.note] if result.note else []
    if result.suppressed:
        notes.append(f"{plural(result.suppressed, 'suppressed finding')} hidden.")
    if more := result.total - len(result.patterns):
        notes.append(f"{more} more past the limit.")
    if notes:
        yield from ["", *wrapped(" ".join(notes))]


def _finding_text(finding: Finding) -> Iterator[str]:
    indent, is_stopped = " " * 8, finding.state == "stopped"
    first, *rest = wrapped(finding.title, indent)
    word = "stopped" if is_stopped else finding.severity
    label = styled(f"{word.upper():8}", COLOURS.get(word), bold=True)
    yield label + styled(first.lstrip(), bold=True)
    yield from (styled(line, bold=True) for line in rest)
    yield from wrapped(_history(finding), indent) if is_stopped else _details(finding, indent)
    yield styled(indent + finding.id, dim=True)


def _details(finding: Finding, indent: str) -> Iterator[str]:
    yield from wrapped(finding.detail, indent) + wrapped(_history(finding), indent)
    yield from wrapped(finding.suggested_action, indent[:-2] + "→ ")
    if finding.suggested_rule:
        yield from wrapped(f"Rule: {finding.suggested_rule}", indent)
    lines = finding.suggested_file["text"].splitlines() if finding.suggested_file else []
    yield from (styled(f"{indent}│ {one_line(line, 88)}") for line in lines[:10])
    if lines[10:]:
        yield f"{indent}│ … `--format json` has all of it."


def _history(finding: Finding) -> str:
    first, last = options.day_of(finding.first_seen), options.day_of(finding.last_seen)
    seen = f"on {last}" if first == last else f"from {first} to {last}"
    said = f"New, seen {seen}." if finding.state == "new" else f"Seen {seen}."
    if clean := finding.evidence.get("cleanSince"):
        said += f" The same work has been done {plural(clean, 'time')} since without it."
    if fix := finding.stopped_by:
        said += f' Likely fixed by {fix["name"]}, "{one_line(fix["title"], 100)}".'
    return said


def _rules_markdown(result: Patterns) -> Iterator[str]:
    """Only the rules show in the pasted text. Each one's reason is a comment, for the reviewer."""
    due = [f for f in result.patterns if f.suggested_rule and f.state != "stopped"]
    for finding in due:
        reason, rule = (
            one_line(text, 600).replace("<!--", "<!-").replace("-->", "->")
            for text in (finding.title, finding.suggested_rule or "")
        )
        yield f"- {rule} <!-- {reason} -->"
    if not due:
        yield f"<!-- {result.note or 'No ongoing finding has a rule to suggest.'} -->"
