"""The snapshot's transcript tables: what people asked agents, and what the agents did."""

from datetime import datetime
from typing import Annotated, Literal

from forge_assets.model.table import Count, KnownAt, Node, NodeId, Row, Usd

Agent = Literal["claude-code", "codex", "pks", "gemini", "copilot", "opencode", "cursor", "pi"]
Route = Literal["log", "share", "git"]
PromptKind = Literal["typed", "queued", "slash"]
Operation = Literal["read", "write", "edit", "multi-edit", "notebook-edit", "delete"]
Kind = Literal["test", "lint", "build", "other"]
Outcome = Literal["passed", "failed", "unknown"]
Unrun = Literal["cancelled", "blocked"]
SymptomKind = Literal[
    "missing", "flag", "path", "denial", "blocked", "too-large", "error", "warning", "lint", "test"
]


class Session(Node):
    """One conversation with an agent. A Claude Code subagent belongs to its parent's."""

    table = "sessions"
    agent: Annotated[Agent, "Who wrote the log. `pks` is a firehose import."]
    cwd: Annotated[str | None, "The folder that it started in."]
    branch: Annotated[str | None, "The git branch that it started on."]
    in_project: Annotated[bool, "False for a session that only `--all` took."]
    ended_at: Annotated[datetime | None, KnownAt("ended_at"), "Its last message."]
    interruptions: Annotated[Count | None, KnownAt("ended_at"), "How often a person stopped it."]
    compactions: Annotated[Count | None, KnownAt("ended_at"), "How often it was summarised."]
    person: Annotated[str | None, "Their name in git, or else the account in its folder's path."]
    is_account: Annotated[bool, "Its log has no git identity, so `person` is from a path."]
    parent_session_id: Annotated[NodeId | None, "The one that spawned it, or that it forks."]
    has_evidence: Annotated[bool, "False if its edits, output and replies were not kept."]
    route: Annotated[Route, "It came from an agent's log, a teammate's share, or Entire's ref."]
    is_undated: Annotated[bool, "Its log has no times, so all of it has the time of that file."]
    root_session_id: Annotated[
        NodeId, "The session that a person started: itself, unless it is a subagent."
    ]
    is_titled: Annotated[bool, "False if the title is a stand-in, as nothing was asked in it."]
    logs_tokens: Annotated[bool, "False if its agent logs no token counts, so its cost is unknown."]
    total_usd: Annotated[
        Usd | None, KnownAt("charged_at"), "Its cost with its subagents'. Null for a subagent."
    ] = None
    request_usd: Annotated[Usd | None, "What one of its own requests cost, on average."] = None
    charged_at: Annotated[
        datetime | None, KnownAt("charged_at"), "The last response that `total_usd` covers."
    ] = None


class Account(Row):
    """A name that a session or a run gives for its person."""

    table = "accounts"
    key = ("account",)
    account: Annotated[str, "As the log gives it."]
    person: Annotated[str, "Their one name in every view: the one in git, where that is known."]
    is_public: Annotated[bool, "`person` is in a commit or a share, not only in a private log."]


class CommitLink(Row):
    """A commit that counts as a session's: each `produced` edge but an `open-session` guess."""

    table = "commit_links"
    key = ("session_id", "commit_id")
    session_id: Annotated[NodeId, "The session, which may be a subagent."]
    commit_id: Annotated[NodeId, "The commit."]
    occurred_at: Annotated[datetime, "The commit's date, or the call's if that is later."]
    rule: Annotated[str, "How it is known."]
    prompt_ids: Annotated[list[str], "The prompts that led to it."]
    pull_request: Annotated[Count | None, KnownAt("landed_at"), "The one that it landed with."]
    landed_at: Annotated[datetime | None, KnownAt("landed_at"), "Its time in `landings`."]


class Worker(Row):
    """A session that did a slice for a Plan Forge run."""

    table = "workers"
    key = ("session_id", "run_id", "slice_id")
    session_id: Annotated[NodeId, "The session."]
    run_id: Annotated[NodeId, "The run."]
    slice_id: Annotated[NodeId, "The slice."]
    occurred_at: Annotated[datetime, "When the slice ended."]
    is_in_run: Annotated[bool, "The run logged this work's cost, so `spend` counts it there."]


