"""A seeded project, with a ledger of what happened in it."""

from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tests.logs import ago
from tests.transcripts import Claude, Codex, opted_in

DAYS = 10
ERROR = "Error: Cannot find module 'left-pad'"
PEOPLE = {"Kim": "Kim", "kim": "Kim", "lee": "lee"}


class Entry(NamedTuple):
    kind: str
    at: datetime
    session: str | None = None
    person: str | None = None
    cents: int = 0
    pull_request: int | None = None


class RandomProject:
    """Its sessions are resumed, go unanswered, spawn subagents, fail, commit and get merged."""

    def __init__(self, logs, seed):
        self.logs, self.chance, self.ledger, self._open = logs, Random(seed), [], []
        self.zone = ZoneInfo(self.chance.choice(["UTC", "Asia/Kathmandu", "America/Lima"]))
        logs.write("forge-assets.toml", f'timezone = "{self.zone.key}"')
        logs.commit("Start", ago(60))
        logs.git("config", "user.name", "Dev")
        self._at, self._count = ago(DAYS), 0
        for account in PEOPLE:
            self._ask(self._new_session(account))
        deeds = [self._go_unanswered, self._delegate, self._commit_by_hand] * 2
        deeds += [self._answer, self._fail, self._commit, self._merge] * 4
        for deed in self.chance.sample(deeds, len(deeds)):
            self._at += timedelta(seconds=self.chance.randint(600, 60_000))
            self._count += 1
            deed()
        self.project = opted_in(logs, checkouts=["/home/*/app"])

    def _new_session(self, account=None):
        cwd, name = account and f"/home/{account}/app", f"claude-{len(self._open)}"
        self._open.append(log := Claude(self.logs, name, cwd, self._at))
        log.person = PEOPLE.get(account, "Dev")
        return log

    def _some_session(self, *, on_this_machine=False):
        """Only those on this machine commit, as an account would else take the author's name."""
        fit = [log for log in self._open if log.person == "Dev" or not on_this_machine]
        if fit and self.chance.random() < 0.4:
            return self.chance.choice(fit)
        return self._new_session(None if on_this_machine else self.chance.choice([*PEOPLE]))

    def _note(self, kind, log, **more):
        self.ledger.append(Entry(kind, log.at, f"Session:{log.session}", log.person, **more))

    def _ask(self, log):
        log.at = self._at
        self._note("prompt", log.prompt(f"Do task {self._count} of the report"))
        return log

    def _go_unanswered(self):
        self._ask(self._some_session())

    def _answer(self, log=None, pull_request=None):
        log = self._ask(log or self._some_session())
        for _ in range(self.chance.randint(1, 3)):
            cents = self.chance.randint(1, 300)
            log.reply(output_tokens=400 * cents)
            self._note("response", log, cents=cents, pull_request=pull_request)
        return log

    def _fail(self):
        log = self._answer(self._new_session(self.chance.choice([*PEOPLE])))
        for _ in range(self.chance.randint(1, 2)):
            self._note_call("failure", log.fail("node report.js", ERROR))

    def _note_call(self, kind, log):
        """A call has the time of the line before its result."""
        self._note(kind, log)
        self.ledger[-1] = self.ledger[-1]._replace(at=log.at - timedelta(seconds=10))

    def _delegate(self):
        parent = Codex(self.logs, f"codex-{self._count}", self._at).prompt("Split the work up")
        parent.session, parent.person = f"codex-{self._count}", "Dev"
        self._note("prompt", parent)
        spawn = {"subagent": {"thread_spawn": {"parent_thread_id": parent.session}}}
        child = Codex(self.logs, f"child-{self._count}", parent.at, source=spawn)
        child.session, child.person = parent.session, parent.person
        for log in (parent, child):
            cents = self.chance.randint(1, 99)
            log.append({"type": "turn_context", "payload": {"model": "gpt-5"}})
            self._note("response", log.tokens(1000 * cents, 1000 * cents), cents=cents)

    def _commit(self, pull_request=None):
        log = self._answer(self._some_session(on_this_machine=True), pull_request)
        subject, at = f"Add part {self._count} of the report", log.at + timedelta(seconds=10)
        sha = self.logs.commit(subject, at, {f"part{self._count}.py": "a = 1\n"})
        self._note_call("commit", log.run(f'git commit -m "{subject}"', f"[b {sha[:7]}] {subject}"))
        self.ledger.append(Entry("written", at, person="Dev"))
        self.ledger += [] if pull_request else [Entry("landed", at)]

    def _commit_by_hand(self):
        author = self.chance.choice(["Jan", "jan"])
        signed = f"--author={author} <jan@example.com>"
        self.logs.git("commit", "--allow-empty", "-m", "Tidy up", signed, at=self._at)
        self.ledger += [Entry("written", self._at, person="Jan"), Entry("landed", self._at)]

    def _merge(self):
        """The log never names the branch, so only the commit ties the work to its pull request."""
        number, branch = self._count, f"topic-{self._count}"
        self.logs.git("checkout", "-qb", branch)
        self._commit(number)
        self.logs.git("checkout", "-q", "main")
        self._at += timedelta(hours=self.chance.randint(1, 5))
        message = f"Merge pull request #{number} from us/{branch}"
        self.logs.git("merge", "--no-ff", "-m", message, branch, at=self._at)
        self.ledger.append(Entry("landed", self._at, pull_request=number))
