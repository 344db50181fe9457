"""Has a model write grounded stories, within a budget and never paying twice for one."""

from typing import Any

from forge_assets.model.bundled import bundled
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import StoryRun
from forge_assets.model.text import decode
from forge_assets.store.files import Versioned, digest_of, read_versioned, write_json
from forge_assets.store.workspace import Workspace
from forge_assets.stories.grounding import Evidence, Story, grounded, parse_reply
from forge_assets.stories.model import (
    MAX_OUTPUT_TOKENS,
    PREFIX,
    WHAT_TO_SET,
    CallFailedError,
    Model,
)

OVERRIDES = ".forge-assets/prompts"
_BYTES_PER_TOKEN = 2
"""Low, as ids and paths tokenise badly and a budget must err on the safe side."""


class PaidReply(Versioned, kw_only=True):
    sessions: list[str]
    reply: str


class Writer:
    def __init__(
        self, workspace: Workspace, *, dry_run: bool, limit: int | None, budget_usd: float | None
    ) -> None:
        self.workspace, self.model = workspace, Model.from_environment()
        self._limit, self._budget = limit, budget_usd
        if not (dry_run or self.model.is_configured):
            raise ForgeAssetsError(f"No model is configured. {WHAT_TO_SET}")
        is_priced = self.model.cost(1, 1) is not None
        if budget_usd is not None and not is_priced:
            advice = f"Set {PREFIX}PRICES, or use --limit."
            raise UsageError(f"A budget needs this model's prices. {advice}")
        self.run = StoryRun(dry_run=dry_run, cost_usd=0 if is_priced else None)

    def write(self, name: str, evidence: Evidence, sections: tuple[str, ...]) -> Story | None:
        """A story from the named prompt. None if the call failed, was deferred or is a dry run."""
        prompt, run = self._prompt(name), self.run
        key = digest_of([prompt, evidence.text, self.model.name])
        path = self.workspace.paid_replies / f"{key}.json"
        if paid := read_versioned(path, PaidReply):
            run.cached += 1
            return self._checked(parse_reply(paid.reply, sections), evidence)
        tokens = len((prompt + evidence.text).encode()) // _BYTES_PER_TOKEN
        at_worst = (run.cost_usd or 0) + (self.model.cost(tokens, MAX_OUTPUT_TOKENS) or 0)
        if run.calls == self._limit or (self._budget is not None and at_worst > self._budget):
            run.deferred += 1
            return None
        run.calls += 1
        used = (tokens, MAX_OUTPUT_TOKENS)  # a dry run or a failed call is charged the worst case
        try:
            if run.dry_run:
                return None
            reply, read, written = self.model.complete(prompt, evidence.text, _schema(sections))
            used = (read or tokens, written or MAX_OUTPUT_TOKENS)
            story = parse_reply(reply, sections)
        except (CallFailedError, ValueError, RecursionError) as error:
            call_failed = isinstance(error, CallFailedError)
            cause = error if call_failed else "the reply is not the JSON asked for"
            run.failures.append(f"{name} of {evidence.sessions[0]}: {cause}")
            return None
        finally:
            self._charge(*used)
        write_json(path, PaidReply(sessions=list(evidence.sessions), reply=reply))
        return self._checked(story, evidence)

    def _checked(self, story: Story, evidence: Evidence) -> Story:
        kept = grounded(story, evidence)
        self.run.dropped_claims += kept.dropped
        self.run.kept_claims += sum(map(len, kept.sections.values()))
        return kept

    def _charge(self, input_tokens: int, output_tokens: int) -> None:
        self.run.input_tokens += input_tokens
        self.run.output_tokens += output_tokens
        if self.run.cost_usd is not None:
            self.run.cost_usd += self.model.cost(input_tokens, output_tokens) or 0

    def _prompt(self, name: str) -> str:
        """The project's own prompt, unless it links out of its folder. Otherwise ours."""
        own = resolved(self.workspace.root / OVERRIDES / f"{name}.md")
        usable = own.is_file() and own.is_relative_to(self.workspace.root / OVERRIDES)
        path = own if usable else bundled("resources") / "prompts" / f"{name}.md"
        return decode(path.read_bytes())


def _schema(sections: tuple[str, ...]) -> dict[str, Any]:
    def listed(item: dict[str, Any]) -> dict[str, Any]:
        return {"type": "array", "items": item, "maxItems": 5}

    def record(**fields: dict[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": fields, "required": list(fields)}

    text = {"type": "string"}
    claims = listed(record(text=text, cites=listed(text)))
    return record(**dict.fromkeys(sections, claims), tags=listed(text))
