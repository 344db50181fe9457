"""The demo's chats with an agent, which give each detector of transcripts something to find."""

from datetime import datetime, timedelta

from forge_assets.demo import product
from forge_assets.demo.story import Session, bash
from forge_assets.demo.team import Team

HOUR = timedelta(hours=1)
# Hours before now, commit subject, prompt. Each subject's scope picks the file that is edited.
CHATS = (
    (580, "fix(fare): round half cents up", "A 31-minute ride is a cent short. Fix the rounding."),
    (530, "feat(rider): trim display names", "Strip stray spaces from names when riders sign up."),
    (490, "fix(trip): keep trips past midnight", "Trips that end after midnight vanish. Why?"),
    (440, "perf(station): cache neighbours", "The nearby stations lookup is slow. Cache it."),
    (390, "fix(dock): ignore expired holds", "Expired holds still count as taken docks. Fix it."),
    (345, "feat(repair): sort jobs by age", "Mechanics want the oldest repair jobs listed first."),
    (300, "feat(fare): waive short rides", "Make rides under two minutes free. Test first."),
    (250, "fix(battery): clamp the charge", "Some bikes report 104% charge. Cap it at 100."),
    (200, "fix(trip): drop duplicate pings", "Repeated GPS pings inflate distance. Drop them."),
    (150, "fix(dock): release holds on time", "The hold expiry test is red. Get it to pass."),
    (105, "refactor(bike): unify status names", "Read the code and settle on one set of statuses."),
    (75, "fix(rider): accept plus signs in email", "Emails with a + are rejected. Allow them."),
    (40, "feat(station): hide closed stations", "Leave closed stations out of the search results."),
    (6, "fix(dock): skip broken docks", "Riders get sent to broken docks. Stop offering those."),
)
_LINT, _SUITE = "npx eslint src | tail -20", "npx vitest run"
_REFUSED = (
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user "
    "said:\nDon't push. I review the branch first."
)
_PROMISE = "  14:3  error  Promises must be awaited  @typescript-eslint/no-floating-promises"
_TIMEOUT = "FAIL  src/trip/journal.test.ts > closes a trip at midnight\n  Tests  1 failed (212)"
_NO_DOCKER = "Exit code 1\nCannot connect to the Docker daemon. Is the docker daemon running?"
_HOOK_FAILED = "husky - pre-push script failed (code 1)"
_NO_SEED = "Exit code 127\nbash: scripts/seed.sh: No such file or directory"
# Each command, with the chats that run it.
_COMMANDS = (
    (bash("docker compose up -d db", _NO_DOCKER, failed=True), (5, 8, 12)),
    (bash("colima start", "Started."), (5, 8, 12)),
    (bash("docker compose up -d db", "Container db  Running"), (5, 8, 12)),
    (bash("scripts/seed.sh", _NO_SEED, failed=True), (7, 11, 13)),
    (bash(_LINT, f"{_PROMISE}\n✖ 1 problem (1 error, 0 warnings)"), range(5)),
    (bash(_LINT), range(len(CHATS))),
    (bash(_SUITE, f"Exit code 1\n{_TIMEOUT}", failed=True), (2, 8, 13)),
    (bash(_SUITE, "Test Files  31 passed (31)\n     Tests  212 passed (212)"), (2, 8, 13)),
    (bash(product.TYPECHECK), range(0, len(CHATS), 2)),
    (bash("git push", _REFUSED, failed=True), (3, 9, 12)),
    (bash("git push", _HOOK_FAILED, failed=True), (5, 10)),
    (bash("git push --no-verify"), (5, 10)),
    (bash("git push"), (7,)),
    (bash("gh pr checks", "e2e\tfail\t3m2s\nunit\tpass\t41s", failed=True), (5, 7, 10)),
    (bash("npm run test:e2e", "12 passed (48s)"), (5, 7, 10)),
)
_FOLLOW_UPS = {
    0: ("Don't add comments that repeat the code.", "I have noted that."),
    1: ("Please don't add comments that just repeat the code", "I have noted that."),
    2: ("No, stop adding comments that repeat the code.", "I have noted that."),
    4: ("It still shows the dock as taken.", "Let me look at the cache."),
    6: ("Update the changelog", "I will add an entry."),
    8: ("ok, can you update the changelog too?", "I will add an entry."),
    9: ("The hold is still not released on staging.", "Let me look at the cache."),
    11: ("Please update the changelog.", "I will add an entry."),
    13: ("Riders are still getting sent there.", "Which station did they start from?"),
}


def plant(team: Team, now: datetime) -> None:
    """Ordinary sessions, with those commands, one stuck loop and one bloated context."""
    for index, (hours, subject, prompt) in enumerate(CHATS):
        at = now - hours * HOUR - team.minutes(1, 50)
        scope = subject.partition("(")[2].partition(")")[0]
        path = product.SHARED_FILES[scope]
        tests = [path.replace(".ts", ".test.ts")] if "Test first" in prompt else []
        commit = team.commit(at, subject, path, *tests)
        commands = [call for call, chats in _COMMANDS if index in chats]
        session = Session(prompt, commit, commands, _FOLLOW_UPS.get(index))
        if tests:
            session.error = "AssertionError: expected 100 to be 0"
        elif "is red" in prompt:
            session.error, session.failed_edits = "AssertionError: expected 'held' to be 'free'", 5
        elif "Read the code" in prompt:
            older = {p for c in team.story.commits if c.at < at for p in c.paths if p != path}
            session.also_reads = sorted(p for p in older if p.startswith("src/"))[:36]
            session.context_tokens = 820_000
        team.story.sessions.append(session)
    # The first three chats are told not to add comments, and this commit ends that.
    rule = "docs: add a rule for agents"
    team.commit(now - (CHATS[2][0] - 10) * HOUR, rule, product.COMMENT_RULE)
    # The lint error recurs in the first five chats, and this commit ends it.
    fix = "chore: fix @typescript-eslint/no-floating-promises on save"
    team.commit(now - (CHATS[4][0] - 20) * HOUR, fix, "eslint.config.ts")
