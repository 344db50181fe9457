"""`transcripts add`, `remove` and `share`: where transcripts come from, and where they go."""

import shlex
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from forge_assets.cli.options import PATH, Decorator, flag, with_project
from forge_assets.cli.output import answer_text, emit, emit_values, styled, table, wrapped
from forge_assets.model.progress import working
from forge_assets.model.results import Shared, TranscriptsAdded, Values
from forge_assets.model.text import plural
from forge_assets.project import Project
from forge_assets.store.personal import ENTIRE_REF, GIT

_MAX_FOLDERS = 20
_EVIDENCE = (
    "Also, unless --minimal: excerpts of output, replies and plans; refusals; hashes of edited "
    "lines; your name."
)
_MINIMAL = "Not kept from now on: output, replies, plans, refusals and hashes of edited lines."


def _from_git(summary: str) -> Decorator:
    return click.option(
        "--from-git", is_flag=False, flag_value=ENTIRE_REF, metavar="[REF]", help=summary
    )


@click.command()
@click.argument(
    "source",
    type=PATH,
    required=False,
    metavar="[DIR]",
    help="Agents' logs, a team's share, or pks's firehose. Default: the usual places.",
)
@_from_git("Read the transcripts that Entire keeps in git: in its usual refs, or in REF.")
@click.option(
    "--checkout",
    "checkouts",
    multiple=True,
    metavar="GLOB",
    help="Another folder that is this project. Repeatable.",
)
@click.option("--all", "all_sessions", is_flag=True, help="Take other projects' sessions too.")
@flag("--minimal", "Keep no output, replies, plans, refusals or hashes of edited lines.")
@with_project
def add(
    source: Path | None, from_git: str | None, project: Project, form: str, **options: Any
) -> None:
    """Opt in to a folder of transcripts, and read this project's sessions."""
    with working("Reading transcripts"):
        ref = False if from_git is None else from_git
        added = project.transcripts.add(source, from_git=ref, **options)
    emit(added, form, _added_text)


def _added_text(added: TranscriptsAdded) -> Iterator[str]:
    yield from map(_found_text, added.found)
    yield "Kept on this machine, and masked: prompts, commands, paths, errors and token counts."
    yield _MINIMAL if added.minimal else _EVIDENCE
    yield from wrapped(added.note or "")
    if added.suggestions:
        yield "Sessions in other folders edited this repository's files. To take them, run:"
        yield from (styled(f"  {command}") for command in added.suggestions)
    elif added.folders_seen:
        yield "None ran in this project. If one of these is a checkout of it, add --checkout GLOB:"
        yield from table(["folder", "transcripts"], list(added.folders_seen.items())[:_MAX_FOLDERS])


def _found_text(found: Values) -> str:
    agents = ", ".join(f"{count:,} {agent}" for agent, count in found["agents"].items())
    taken = f"{plural(found['sessions'], 'session')} from there"
    return styled(f"Reading {found['folder']}: {taken}{agents and f' ({agents})'}.")


@click.command()
@click.argument(
    "source", type=PATH, required=False, metavar="[DIR]", help="A folder that was added."
)
@_from_git("A ref that was added.")
@with_project
def remove(source: Path | None, from_git: str | None, project: Project, form: str) -> None:
    """Stop reading a folder. What is archived stays, until you `forget` it."""
    project.transcripts.remove(source, from_git=from_git or False)
    name = str(source or f"{GIT}{from_git}")
    kept = f"What was read from it stays archived, until `forget {name}`."
    emit_values({"removed": name}, form, f"Removed {name}. {kept}")


@click.command()
@click.argument(
    "target",
    type=PATH,
    required=False,
    metavar="DIR",
    help="A folder that the team syncs: a drive, or a private git repository.",
)
@flag(
    "--no-text", "Share counts, costs, hashes and links, but no prompt, reply, command or output."
)
@flag("--with-text", "Share text again, where --no-text was given before.")
@flag("--dry-run", "Print the text that would leave this machine, and write nothing.")
@flag("--stop", "Stop updating this share, or with no DIR every share.")
@with_project
def share(target: Path | None, project: Project, form: str, **options: bool) -> None:
    """Share this project's masked sessions with your team, and keep them up to date."""
    with working("Preparing the share"):
        shared = project.transcripts.share(target, **options)
    emit(shared, form, _shared_text)


def _shared_text(shared: Shared) -> Iterator[str]:
    if shared.stopped:
        yield from wrapped(f"{shared.folder} is no longer updated. {shared.note}")
        return
    prompts, calls = (sum(row[key] for row in shared.rows) for key in ("prompts", "calls"))
    work = f"{plural(prompts, 'prompt')}, {plural(calls, 'tool call')}"
    verb = "Would share" if shared.dry_run else "Sharing"
    yield styled(
        f"{verb} {plural(len(shared.rows), 'session')} ({work}) in {shared.folder}", bold=True
    )
    yield "What leaves this machine, for anyone who can read that folder:"
    for kind in shared.leaves:
        yield from wrapped(kind, "  - ")
    text = "" if shared.has_text else "any prompt, reply, command or output, "
    yield from wrapped(f"What does not: {text}other projects' turns, or paths outside this one.")
    if shared.held:
        unsure = sum(turn["reason"] == "unsure" for turn in shared.held)
        yield from wrapped(
            f"{plural(len(shared.held), 'turn stays', 'turns stay')} at home: "
            f"{len(shared.held) - unsure:,} worked in another repository, and {unsure:,} cannot be "
            f"told to be this project's.{'' if shared.dry_run else ' --dry-run lists them.'}"
        )
    if shared.dry_run:
        yield from ["", *answer_text(shared), *_dry_run_text(shared), "", "Nothing was written."]
        return
    command = shlex.join(["forge-assets", "transcripts", "add", str(Path(shared.folder).parent)])
    yield from wrapped(shared.note or "")
    yield "Each refresh updates it, until --stop. Nothing is pushed. Teammates read it with:"
    yield styled(f"  {command}")


def _dry_run_text(shared: Shared) -> Iterator[str]:
    for session, texts in groupby(shared.texts, key=lambda text: text["session"]):
        yield from ["", styled(f"Would leave, of session {session}:", bold=True)]
        for text in texts:
            label = styled(f"  {text['kind']}: ", dim=True)
            yield label + styled(text["text"].replace("\n", "\n      "))
    if shared.held:
        yield from ["", styled("Would stay at home:", bold=True)]
        yield from table([*shared.held[0]], [[*turn.values()] for turn in shared.held])
