"""How sessions and their turns are printed."""

from collections.abc import Iterator

from forge_assets.agents.commands.checks import kind_of
from forge_assets.cli.output import cell, closing_lines, dimmed, ending, styled, table, wrapped
from forge_assets.model.results import Sessions, Turn, Turns, TurnStep
from forge_assets.model.text import one_line, plural, usd
from forge_assets.text.shell import pipelines, without_cd

_COLUMNS = ("session", "startedAt", "person", "branch", "prompts", "costUsd", "commits", "title")
_COLOURS = {"passed": "green", "failed": "red", "refused": "yellow", "not run": "yellow"}
_PROMPT_LIMIT, _ASKED_LIMIT, _REPLY_LIMIT, _COMMAND_LIMIT = 600, 200, 400, 76
_SHORT_WORDS = 12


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
    replied = None
    for turn in result.rows:
        yield ""
        yield from _turn(turn, replied)
        replied = turn["reply"]
    yield from ["", *closing_lines(result)] if result.note else ()


def _turn(turn: Turn, replied: str | None) -> Iterator[str]:
    did = [f"turn {turn['turn']}"] if turn["turn"] else []
    did += [plural(turn["calls"], "call")] if turn["calls"] else []
    did += [usd(turn["costUsd"])] if turn["costUsd"] else []
    yield styled(cell(turn["at"]), bold=True) + styled(f"  {', '.join(did)}".rstrip(), dim=True)
    text = turn["text"] or "(no prompt of this session)"
    if turn["context"] != replied and len(text.split()) <= _SHORT_WORDS and text[0] != "/":
        yield from dimmed(wrapped(ending(turn["context"], _ASKED_LIMIT), "  agent: "))
    yield from wrapped(one_line(text, _PROMPT_LIMIT), "  > ")
    if turn["plan"]:
        yield _item("plan", one_line(turn["plan"].lstrip("# ").partition("\n")[0], _COMMAND_LIMIT))
    for step in turn["steps"]:
        yield from _step(step)
    shown = sum(step["times"] for step in turn["steps"] if step["kind"] not in ("edit", "call"))
    if others := len(turn["commands"]) - shown:
        yield _item("ran", plural(others, "other command" if shown else "command"))
    for commit in turn["commits"]:
        label = "commit" if commit["madeHere"] else "went in"
        yield _item(label, f"{commit['name']} {one_line(commit['title'], _COMMAND_LIMIT)}")
    yield from dimmed(wrapped(ending(turn["reply"], _REPLY_LIMIT), "  agent: "))


def _step(step: TurnStep) -> Iterator[str]:
    if step["kind"] == "edit":
        lines = f"  +{step['linesAdded']} -{step['linesRemoved']}"
        yield _item("changed", step["text"] + ("" if step["linesAdded"] is None else lines))
        return
    label = "unclear" if step["outcome"] == "unknown" else step["outcome"]
    label = "ran" if step["kind"] == "other" and label in ("passed", "unclear") else label
    text = step["text"] if step["kind"] == "call" else _gist(step["text"])
    times = f" ({step['times']} times)" if step["times"] > 1 else ""
    text = one_line(text, _COMMAND_LIMIT) or "not shared"
    yield _item(label, text + times, _COLOURS.get(label))
    if step["detail"] and label == "refused":
        yield from wrapped(step["detail"], " " * 13 + "> ")
    elif step["detail"]:
        yield styled(" " * 13 + one_line(step["detail"], _COMMAND_LIMIT + 10), dim=True)


def _gist(command: str) -> str:
    """The checks in a long command line, or else the line without its leading `cd`."""
    programs = [part.program for part in pipelines(command) if kind_of(part.program) != "other"]
    checks = [" ".join([name, *args]).removesuffix(" 2>&1") for name, args in programs]
    is_long = len(command) > _COMMAND_LIMIT
    return "; ".join(checks) if checks and is_long else without_cd(command)


def _item(label: str, text: str, colour: str | None = None) -> str:
    return styled(f"    {label:9}", colour, dim=colour is None) + styled(text)
