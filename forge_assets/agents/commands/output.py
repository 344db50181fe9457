"""Chooses the part of a command's output that is worth archiving."""

from collections import Counter
from itertools import pairwise

from forge_assets.agents.commands.checks import kind_of
from forge_assets.agents.commands.signs import Sign, compiled, is_small_talk, sign_of
from forge_assets.agents.formats import FORMATS
from forge_assets.model.text import printable
from forge_assets.text.masking import MASK, mask, preview
from forge_assets.text.shell import Pipeline, is_builtin, is_viewer, line_count, pipelines
from forge_assets.text.templates import template_of

LIMIT, LINE_LIMIT, FIRST_LINES, LAST_LINES = 2000, 300, 3, 5
# Ends an excerpt when the log lacks the end of a check's output, or no line could be kept.
CUT = "…"

_FIRST_IF_FAILED = 10
_LONG_OUTPUT, _LINES_A_WORD = 400_000, 500
_TRIMMED_LINES = 3  # logs drop blank lines at both ends
_EXIT_CODE = r"Exit code -?\d{1,10}"
_AGENT_NOTICE = "|".join(form.output_notices for form in FORMATS if form.output_notices)
_PREVIEW_MARKS = tuple(form.preview_mark for form in FORMATS if form.preview_mark)
_CODE_FRAME = r"(?:> *+)?\d*+ *+[|│]|\d++ ++[-+~](?: |$)|[\^~_|\s-]++$|\.\.\.$|> {3}|\d++\t"
_UNDERLINED_CODE = r"(?<=\n).*+\n *+[~^]++\n"
_ENCODED = r"[A-Za-z0-9+/]{60,}+={0,2}$"
_NOISE = f"{_AGENT_NOTICE}|{_CODE_FRAME}|{_ENCODED}"
# Numbered by grep, marked by diff, a comment, or ending as a statement does.
_FILE_CONTENT = r"""\d+[:-]|[^\s:]+[:-]\d+[:-](?!\d+: | \w*Warning)|[-+#*"']|//|.*[,;{(]$"""

_KEY_MARK = r"[A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
_WHOLE_KEY = rf"-----BEGIN {_KEY_MARK}(?:[^-]++|-(?!----))*+-----END {_KEY_MARK}"
_SHORT_LAST_LINE = r"[\w+/=]{1,40}+(?: |\\n|\r?\n.{0,40}?)"
_END_OF_KEY = rf"(?:{_SHORT_LAST_LINE})?-----END {_KEY_MARK}"
_PART_OF_KEY = rf"[A-Za-z0-9+/=]{{40,}}|-----BEGIN {_KEY_MARK}|{_END_OF_KEY}"

_SHELL = r"(?:\S*/)?(?:\(eval\)|(?:ba|z|da)?sh):"
_BAD_USE = r"unknown flag|accepts at most"
_COMPLAINT = (
    r"(?i)no such|no matches|not (?:found|permitted|a )|is a directory|denied|error|cannot|can't"
    r"|invalid|illegal|unknown|unrecognized|unmatched|unterminated|unexpected|bad |read-only"
)
_A_FLAG = r"""(?:argument|option|flag) ['"`]-"""
_SENTENCE = r"(?:\w+: )?[A-Z][a-z]+ [\w .,'-]{20,200}:$"
# When lines compete for room, a sign waits until this many lines of each plainer sign are in.
_WAITS: dict[Sign | None, int] = {"fault": 1, "error": 1, "warning": 2, "mention": 6}


def excerpt(command: str, output: str, secrets: set[str] | None = None) -> str:
    """An output's first and last lines, and its diagnostics: in order, masked and bounded."""
    kept = []
    if exit_code := compiled(_EXIT_CODE).match(output):
        kept, output = [exit_code[0]], output[exit_code.end() :]
    if "\x1b" in output:
        output = printable(output.replace("\r", "\n"))
    if "PRIVATE KEY" in output:
        output = compiled(f"{_WHOLE_KEY}|{_PART_OF_KEY}").sub(MASK, output)
    parts = pipelines(command)
    speakers = [part for part in parts if not is_builtin(part.program)]
    workers = [part for part in speakers if not is_viewer(part.program)]
    lines = _lines(output) if workers else []
    announced = _announced(lines) if exit_code else ()
    if not workers:
        kept += _within_limit(_own_errors(parts, output), 0, secrets)
    elif len(workers) < len(speakers):
        # File content and a program's words are mixed, so only lines of a known shape are safe.
        wanted = {*_own_errors(parts, output), *announced}
        said = [line for line in lines if line in wanted or _is_plainly_a_tools(line)]
        kept += _within_limit(said, 0, secrets)
    else:
        rest, last = lines[:-LAST_LINES], lines[-LAST_LINES:]
        # A tool that is not known may say what is wrong in any words, and most often says it first.
        wanted = {*lines[: _FIRST_IF_FAILED if exit_code else FIRST_LINES], *announced}
        said = [line for line in rest if line in wanted or sign_of(line[:LINE_LIMIT])]
        kept += _within_limit(said + last, len(last), secrets)
        if compiled(_CODE_FRAME).match(output.lstrip()) and all(map(is_small_talk, lines)):
            kept.append(CUT)  # or it would pass for silence
    if workers and _lacks_end(workers, output, lines):
        kept.append(CUT)
    return mask("\n".join(kept), secrets) if kept else ""


