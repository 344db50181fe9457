import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.model.masking import mask, mask_name, preview

BODY = "Zq8Lm2Xv7Rt4Kp9Wn3Hs6Yb1Dc5Fg0Ja4Ue7Io2"
PREFIXES = (
    "sk-ant- sk-proj- sk- xai- gsk_ github_pat_ glpat- pypi- ghp_ gho_ xoxb- sk_live_ AIza npm_"
)
FORMS = [
    "Authorization: Bearer {}",
    "export GITHUB_TOKEN={}",
    '{{"apiKey": "{}"}}',
    "client_secret: {}",
    "postgres://app:{}@db.example/x",
    "https://app:{}/ab@db.example/x",
    "curl -u admin:{} localhost",
    "login --password {}",
    "mysql -u root -p{} app",
    "the password is {}, thanks",
    "https://hooks.slack.com/services/T0/B0/{}",
    "-----BEGIN RSA PRIVATE KEY-----\n{}\n",
    "eyJhbGciOiJIUzI1NiJ9.{0}.{0}",
    *(f"use {prefix}{{}} here" for prefix in PREFIXES.split()),
]


@pytest.mark.parametrize("form", FORMS)
def test_secrets_are_masked(form):
    masked = mask(form.format(BODY))
    assert BODY[:8] not in masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AKIA" + "ABCD1234" * 2, "****"),
        ("DB_PASSWORD=hunter2", "DB_PASSWORD=****"),
        ("my password is hunter2!", "my password is ****"),
        ("mail dev@example.com", "mail ****@example.com"),
    ],
)
def test_short_secrets_are_masked(text, expected):
    assert mask(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Unexpected token: expected a comma",
        "token = readToken(request)",
        "TOKEN=$GITHUB_TOKEN npm publish",
        "GET http://localhost:5173/node_modules/@vite/client",
        "max_tokens=100000 and 4 passed",
        "git clone git@example.com:a/b.git at 45075a8c0ffee45075a8c0ffee45075a8c0ffee4",
        "npm i left-pad@1.3.0 && run task-runner-with-a-very-long-descriptive-name",
    ],
)
def test_ordinary_text_is_kept(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (f"keys/ghp_{BODY}.txt", "keys/****.txt"),
        ("postgres://app:hunter2@db/x", "postgres://app:****@db/x"),
        ("plans/sk-learn-internationalization-for-the-2026-pricing-model.md", None),
        ("assets/logo@2x.png", None),
        (f"toolu_{BODY}", None),
    ],
)
def test_a_name_loses_only_what_is_surely_a_secret(name, expected):
    assert mask_name(name) == (expected or name)


@given(st.integers(0, 700), st.integers(20, 200), st.sampled_from(FORMS))
def test_a_cut_never_leaves_part_of_a_secret(padding, limit, form):
    shown = preview("x " * (padding // 2) + form.format(BODY) + " y" * 400, limit)
    assert BODY[:5] not in shown
    assert len(shown) <= limit
