"""`conflict` is said only where it is mechanical."""

import pytest

from forge_assets.knowledge.conflicts import conflict, triggers_of


@pytest.mark.parametrize(
    ("rule", "breaks", "keeps"),
    [
        ("Images must be under 2 MB.", "Serve 3 MB images", "Serve 900 kB images"),
        ("Images must be under 2 MB.", "Allow images of 1 GB", "Give the image cache 1 GB of disk"),
        (
            "Backup copies are kept at least 4 weeks.",
            "Keep backup copies 3 days",
            "Keep logs 3 days",
        ),
        ("Never use `left-pad`.", "Pad it with left-pad", "Replace left-pad with padStart"),
        ("Never use `any`.", "Type it as `any`", "Accept any input"),
        ("Use pnpm, not npm.", "npm install zod", "Use pnpm instead of npm"),
        (
            "Never run `git push --force`.",
            "git push origin main --force",
            "git push --force-with-lease",
        ),
        ("Do not edit `gen/**`.", "Fix the typo in gen/api/a.ts", "Read gen/api/a.ts"),
        ("Do not use lib-x for `sort`.", "Sort them with lib-x", "Parse them with lib-x"),
        (
            "Never run `helm upgrade` against the live cluster.",
            "Run helm upgrade against the live cluster",
            "Run helm upgrade against the test cluster",
        ),
        ("Do not use `vue` v2; use `vue` v3.", "Add vue v2", "Add vue v3"),
        ("Do not use `vue` v2; use `vue` v3.", "Install vue@2", "Add vue"),
        ("Files are at most 300 lines.", "Write a 900 line file", "Split the 900 line file"),
        ("Files are at most 300 lines.", "Trim files to 400 lines", "Trim a 400 line file"),
        ("Use `uv`, not `pip`.", "Install it with pip", "Mirror the pip index"),
        ("Don't: Call `alert`", "Call alert on failure", "Add an alert banner"),
        ("Never use `sudo`.", "Run sudo apt update", "Explain why `sudo` is banned"),
    ],
)
def test_a_limit_or_a_ban(rule, breaks, keeps):
    assert (bool(conflict(rule, breaks)), conflict(rule, keeps)) == (True, None)
    assert triggers_of(rule).are_in(breaks)


@pytest.mark.parametrize(
    ("rule", "proposal"),
    [
        ("Never use `eval` unless the input is ours.", "Use `eval` on the input"),
        ("Tokens are signed as in RFC 100.", "Tokens are signed as in RFC 200."),
        ("Exports over 10 MB must be zipped.", "Send 2 MB exports"),
        ("Jobs run on Celery.", "Run the jobs on RQ"),
        ("Sessions are not stored.", "Store the sessions"),
    ],
)
def test_the_rest_is_left_for_review(rule, proposal):
    assert conflict(rule, proposal) is None
