import pytest

from forge_assets.agents.commands.opening import opened_addresses

URL = "https://git.example/a/b/pull/"


@pytest.mark.parametrize(
    ("command", "output", "numbers"),
    [
        ("git push && gh pr create --fill", f"remote: {URL}4\n{URL}5\n", [5]),
        ("gh --repo a/b pr create --body 'After #4' | tail -1", f"{URL}5", [5]),
        ('PR="$(gh pr create --fill)"; echo "Opened: $PR"', f"Opened: {URL}5", [5]),
        ("for b in x y; do gh pr create --head $b; done", f"{URL}5\n{URL}6", [5, 6]),
        ("glab mr create --yes", f"!5 Fix it (topic)\n {URL}5\n", [5]),
        ("gh pr view 4 -q .url && gh pr create && gh pr checks", f"{URL}4\n{URL}5", [5]),
        ("gh pr list -q '.[].url'; gh pr create", f"{URL}3\n{URL}4\n{URL}5", [5]),
        ("gh pr create; cat links.txt", f"{URL}5\n{URL}3", [5]),
        ("gh pr create", f'a pull request for branch "x" already exists:\n{URL}4', []),
        ("grep -h -A1 'gh pr create' notes.md", f"gh pr create\n{URL}3", []),
        ("echo 'then gh pr create'; gh pr view --json url -q .url", f"{URL}3", []),
    ],
)
def test_only_a_pull_request_that_the_command_opened_counts(command, output, numbers):
    assert opened_addresses(command, output) == [f"{URL}{number}" for number in numbers]