class Prompt(Node):
    """What a person typed to an agent."""

    table = "prompts"
    session_id: Annotated[NodeId, "Its session."]
    kind: Annotated[PromptKind, "`queued` was typed while the agent was busy."]
    text: Annotated[str, "Masked, and cut at 20,000 characters."]
    follows_interruption: Annotated[bool, "The person had just stopped the agent."]


class ToolCall(Node):
    """One use of a tool. Its title is the tool and the start of its input."""

    table = "tool_calls"
    session_id: Annotated[NodeId, "Its session."]
    prompt_id: Annotated[NodeId | None, "The prompt that drove it."]
    tool: Annotated[str, "The tool's name."]
    input: Annotated[str, "The start of its command, path or query, masked."]
    is_error: Annotated[bool | None, "It failed, or was refused. Null if the log has no results."]
    error: Annotated[str | None, "The telling lines of the error, masked."]
    duration_ms: Annotated[Count | None, "Waiting for permission included. Null with no result."]
    result_size: Annotated[Count | None, "The size of its result, which is not stored."]
    is_shell: Annotated[bool, "It gave the shell a command."]
    outcome: Annotated[
        Outcome, "From its output, or else its error flag. `unknown` if it never ran."
    ]
    is_question: Annotated[bool, "It asks the person something, so that a refusal is an answer."]
    folder: Annotated[str | None, "Where in the project it started: `.` at the root. Else null."]
    is_unsandboxed: Annotated[bool, "It asked to run outside the agent's sandbox."]


class FileOp(Row):
    """One operation of a call on a file, failed ones included."""

    table = "file_ops"
    key = ("call_id", "position")
    call_id: Annotated[NodeId, "The call."]
    position: Annotated[Count, "Its place among that call's operations."]
    session_id: Annotated[NodeId, "The call's session."]
    file_id: Annotated[NodeId, "The file."]
    occurred_at: Annotated[datetime, "When the call was made."]
    op: Annotated[Operation, "What was done."]
    succeeded: Annotated[bool, "False if the log shows that the call failed."]
    is_change: Annotated[bool, "It succeeded, and was not a read."]


class Response(Row):
    """The tokens of one model response, counted once however often it was logged."""

    table = "responses"
    key = ("id",)
    id: Annotated[str, "The message's id, or one made from its session, time and counts."]
    session_id: Annotated[NodeId, "Its session."]
    occurred_at: Annotated[datetime, "When it was logged."]
    model: Annotated[str | None, "The model."]
    input_tokens: Annotated[Count | None, "Uncached input. A count that is not logged is null."]
    output_tokens: Annotated[Count | None, "Reasoning included."]
    cache_write_tokens: Annotated[Count | None, "Input written to the cache."]
    cache_read_tokens: Annotated[Count | None, "Input read from the cache."]
    cost_usd: Annotated[Usd | None, "Its known counts at API list prices; else as logged, or null."]
    prompt_id: Annotated[NodeId | None, "The prompt that it worked on."]
    branch: Annotated[str | None, "The git branch at the time."]
    price_tier: Annotated[str, "`standard`, or the speed that was paid for, such as `fast`."]
    is_sum: Annotated[bool, "It holds the counts of several requests, which were logged as one."]


class Edit(Row):
    """The lines that a call changed in a file, as hashes. A failed edit has no row."""

    table = "edits"
    key = ("call_id", "position")
    call_id: Annotated[NodeId, "The call."]
    position: Annotated[Count, "Its place among that call's edits."]
    session_id: Annotated[NodeId, "The call's session."]
    file_id: Annotated[NodeId, "The file."]
    occurred_at: Annotated[datetime, "When the call was made."]
    added: Annotated[list[int], "The CRC-32 of each new line without its spaces, in order."]
    removed: Annotated[list[int], "The same, for each line that it took out."]
    is_whole: Annotated[bool, "It wrote the whole file, and the log does not show what was there."]


