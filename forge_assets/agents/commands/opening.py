"""Which pull requests a command opened, of those whose addresses it printed."""

import re

from forge_assets.text.shell import Program, is_viewer, operands, pipelines

_CREATES = {"gh": ["pr", "create"], "glab": ["mr", "create"]}
# A new one's address has a line to itself. What a push prints starts with `remote:`.
_ADDRESS_LINE = r"(?m)^[ \t]*(?:(?!remote)[\w ]{1,30}: )?(https?://\S+/(\d{1,9}))\s*$"


def opened_addresses(command: str, output: str) -> list[str]:
    is_worth_parsing = "pr create" in command or "mr create" in command
    if not is_worth_parsing or re.search(r"request .{0,500}already exists", output):
        return []
    unwrapped = re.sub(r'"?\$\((?=gh |glab )', "; ", command)  # as in `URL=$(gh pr create)`
    programs = [part.program for part in pipelines(unwrapped)]
    printing = [program for program in programs if program.name in _CREATES or is_viewer(program)]
    if not (creates := sum(map(_creates, printing))):
        return []
    # Nobody knows the number of a new one beforehand.
    named = {arg.rpartition("/")[2] for p in printing if not _creates(p) for arg in p.args}
    found = [url for url, number in re.findall(_ADDRESS_LINE, output) if number not in named]
    if creates == len(printing):  # a loop may open several
        return found
    return found[-creates:] if _creates(printing[-1]) else found[:creates]


def _creates(program: Program) -> bool:
    words, verb = operands(program), _CREATES.get(program.name)
    return verb in (words[:2], words[1:3])  # after `--repo NAME` too
