"""Puts a new rule where it belongs in an instruction file, and where it is read as it is meant."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from forge_assets.knowledge.mentioned import is_adverse
from forge_assets.knowledge.sources.instruction_files import folder_in
from forge_assets.knowledge.sources.instructions import read_instructions
from forge_assets.knowledge.sources.wording import section_kind
from forge_assets.knowledge.words import stems
from forge_assets.model.text import decode
from forge_assets.text.markdown import Block, outline

_HEADING = "## Rules"
_GENERAL = r"(?i)\W*(?:\w+ )?(?:rules|conventions|guidelines)\W*"
_MOST_TRIED = 4


@lru_cache(maxsize=32)  # the dashboard asks for the same few patches on each day's page
def with_rule(text: str, rule: str, beside: str | None = None) -> str:
    """`beside` is a line of the file, after whose paragraph it should go."""
    end = "\r" if "\r\n" in text else ""
    lines = text.removesuffix("\n").split("\n") if text else []
    blocks = outline(decode(text.encode()), is_adverse)
    for section in [*_sections(blocks, lines, rule, beside)][:_MOST_TRIED]:
        marker = re.match(r" *([-*+] )", lines[section[-1].line - 1])
        added = [f"{marker[1]}{rule}"] if marker else ["", f"- {rule}"]
        at = section[-1].last_line
        while not lines[at - 1].strip():
            at -= 1
        if lines[at:] and re.match(r"\s*(?![-*+] )\S", lines[at]):  # or prose would join the item
            added.append("")
        made = "\n".join([*lines[:at], *(line + end for line in added), *lines[at:], ""])
        if _reads_back(made, rule):
            return made if text.endswith("\n") or not lines[at:] else made[:-1]
    gap = [""] if lines and lines[-1].strip() else []
    added = [*gap, _HEADING, "", f"- {rule}"]
    return "\n".join([*lines, *(line + end for line in added), ""])


def _sections(
    blocks: list[Block], lines: list[str], rule: str, beside: str | None
) -> Iterator[list[Block]]:
    """The likeliest first: by its heading, by the commands that it names, or as the rules' own."""
    words, named = {*stems(rule)} - {"run"}, re.findall(r"`([^`]+)`", rule)
    ranked = []
    for block in blocks if beside else ():
        if beside and beside in "\n".join(lines[block.line - 1 : block.last_line]):
            ranked.append(((True,) * 4, [block]))
    for headings, group in groupby(blocks, lambda block: block.headings):
        section, heading = [*group], "".join(headings[1:][-1:] or headings[-1:])
        said = "\n".join(lines[section[0].line - 1 : section[-1].last_line])
        if section_kind(headings) != "transient" and not any(map(folder_in, headings)):
            is_binding = section_kind(headings[-1:]) == "binding"
            fit = (
                any(f"`{name}" in said for name in named if " " in name),
                is_binding and bool(words.intersection(stems(heading))),
                is_binding and bool(re.fullmatch(_GENERAL, heading)),
                heading == _HEADING.lstrip("# "),
            )
            ranked += [(fit, section)] if any(fit) else []
    return (section for _, section in sorted(ranked, key=lambda pair: pair[0], reverse=True))


def _reads_back(text: str, rule: str) -> bool:
    """Under "Don't" it would say the opposite, and in a how-to it would be only a step."""
    read = read_instructions(decode(text.encode()))
    return any(each.type == "Constraint" and each.text == rule for each in read)