def _lines(output: str) -> list[str]:
    """The distinct lines that are not noise, each where it last stood."""
    if len(output) > _LONG_OUTPUT:
        output = _thinned(output)
    if "~\n" in output or "^\n" in output:
        output = compiled(_UNDERLINED_CODE).sub("", output)
    is_noise = compiled(_NOISE).match
    distinct = dict.fromkeys(map(str.strip, reversed(output.splitlines())))
    return [line for line in reversed(distinct) if line and not is_noise(line)]


def _thinned(output: str) -> str:
    """Both ends of a huge output, and from its middle some lines with the plainest words."""
    start = output.find("\n", _LONG_OUTPUT // 2)
    end = output.rfind("\n", 0, -_LONG_OUTPUT // 2)
    if not 0 <= start < end:
        return output
    middle = {}
    for word in ("FAIL", "fail", "ERROR", "rror", "WARN", "arning"):
        line_end = start
        for _ in range(_LINES_A_WORD):
            if (found := output.find(word, line_end, end)) < 0:
                break
            line_start, line_end = output.rfind("\n", 0, found), output.find("\n", found)
            middle[line_start] = output[line_start:line_end]
    return output[:start] + "".join(middle[at] for at in sorted(middle)) + output[end:]


def _announced(lines: list[str]) -> set[str]:
    """Sentences such as `The following paths are ignored by …:`, and the line after each."""
    return {
        line
        for pair in pairwise(lines)
        if pair[0].endswith(":") and compiled(_SENTENCE).match(pair[0]) and sign_of(pair[0])
        for line in pair
    }


def _is_plainly_a_tools(line: str) -> bool:
    line = line[:LINE_LIMIT]
    sign = sign_of(line)
    if sign in ("error", "warning"):
        return not compiled(_FILE_CONTENT).match(line)
    return sign not in (None, "mention")


def _own_errors(parts: tuple[Pipeline, ...], output: str) -> list[str]:
    """The lines in which the shell, or a program of this command, complains under its own name."""
    names = {program.name for part in parts for program in (part.program, *part.filters)}
    is_short = output.count("\n") < 2 * LAST_LINES
    found = []
    for line in compiled(rf"\n((?:[\w/()]++:|{_BAD_USE}).*)").findall("\n" + output):
        speaker = line.partition(":")[0].rpartition("/")[2]
        if speaker in names or compiled(_SHELL).match(line[:LINE_LIMIT]):
            is_own = bool(compiled(_COMPLAINT).search(line))
        elif speaker in ("fatal", "error"):
            is_own = "git" in names and (speaker == "fatal" or is_short)
            # A stand-in for a viewer may not give its name, but it quotes the flag that it refuses.
            is_own |= is_short and output.startswith(line) and bool(compiled(_A_FLAG).search(line))
        else:
            is_own = "gh" in names and bool(compiled(_BAD_USE).match(line))
        if is_own:
            found.append(line.strip())
    return list(dict.fromkeys(found))


def _lacks_end(workers: list[Pipeline], output: str, lines: list[str]) -> bool:
    """Whether `head`, or the agent's own size limit, may have dropped a check's verdict."""
    for part in workers:
        for head in (program for program in part.filters if program.name == "head"):
            kind = kind_of(part.program)
            # Where a later program's lines follow, the count says little; faults come first anyway.
            matters = kind == "test" or (kind != "other" and part is workers[-1])
            if matters and output.count("\n") + 1 + _TRIMMED_LINES >= line_count(head):
                return bool(lines)
    return output.lstrip().startswith(_PREVIEW_MARKS)


def _within_limit(lines: list[str], last: int, secrets: set[str] | None) -> list[str]:
    """Keep the last lines, then the signs in turn, and one line of each wording before a second."""
    if sum(map(len, lines)) + len(lines) <= LIMIT:
        return [_shortened(line, secrets) for line in lines]
    wordings: Counter[str] = Counter()
    turns: Counter[Sign | None] = Counter()
    ranks = {}
    for position, line in enumerate(lines[: len(lines) - last]):
        sign, wording = sign_of(line[:LINE_LIMIT]), template_of(line[:LINE_LIMIT], with_names=False)
        repeats = wordings[wording]
        turn = turns[sign] + _WAITS.get(sign, 0) if position >= FIRST_LINES else 0
        ranks[position] = (repeats, turn, "failed" not in (sign or ""))
        wordings[wording] += 1
        turns[sign] += not repeats
    # With no last lines to keep, the final summary still ends the excerpt.
    ending = range(len(lines) - max(last, 1), len(lines))
    chosen, room = {}, LIMIT
    for position in dict.fromkeys([*ending, *sorted(ranks, key=ranks.__getitem__)]):
        line = _shortened(lines[position], secrets)
        room -= len(line) + 1
        if room < 0:
            break
        chosen[position] = line
    return [chosen[position] for position in sorted(chosen)]


def _shortened(line: str, secrets: set[str] | None) -> str:
    return line if len(line) <= LINE_LIMIT else preview(line, LINE_LIMIT, secrets)
