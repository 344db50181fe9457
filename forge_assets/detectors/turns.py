"""How each turn ended: what the agent claimed, what it had checked, and what it left open."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from posixpath import dirname

from forge_assets.agents.commands.checks import does_work, kind_of, label_of
from forge_assets.agents.tables import Command, Prompt
from forge_assets.detectors.inputs import Call, Work
from forge_assets.detectors.tables import FalseDone, Turn
from forge_assets.model.table import key_of
from forge_assets.text.patterns import lazy
from forge_assets.text.shell import pipelines, stages

_CLAIMS = lazy(
    r"(?m)^\W*(?:all )?(?:done|fixed|implemented|complete)\b|\b(?:is|are|['’]s|been) "
    r"(?:now |all |fully )*(?:done|fixed|resolved|implemented|complete|working|passing|green)\b"
    r"|\b(?:i(?:['’]ve| have)?|successfully) (?:fixed|implemented|resolved)\b|\bclean build\b"
    r"|\b(?:tests?|checks?|build|lint\w*|everything) (?:\w+ ){0,2}(?:pass\w*|clean|works)\b"
    r"|\b(?:should|will) (?:now (?:work|pass)|(?:work|pass) now|fix|be fixed)\b"
    r"|\bnow works\b|\bworks now\b|\A(?:all|both) [\w ]{0,30}(?:addressed|fixed)\b"
)
_ADMITS = lazy(
    r"(?i)pre-?existing|unrelated|(?:still|currently|remaining) (?:\w+ )?(?:fail|broken|error)"
    r"|\b(?:could|did|have|was|were|ca)n?(?:n['’]?t| ?not) (?:\w+ ){0,3}(?:run|test|verif)"
    r"|unable to|not (?:yet )?(?:tested|verified|run)|untested|expected to fail|flaky|sandbox"
    r"|\A.{0,60}\b(?:comments?|typo|docstring)\b"  # such an edit needs no check
)
_SAYS_FAILED = lazy(r"(?i)(?<!\b0 )(?<!no )\b(?:fail|errors?\b|red\b|broken)")
_STILL_BROKEN = lazy(
    r"(?i)\bstill (?:\w+ ){0,3}(?:fail|broken|no\b|error|crash|wrong|missing|the same|red\b)"
    r"|\bstill (?:not(?! sure)|\w+n['’]?t|(?!work|pass|runn|wait|think)\w+ing"
    r"|get|see|shows?|hangs?)\b"
    r"|\b(?:does|did|do|is|are)(?: ?n['’]?t| not) (?:seem to )?(?:work|fix|help|build|compil|load)"
    r"|\bnot (?:working|fixed)\b|\bsame (?:error|issue|problem|failure)\b|\b(?:you|has|it) broke"
    r"|\b(?:tests?|build|lint\w*|ci|checks?)\W+(?:is |are )?(?:\w+ )?(?:fail|broke)"
    r"|failing (?:in )?ci|\b(?:as|like) before\b|\bsame thing\b|\bdid you (?:even|actually) "
    r"|\byou said (?:it|this|that) (?:was|is|work)|\bstill (?!works|passes|needs|has|is)\w+s\b"
    r"|\bi (?:don['’]?t|do not|can['’]?t|cannot) see (?:the|any|it)\b"
    r"|\b(?:i|i['’]m|am|we) (?:get|got|getting|seeing) (?:this|an?|the) (?:\w+ )?error|\A\W*FAIL"
)
_COMPLAINT_START = 100
_MOVES_ON = lazy(
    r"(?i)\W*(?:also|unrelated|separately|another|next|btw|if|when|what|why|\d\W+[a-z]+:)"
)
_OFFERS = lazy(
    r"(?i)\b(?:want me to|(?:would|do) you (?:\w+ )?(?:like|want) me to|shall i|anything else)"
)
# Settings, workflows and prose seldom have a check that could be run here.
_NOT_CODE = "md|mdx|txt|rst|json|ya?ml|toml|lock|ini|cfg|example"
SOURCE_FILE = lazy(rf"(?![./]|\w:)(?!.*/\.).*\.(?!(?:{_NOT_CODE})$)\w+")
_LAUNCHER = r"\b(?:\w+ (?:run|exec|-m)|[a-z]+x)"
_SHOWS_NOTHING = ("git", "gh", "rm", "mv", "cp", "mkdir", "touch", "chmod", "ln")


def turns(work: Work) -> Iterator[Turn]:
    calls = defaultdict[str | None, list[Call]](list)
    for call in work.calls:
        calls[call.row.prompt_id].append(call)
    said = {(context.prompt_id, context.kind): context.text for context in work.contexts}
    area = None
    for prompt, following in zip(work.prompts, [*work.prompts[1:], None], strict=False):
        reply = said.get((following.id, "reply") if following else (prompt.id, "closing"))
        # A turn that was cut short has no last word, or only that of the turn before it.
        is_cut = following and (following.follows_interruption or following.kind == "queued")
        reply = None if is_cut or reply == said.get((prompt.id, "reply")) else reply
        if prompt.occurred_at and (reply or calls[prompt.id]):
            yield (turn := _turn(prompt, calls[prompt.id], reply, following, area))
            area = turn.area


def _turn(
    prompt: Prompt, calls: list[Call], reply: str | None, following: Prompt | None, area: str | None
) -> Turn:
    assert prompt.occurred_at
    edits = [
        (at, key_of(op.file_id)) for at, call in enumerate(calls) for op in call.ops if op.is_change
    ]
    edits = [(at, path) for at, path in edits if SOURCE_FILE.fullmatch(path)]
    since = calls[edits[-1][0] + 1 :] if edits else calls
    latest = {check_name(run): run for call in since for run in call.commands if run.is_check}
    last = [run for call in since for run in call.commands if run.kind != "other"][-1:]
    failed = check_name(last[0]) if last and last[0].outcome == "failed" else None
    claims = bool(reply and (edits or area or last) and _CLAIMS.search(reply.lower()))
    why: FalseDone | None = None
    if claims and following and (edits or area) and _complains(following.text):
        why = "still-broken"
    elif claims and reply and not _ADMITS.search(reply):
        if failed and not _SAYS_FAILED.search(reply):
            why = "failed-check"
        elif edits and not any(map(_tries_it, since)):
            why = "unchecked"
    areas = Counter("/".join(dirname(path).split("/")[:2]) or "." for _, path in edits)
    question = (reply or "").rstrip("*_ \n").rpartition("\n")[2]
    return Turn(
        prompt_id=prompt.id,
        session_id=prompt.session_id,
        occurred_at=max(prompt.occurred_at, calls[-1].event[2]) if calls else prompt.occurred_at,
        reply=reply,
        area=max(areas, key=areas.__getitem__, default=area),
        passed_checks=[name for name, run in latest.items() if run.outcome == "passed"],
        failed_check=failed,
        claims_done=claims,
        false_done=why,
        shown_at=following.occurred_at if following and why == "still-broken" else None,
        asks=question.endswith("?") and not _OFFERS.search(question),
    )


def _complains(prompt: str) -> bool:
    """Only its start counts, as it may go on to paste anything, or turn to another matter."""
    start = prompt[:_COMPLAINT_START]
    return bool(_STILL_BROKEN.search(start)) and not _MOVES_ON.match(start)


def check_name(run: Command) -> str:
    """As it can be run, so with its launcher, but without its arguments: `uv run pytest`."""
    checks = [stage for stage in stages(run.command) if kind_of(stage.program) == run.kind]
    if not checks:
        return "".join(run.programs[-1:])
    label, typed = label_of(checks[-1].program), " ".join(checks[-1].words)
    whole = re.search(rf"(?:{_LAUNCHER} )?{re.escape(label)}(?: (?:test|check|run)(?!\S))?", typed)
    return whole[0] if whole else label


def _tries_it(call: Call) -> bool:
    """Any program, a browser or a subagent may have tried the change. Looking at files has not."""
    if not call.row.is_shell:
        return not call.ops and bool(re.search(r"(?i)__|task$|agent|browser", call.row.tool))
    programs = (part.program for run in call.commands for part in pipelines(run.command))
    return any(run.kind != "other" for run in call.commands) or any(
        does_work(p) and p.name not in _SHOWS_NOTHING for p in programs
    )