class CommitLines(Row):
    """The lines that a commit changed in a file, from the day of the first session."""

    table = "commit_lines"
    key = ("commit_id", "position")
    commit_id: Annotated[NodeId, "The commit. It is not a merge."]
    position: Annotated[Count, "The file's place in it."]
    file_id: Annotated[NodeId, "The file."]
    occurred_at: Annotated[datetime, "When it was committed."]
    added: Annotated[list[int], "As in `edits`, but only new lines of 12 characters or more."]
    removed: Annotated[list[int], "The same, for those that it took out."]
    short: Annotated[list[int], "If it added no such line, the shorter ones that it changed."]


class Command(Row):
    """A shell command, what it printed and how it went."""

    table = "commands"
    key = ("call_id", "position")
    call_id: Annotated[NodeId, "The call."]
    position: Annotated[Count, "Its place among that call's commands."]
    session_id: Annotated[NodeId, "The call's session."]
    occurred_at: Annotated[datetime, "When the call was made."]
    command: Annotated[str, "Masked, without here-documents, and cut at 2,000 characters."]
    output: Annotated[str | None, "Its two ends and diagnostics, masked. Null with no result."]
    kind: Annotated[Kind, "Type and format checks are `lint`."]
    outcome: Annotated[Outcome, "From what it printed, as a pipe can hide its exit code."]
    programs: Annotated[list[str], "What it runs, each with its subcommand, as in `git commit`."]
    has_run: Annotated[bool, "False if it was refused or blocked, or the log has no result."]
    is_check: Annotated[bool, "It is a test, lint or build that is known to have passed or failed."]
    shapes: Annotated[list[int], "For each line of `output`, the CRC-32 of its first plain words."]
    is_piped: Annotated[bool, "A pipe, such as `| tail`, hides the exit code of some part."]


class Symptom(Row):
    """A line that may say why a call went wrong. Findings are made of those that recur."""

    table = "symptoms"
    key = ("call_id", "kind", "subject")
    call_id: Annotated[NodeId, "The call."]
    kind: Annotated[SymptomKind, "`lint` is a rule that was broken, and `test` a test that failed."]
    subject: Annotated[
        str, "The tool, flag, path, rule or test; else the line without its numbers."
    ]
    session_id: Annotated[NodeId, "The call's session."]
    occurred_at: Annotated[datetime, "When the call was made."]
    line: Annotated[str, "The line, masked."]
    programs: Annotated[list[str], "What the call ran, or else its tool."]
    wording: Annotated[str | None, "The known wording that it has, if any."]


class PromptContext(Row):
    """What a prompt answered, and what the last one of a session was answered with."""

    table = "prompt_contexts"
    key = ("prompt_id", "kind")
    prompt_id: Annotated[NodeId, "The prompt."]
    kind: Annotated[
        Literal["reply", "plan", "closing"],
        "The agent's message before it, the plan agreed on, or a session's last message.",
    ]
    occurred_at: Annotated[datetime, "The prompt's time."]
    text: Annotated[str, "The end of the reply, or the start of the plan, masked."]


class Refusal(Row):
    """A call that a person refused."""

    table = "refusals"
    key = ("call_id",)
    call_id: Annotated[NodeId, "The call."]
    session_id: Annotated[NodeId, "The call's session."]
    occurred_at: Annotated[datetime, "When they refused it."]
    reason: Annotated[str | None, "The words that they gave with it, masked."]
    next_prompt_id: Annotated[NodeId | None, "What they typed next, which often says why."]


class PullRequest(Row):
    """A pull request that a session opened, as a command or its agent logged it."""

    table = "pull_requests"
    key = ("session_id", "url")
    session_id: Annotated[NodeId, "The session."]
    url: Annotated[str, "Its address."]
    number: Annotated[Count, "Its number."]
    occurred_at: Annotated[datetime, "When the session first named it."]
    branch: Annotated[str | None, "The session's git branch at that time."]


EVIDENCE = (Edit, Command, PromptContext, Refusal, PullRequest)


class Stray(Row):
    """A folder whose sessions are left out, though they are probably the project's."""

    table = "strays"
    key = ("folder", "added")
    folder: Annotated[str, "Where the project seems to have been."]
    added: Annotated[str, "The folder of transcripts that holds its logs."]
    logs: Annotated[Count, "How many of them were seen to use files there."]
    command: Annotated[str, "The command that takes them in."]
