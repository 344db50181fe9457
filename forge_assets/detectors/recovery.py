"""What an agent did between a call that went wrong and the first success after it."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from posixpath import dirname

import msgspec

from forge_assets.agents.commands.checks import does_work, kind_of, label_of
from forge_assets.detectors.changes import (
    Change,
    folder_of,
    inside,
    is_same_job,
    plainly,
    respelt,
    variables,
)
from forge_assets.detectors.inputs import Call, Work
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line
from forge_assets.text.shell import Stage, is_builtin, is_viewer, stages, without_cd
from forge_assets.text.templates import shape_number

HORIZON, SOON = 20, 5
"""A success counts if it comes within so many calls, and another way if it comes `SOON`."""
_MENDS = r"fix|write|fmt|format|generate"
_ONLY_LOOKS = "which type command pwd ls head tail wc grep tee lsof ps pgrep ss netstat".split()
_FOLLOWS_ANY_EDIT = ("git add", "git commit")


class Recovery(msgspec.Struct, omit_defaults=True):
    call_id: str
    at: datetime
    input: str
    calls: int
    """How many calls it took, the success included."""
    changes: list[Change] = []
    edited_code: bool = False
    needed_person: bool = False
    program: str = ""
    """As it was run this time, which may be without a wrapper that hid its name."""
    is_same_job: bool = True
    """Otherwise the same program only went on to something else."""


class Trail:
    """A session's calls, for following what came after any of them."""

    def __init__(self, work: Work) -> None:
        self.calls, start = work.calls, next((call.row.folder for call in work.calls), None)
        self.root = work.session.cwd and work.session.cwd.removesuffix(f"/{start}")

    @cached_property
    def first_edits(self) -> dict[str, int]:
        """The position of the first call that changed each file, or tried to."""
        backwards = reversed([*enumerate(self.calls)])
        return {op.file_id: at for at, call in backwards for op in call.ops if op.op != "read"}


