"""Chooses the part of a command's output that is worth archiving."""

from collections import Counter

from forge_assets.agents.commands.programs import Pipeline, is_builtin, is_viewer, pipelines
from forge_assets.agents.commands.signs import Sign, compiled, sign_of
from forge_assets.model.masking import MASK, mask, preview
from forge_assets.model.text import printable

LIMIT, LINE_LIMIT, LAST_LINES = 2000, 300, 5
# An excerpt's last line, when the log lacks the end of the output or none of it could be kept.
CUT = "…"

_EXIT_CODE = r"Exit code -?\d+"
_AGENT_NOTICE = r"\(Bash completed with no|Shell cwd was reset|\[(?:rerun|result-id): \w+\]$"
_CODE_FRAME = r"(?:> *)?\d* *[|│]|\d+ +[-+~](?: |$)|[\^~_|\s-]+$|\.\.\.$|> {3}|\d+\t"
_ENCODED = r"[A-Za-z0-9+/]{60,}={0,2}$"
_NOISE = f"{_AGENT_NOTICE}|{_CODE_FRAME}|{_ENCODED}"

_KEY_MARK = r"[A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
_WHOLE_KEY = rf"-----BEGIN {_KEY_MARK}(?:[^-]|-(?!----))*+-----END {_KEY_MARK}"
_PART_OF_KEY = rf"[\w+/=]{{40,}}|-----BEGIN {_KEY_MARK}|(?:[\w+/=]+\s+)?-----END {_KEY_MARK}"

_SHELL = r"(?:\S*/)?(?:\(eval\)|(?:ba|z|da)?sh):"
_BAD_USE = r"(?:unknown|unrecognized) (?:flag|option)|accepts at most"
_COMPLAINT = (
    r"(?i)no such|no matches|not (?:found|permitted|a )|is a directory|denied|error|cannot|can't"
    r"|invalid|illegal|unknown|unrecognized|unmatched|unterminated|unexpected|bad |read-only"
)
_VARYING = r"""\S*[/\\]\S*|\d+|`[^`]*`|'[^']*'|"[^"]*\""""
_URGENCY: dict[Sign | None, int] = {
    **{"tests failed": 0, "lint failed": 0, "run failed": 0, "fault": 1, "error": 2},
    **{"tests passed": 3, "run passed": 3, "warning": 4, "mention": 5},
}


def excerpt(command: str, output: str) -> str:
    """The diagnostic lines and the last few lines of an output: in order, masked and bounded."""
    exit_code = compiled(_EXIT_CODE).match(output)
    kept = [exit_code[0]] if exit_code else []
    output = output[exit_code.end() :] if exit_code else output
    parts = pipelines(command)
    speakers = [part for part in parts if not is_builtin(part.program)]
    viewers = [part for part in speakers if _views(part)]
    if viewers and len(viewers) == len(speakers):
        kept += _within_limit(_own_errors(parts, output), last=0)
    elif viewers:
        # File content and a program's words are mixed, so only lines of a known shape are safe.
        own = _own_errors(parts, output)
        known = [line for line in _lines(output) if line in own or _is_plainly_a_tools(line)]
        kept += _within_limit(known, last=0) + [CUT] * _lacks_end(speakers, output)
    else:
        lines = _lines(output)
        last = lines[-LAST_LINES:]
        said = [line for line in lines[:-LAST_LINES] if _sign(line)] + last
        is_cut = _lacks_end(speakers, output) or (not lines and output.count("\n") > 1)
        kept += _within_limit(said, last=len(last)) + [CUT] * is_cut
    return mask("\n".join(kept)) if kept else ""


def _views(part: Pipeline) -> bool:
    return is_viewer(part.program)


def _sign(line: str) -> Sign | None:
    return sign_of(line[:LINE_LIMIT])


def _is_plainly_a_tools(line: str) -> bool:
    sign = _sign(line)
    if sign in ("error", "warning"):
        return not compiled(
            r"""\d+[:-]|[-+#/*"']|\S+[:-]\d+[:-](?! \w*[Ww]arning)|.*[,;{(]$"""
        ).match(line)
    return sign not in (None, "mention")


def _lines(output: str) -> list[str]:
    """The distinct lines, each where it last stood, without code frames or private keys."""
    if "\x1b" in output:
        output = printable(output.replace("\r", "\n"))
    if "PRIVATE KEY" in output:
        output = compiled(rf"{_WHOLE_KEY}|{_PART_OF_KEY}").sub(MASK, output)
    is_noise = compiled(_NOISE).match
    distinct = dict.fromkeys(map(str.strip, reversed(output.splitlines())))
    return [line for line in reversed(distinct) if line and not is_noise(line)]


def _own_errors(parts: tuple[Pipeline, ...], output: str) -> list[str]:
    """The lines in which the shell, or a program of this command, complains under its own name."""
    names = {program.name for part in parts for program in (part.program, *part.filters)}
    found = []
    for line in compiled(rf"\n((?:[\w/()]++:|{_BAD_USE}).*)").findall("\n" + output):
        speaker = line.partition(":")[0].rpartition("/")[2]
        if speaker in names or compiled(_SHELL).match(line):
            is_own = bool(compiled(_COMPLAINT).search(line))
        elif speaker in ("fatal", "error"):
            is_own = "git" in names and (speaker == "fatal" or output.count("\n") < LAST_LINES)
        else:
            is_own = "gh" in names and bool(compiled(_BAD_USE).match(line))
        if is_own:
            found.append(line.strip())
    return list(dict.fromkeys(found))


def _lacks_end(parts: list[Pipeline], output: str) -> bool:
    """Whether `head`, or the agent's own size limit, may have dropped the end."""
    for part in parts:
        for name, args in () if _views(part) else part.filters:
            if name == "head":
                count = compiled(r"\d{1,9}").search(" ".join(args))
                # Logs trim blank lines at both ends.
                if "-c" in args or output.count("\n") + 3 >= (int(count[0]) if count else 10) + 1:
                    return bool(output.strip()) and not compiled(_AGENT_NOTICE).match(output)
    return output.startswith("<persisted-output>")


def _within_limit(lines: list[str], last: int) -> list[str]:
    """Keep the last lines and the plainest failure, then one line of each sort before a second."""
    if sum(map(len, lines)) + len(lines) <= LIMIT:
        return [_shortened(line) for line in lines]
    seen: Counter[str] = Counter()
    ranks = {}
    for position, line in enumerate(lines[: len(lines) - last]):
        sort = compiled(_VARYING).sub("", line[:LINE_LIMIT])
        urgency = _URGENCY.get(_sign(line), 0)
        ranks[position] = (seen[sort], seen[str(urgency)] + urgency, urgency)
        seen[sort] += 1
        seen[str(urgency)] += seen[sort] == 1
    chosen, room = {}, LIMIT
    for position in [*range(len(lines) - last, len(lines)), *sorted(ranks, key=ranks.__getitem__)]:
        line = _shortened(lines[position])
        room -= len(line) + 1
        if room < 0:
            break
        chosen[position] = line
    return [chosen[position] for position in sorted(chosen)]


def _shortened(line: str) -> str:
    return line if len(line) <= LINE_LIMIT else preview(line, LINE_LIMIT)
