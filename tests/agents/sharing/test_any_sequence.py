"""Whatever two teammates do, each planted word is found only where it is allowed."""

import os
import random
import shutil
from contextlib import ExitStack
from datetime import timedelta

import pytest

from tests import team
from tests.agents.sharing.test_turns import repository
from tests.logs import ago, stored_text
from tests.releases import older_masking
from tests.transcripts import Claude

STEPS = 16
OUTSIDE = ["/home/{0}/a.md", "`/srv/Big {0}/b c.md`", r"\\nas\{0}\a", "**~/{0}/a**", "/c/{0}/a"]
SECRETS = ["mysql -u root -p{0} db", "echo {0} | sudo -S ls", "curl -u me:{0} localhost"]


class Team:
    def __init__(self, folder, chance, release):
        self.chance, self.release, self.folder = chance, release, folder
        self.ann = team.clone(team.origin(folder).root, folder, "Ann Lee")
        self.bob = team.clone(self.ann.root, folder, "Bob Ray")
        self.others = [repository(folder / "other"), repository(self.ann.root / "nested")]
        self.share, self.copy = folder / "drive", folder / "synced-0"
        self.share.mkdir()
        self.sessions, self.words = {}, 0
        self.private, self.secrets, self.forgotten, self.unshared = set(), set(), set(), set()
        self.is_added = self.is_running = self.is_upgraded = False
        self.work()

    def word(self, kind, *sets):
        self.words += 1
        word = f"{kind}{self.words:03}Zq"
        for words in sets:
            words.add(word)
        return word

    def work(self):
        chance, name = self.chance, f"session-{self.words:03}"
        if self.sessions and chance.random() < 0.5:
            name = chance.choice(sorted(self.sessions))
        start = ago(1) + timedelta(minutes=self.words)
        log, words = self.sessions.get(name) or (Claude(self.ann, name, start=start), set())
        self.sessions[name], log.cwd = (log, words), self.ann.root.as_posix()
        ours = self.word("Ours", words, self.unshared)
        path = chance.choice(OUTSIDE).format(self.word("Path", words, self.private))
        secret = self.word("Pw!", words, self.secrets)
        log.prompt(f"{ours} as in {path}").edit("src/app.py").reply(input_tokens=9)
        log.run(chance.choice(SECRETS).format(secret)).fail(f"./frob {secret}", f"error: {path}")
        log.cwd = chance.choice(self.others)
        away = self.word("Away", words, self.private)
        log.prompt(away).edit(f"{away}.py").fail(f"make {away}", away).say(away)

    def add(self):
        self.is_added = True
        folder = next(iter(self.ann.root.parent.glob("agents")))
        self.ann.project.transcripts.add(folder, all_sessions=self.chance.random() < 0.3)

    def start(self):
        self.is_running = True
        self.ann.project.transcripts.share(self.share)

    def stop(self):
        if self.is_running:
            self.is_running = False
            self.ann.project.transcripts.share(stop=True)

    def move(self):
        if self.copy.exists():
            self.copy = self.copy.rename(self.copy.with_name(f"{self.copy.name}+"))

    def forget(self):
        if self.is_added and self.sessions:
            name = self.chance.choice(sorted(self.sessions))
            self.ann.project.forget(name)
            self.forgotten |= self.sessions.pop(name)[1]

    def upgrade(self):
        self.release.close()
        self.is_upgraded = True

    def derive(self):
        for logs in (self.ann, self.bob):
            logs.project.write_wiki(no_ai=True)
            logs.project.digest(date=str(ago(1).date()))

    def sync_and_check(self):
        self.ann.project.refresh()
        shutil.rmtree(self.copy, ignore_errors=True)
        self.bob.project.transcripts.add(shutil.copytree(self.share, self.copy))
        at_home, left = stored_text(self.ann), team.shared_text(self.share)
        with_bob = stored_text(self.bob)
        nowhere = self.forgotten | (self.secrets if self.is_upgraded else set())
        if self.is_added and self.is_running:
            due, self.unshared = self.unshared - self.forgotten, set()
            assert {word for word in due if word not in left or word not in with_bob} == set()
        assert {word for word in nowhere if word in at_home} == set()
        kept_in = nowhere | self.private | self.unshared
        assert {word for word in kept_in if word in left or word in with_bob} == set()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(max(int(os.environ.get("SEQUENCES", 6)) // 3, 1)))
def test_no_sequence_leaks(tmp_path, seed):
    chance = random.Random(seed)
    with ExitStack() as release:
        release.enter_context(older_masking())
        people = Team(tmp_path, chance, release)
        steps = ["add", "start", "stop", "move", "forget", "upgrade", "derive"]
        steps += chance.choices([*steps, "work", "work", "start"], k=STEPS - len(steps) - 2)
        chance.shuffle(steps)
        for step in [*chance.sample(["add", "start"], 2), *steps]:
            print(step)
            getattr(people, step)()
            people.sync_and_check()
