"""How sessions and their turns are printed."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from forge_assets.cli.output import cell, closing_lines, styled, table, wrapped
from forge_assets.model.paths import is_absolute
from forge_assets.model.results import CommandRan, FileChanged, Sessions, Turn, Turns
from forge_assets.model.text import one_line, plural, usd
from forge_assets.text.shell import without_cd

_COLUMNS = ("session", "startedAt", "person", "branch", "prompts", "costUsd", "commits", "title")
_COLOURS = {"passed": "green", "failed": "red"}
_PROMPT_LIMIT, _ASKED_LIMIT, _COMMAND_LIMIT = 600, 200, 76
_SHORT_WORDS, _MAX_ITEMS = 12, 8


def sessions_text(result: Sessions) -> Iterator[str]:
    short = [
        {**row, "title": one_line(row["title"], 50), "branch": one_line(row["branch"] or "-", 30)}
        for row in result.rows
    ]
    if short:
        yield from table(_COLUMNS, [[row[c] for c in _COLUMNS] for row in short], labelled=True)
    yield from closing_lines(result)


def turns_text(result: Turns) -> Iterator[str]:
    session = result.session
    about = [session["session"], session["person"], session["agent"], session["branch"]]
    about += [usd(session["costUsd"]), plural(session["commits"], "commit")]
    about += [f"pull request #{number}" for number in session["pullRequests"]]
    yield styled(session["title"], bold=True)
    yield from wrapped(" · ".join(filter(None, about)))
    for turn in result.rows:
        yield ""
        yield from _turn(turn)
    yield from ["", *closing_lines(result)] if result.note else ()


def _turn(turn: Turn) -> Iterator[str]:
    did = [plural(turn["calls"], "call")] if turn["calls"] else []
    did += [usd(turn["costUsd"])] if turn["costUsd"] else []
    yield styled(cell(turn["at"]), bold=True) + styled(f"  {', '.join(did)}".rstrip(), dim=True)
    text = turn["text"] or "(no prompt of this session)"
    if turn["context"] and len(text.split()) <= _SHORT_WORDS and not text.startswith("/"):
        asked = " ".join(turn["context"].split())
        asked = (
            asked if len(asked) <= _ASKED_LIMIT else "…" + asked[-_ASKED_LIMIT:].partition(" ")[2]
        )
        yield from (styled(line, dim=True) for line in wrapped(asked, "  agent: "))
    yield from wrapped(one_line(text, _PROMPT_LIMIT), "  > ")
    if turn["plan"]:
        yield _item("plan", one_line(turn["plan"].lstrip("# ").partition("\n")[0], _COMMAND_LIMIT))
    yield from _changes(turn["changed"])
    yield from _commands(turn["commands"])
    for refusal in turn["refusals"]:
        yield _item("refused", one_line(refusal["call"], _COMMAND_LIMIT), "yellow")
        yield from wrapped(one_line(refusal["reason"] or "", _PROMPT_LIMIT), " " * 13 + "> ")
    for commit in turn["commits"]:
        label = "commit" if commit["madeHere"] else "went in"
        yield _item(label, f"{commit['name']} {one_line(commit['title'], _COMMAND_LIMIT)}")


def _changes(files: list[FileChanged]) -> Iterator[str]:
    """The project's files come first. The others are mostly the agent's own notes."""
    shown = [file for file in files if not is_absolute(file["path"])][:_MAX_ITEMS] or files[:1]
    for file in shown:
        lines = f"  +{file['linesAdded']} -{file['linesRemoved']}"
        yield _item("changed", file["path"] + ("" if file["linesAdded"] is None else lines))
    if more := len(files) - len(shown):
        yield _item("", plural(more, "more file"))


def _commands(commands: list[CommandRan]) -> Iterator[str]:
    """The checks, in order. Other commands are many and mostly look round, so they are counted."""
    checks = [run for run in commands if run["kind"] not in (None, "other")]
    others = [run for run in commands if run["kind"] in (None, "other")]
    lacks_text = not all(run["command"] for run in others)  # as in a share with no text
    are_counted = len(others) > 3 or lacks_text
    shown, lines = checks if are_counted else commands, []
    for (command, kind, outcome), same in groupby(shown, itemgetter("command", "kind", "outcome")):
        times = f" ({count} times)" if (count := len([*same])) > 1 else ""
        label = "unclear" if outcome == "unknown" else outcome
        if kind in (None, "other"):
            label = "failed" if outcome == "failed" else "ran"
        text = one_line(_gist(command), _COMMAND_LIMIT) + times
        lines.append(_item(label, text, _COLOURS.get(label)))
    if len(lines) > _MAX_ITEMS:  # how the turn ended matters most
        lines[:-_MAX_ITEMS] = [_item("", plural(len(lines) - _MAX_ITEMS, "earlier run"))]
    yield from lines
    if are_counted:
        failed = sum(run["outcome"] == "failed" for run in others)
        count_text = plural(len(others), "other command" if checks else "command")
        yield _item("ran", count_text + (f", of which {failed} failed" if failed else ""))


def _gist(command: str) -> str:
    """The checks in a long command line, or else the line without its leading `cd`."""
    from forge_assets.agents.commands.checks import kind_of
    from forge_assets.text.shell import pipelines

    programs = [part.program for part in pipelines(command) if kind_of(part.program) != "other"]
    checks = [" ".join([name, *args]).removesuffix(" 2>&1") for name, args in programs]
    is_long = len(command) > _COMMAND_LIMIT
    return "; ".join(checks) if checks and is_long else without_cd(command)


def _item(label: str, text: str, colour: str | None = None) -> str:
    return styled(f"    {label:9}", colour, dim=colour is None) + styled(text)