class Failure:
    """A call that went wrong, with the part of it that is at fault."""

    def __init__(self, trail: Trail, position: int, subject: str, line: str) -> None:
        self.call, self.root = trail.calls[position], trail.root
        self._trail, self._position, self._subject, self._line = trail, position, subject, line
        self._later = trail.calls[position + 1 : position + 1 + HORIZON]
        self._stages = _stages_of(self.call)
        self._labels = {label_of(stage.program) for stage in self._stages}
        self.stage = max(reversed(self._stages), key=self._blame, default=None)
        self.program = label_of(self.stage.program) if self.stage else self.call.row.tool

    @property
    def is_flagged(self) -> bool:
        """To look and find nothing is an answer, unless it cancels the calls beside it."""
        is_look = self.stage is not None and is_viewer(self.stage.program)
        cancels = any(call.row.is_error and not call.has_run for call in self._later[:1])
        return bool(self.call.row.is_error) and (cancels or not is_look)

    @property
    def is_soon_redone(self) -> bool:
        soon = (call for call in self._later[:SOON] if call.row.is_shell)
        return any(self._is_same_job(call) and not self._shows_in(call) for call in soon)

    def _blame(self, stage: Stage) -> tuple[bool, ...]:
        """Of several parts, it is the one that the error names, or else a check, or the last."""
        program, words = stage.program, [word for word in stage.words if " " not in word]
        named = [self._subject.rpartition("/")[2], *re.findall(r"[\w.-]+/[\w.-]+", self._line)]
        is_worker = does_work(program)
        return (
            not is_builtin(program) and any(name and name in w for name in named for w in words),
            self._line.startswith(f"{program.name}:"),
            kind_of(program) != "other",
            is_worker,
            program.name not in _ONLY_LOOKS and not is_builtin(program),
            stage is self._stages[0] and not is_worker,
        )

    def recovery(self) -> Recovery | None:
        retries = [(at, call) for at, call in enumerate(self._later) if self._is_retry(call)]
        # Before the same job is done again, the same program may do another to mend it.
        if any(self._is_same_job(call) for _, call in retries[:SOON]):
            retries = [(at, call) for at, call in retries if self._is_same_job(call)]
        for number, (at, call) in enumerate(retries):
            changes = [] if self._shows_in(call) else self._differences(call)
            # A changed command that fails in another way has got past this cause.
            rest = retries[number:] if changes else [(at, call)]
            if not self._shows_in(call) and any(c.row.outcome != "failed" for _, c in rest):
                changes += [*self._between(at), *self._other_ways(at + 1)]
                is_rerun = not changes and self._is_rerun(at)
                return self._recovered(at, [Change("again")] if is_rerun else changes)
        ways = ((at, [*self._other_ways(at + 1)]) for at in range(min(SOON, len(self._later))))
        return next((self._recovered(at, changes) for at, changes in ways if changes), None)

    def _is_rerun(self, at: int) -> bool:
        """The very same command passed, and the agent had only looked round meanwhile."""
        between = (stage.program for call in self._later[:at] for stage in _stages_of(call))
        is_same = self.stage is not None and self._later[at].row.input == self.call.row.input
        is_idle = not any(map(does_work, between))
        return is_same and is_idle and at < SOON and not self._edited(at)

    def _recovered(self, at: int, changes: list[Change]) -> Recovery:
        call, asked = self._later[at], self.call.row.prompt_id
        retry = self._same_work(call)
        shown = " ".join(retry.words).partition("\n")[0] if retry else without_cd(call.row.input)
        shown = shown if call.row.is_shell else call.row.title
        # The agent ended its turn over it, and went on when a person had answered.
        in_turn = sum(later.row.prompt_id == asked for later in self._later[:at])
        return Recovery(
            *call.event[1:],
            input=one_line(inside(shown, self.root), 100),
            calls=at + 1,
            changes=[*dict.fromkeys(changes)],
            edited_code=self.stage is not None and self._edited(at),
            needed_person=call.row.prompt_id != asked and in_turn < 2 and at - in_turn < SOON,
            is_same_job=self._is_same_job(call),
            program=label_of(retry.program) if retry else self.program,
        )

    def _is_same_job(self, call: Call) -> bool:
        if self.stage and (retry := self._same_work(call)):
            return is_same_job(self.stage, retry)
        return bool(call.row.input) and call.row.input == self.call.row.input

    def _edited(self, at: int) -> bool:
        return any(op.is_change for call in self._later[:at] for op in call.ops)

    def _shows_in(self, call: Call) -> bool:
        shape = shape_number(self._line)
        is_named = any(seen.subject == self._subject for seen in call.symptoms)
        has_turned = (self.call.row.outcome, call.row.outcome) == ("failed", "passed")
        return is_named or (not has_turned and any(shape in run.shapes for run in call.commands))

    def _is_retry(self, call: Call) -> bool:
        if not call.has_run or self.stage:
            return call.has_run and self._same_work(call) is not None
        ours, theirs = ({op.file_id for op in c.ops if op.op != "read"} for c in (self.call, call))
        return ours <= theirs if ours else call.row.tool == self.call.row.tool

    def _same_work(self, call: Call) -> Stage | None:
        """The same program, even if one of the two runs it through a wrapper that is not known."""
        if self.stage is None or not call.row.is_shell:
            return None
        ours = f" {' '.join(self.stage.words)} "
        names = (name.partition(" ")[0] for run in call.commands for name in run.programs)
        is_near = self.stage.program.name in call.row.input or any(name in ours for name in names)
        for stage in _stages_of(call) if is_near else ():
            label, theirs = label_of(stage.program), f" {' '.join(stage.words)} "
            is_unwrapped = (" " in label and f" {label} " in ours) or ours.endswith(theirs)
            if label == self.program or is_unwrapped or ours in theirs:
                return stage
        return None

    def _differences(self, call: Call) -> list[Change]:
        if not (self.stage and (retry := self._same_work(call))):
            return []
        is_freed = call.row.is_unsandboxed and not self.call.row.is_unsandboxed
        changes = respelt(self.stage, retry, self._line)
        before, after = self._folder(self.call, self.stage), self._folder(call, retry)
        # Sessions may agree that the folder was wrong, and not on which is right.
        changes += [Change("folder", after), Change("folder")] if after and after != before else []
        return [*changes, Change("unsandboxed")] if is_freed else changes

    def _folder(self, call: Call, stage: Stage) -> str | None:
        ran = _stages_of(call)
        return folder_of(call.row.folder, ran[: ran.index(stage)], self.root)

    def _between(self, at: int) -> Iterator[Change]:
        """What was run or edited first. Edits to the session's own work are only that work."""
        last = _stages_of(self._later[at])
        ran = last[: last.index(retry)] if (retry := self._same_work(self._later[at])) else []
        for call in self._later[:at]:
            ran += _stages_of(call) if call.has_run else []
            for op in call.ops:
                if op.is_change and self._trail.first_edits[op.file_id] > self._position:
                    yield Change("deleted" if op.op == "delete" else "edited", key_of(op.file_id))
            if _are_siblings(call.row.tool, self.call.row.tool):
                yield Change("after", call.row.tool)
        for stage in (s for s in ran if self.stage and s not in self._stages):
            label, shown = label_of(stage.program), plainly(stage, self.root)
            if label == "export":
                yield from variables("with", stage.words)
            elif _may_mend(stage) and label not in _FOLLOWS_ANY_EDIT:
                if label not in self._labels:
                    yield Change("after", label, shown)
                elif not any(is_same_job(own, stage) for own in self._stages):
                    yield Change("after", shown, shown)

    def _other_ways(self, count: int) -> Iterator[Change]:
        """What else soon did the job: another file, another program or another tool."""
        looked = self.stage is not None and is_viewer(self.stage.program)
        for call in (c for c in self._later[: min(count, SOON)] if c.row.outcome == "passed"):
            if self.call.ops:
                ours = self.call.ops[0]
                read = (op.file_id for op in call.ops if op.op == ours.op == "read")
                beside = (
                    f for f in read if f != ours.file_id and dirname(f) == dirname(ours.file_id)
                )
                yield from (Change("instead", key_of(file_id)) for file_id in beside)
            elif looked and not (call.row.is_shell or call.ops) and call.row.input:
                yield Change("instead", f"the {call.row.tool} tool")
            else:
                for stage in filter(self._takes_over, _stages_of(call)):
                    is_like = looked and is_viewer(stage.program)
                    if _may_mend(stage) or is_like or self._is_other_task(stage):
                        yield Change("instead", label_of(stage.program), plainly(stage, self.root))

    def _is_other_task(self, stage: Stage) -> bool:
        """The error names the task that was asked for, and this asks its runner for another."""
        *runner, task = self.program.split()
        is_named = bool(runner) and task in re.findall(r"[\w:-]+", self._line)[1:]
        return is_named and label_of(stage.program).split()[:-1] == runner

    def _takes_over(self, stage: Stage) -> bool:
        """It is another program, and about the same file, task or name."""
        label = label_of(stage.program)
        named = self.stage.program.args if self.stage else [self.call.row.input]
        topics = {word.rpartition("/")[2] for word in named if not self.stage or "." in word[1:]}
        is_missing = self.stage is not None and self._subject == self.stage.program.name
        return label not in (*self._labels, *_ONLY_LOOKS) and (
            self._is_other_task(stage)
            or (is_missing and bool(named[1:]) and stage.words[-len(named) :] == named)
            or label.startswith(f"{self.program}:")
            or any(word.rpartition("/")[2] in topics for word in stage.words)
        )


def _stages_of(call: Call) -> list[Stage]:
    if call.row.is_shell and not call.commands:  # a minimal archive has only the input
        return [*stages(call.row.input)]
    return [stage for run in call.commands for stage in stages(run.command)]


def _may_mend(stage: Stage) -> bool:
    """Looking, and running a check, change nothing."""
    program = stage.program
    if not does_work(program) or program.name in _ONLY_LOOKS:
        return False
    return kind_of(program) in ("other", "build") or bool(re.search(_MENDS, " ".join(stage.words)))


def _are_siblings(tool: str, other: str) -> bool:
    """Two tools of one server have names that start alike."""
    server = re.match(r".{3,}(?:__|[./])", other)
    return server is not None and tool != other and tool.startswith(server[0])
