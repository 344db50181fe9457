import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.text.masking import mask, mask_name, preview, secret_lines

BODY = "Zq8Lm2Xv7Rt4Kp9Wn3Hs6Yb1Dc5Fg0Ja4Ue7Io2"
PREFIXES = (
    "sk-ant- sk-proj- sk- xai- gsk_ github_pat_ glpat- pypi- ghp_ gho_ xoxb- sk_live_ AIza npm_"
    " dckr_oat_ GOCSPX- shpat_ hvs. ya29. sk-or-v1- acme_live_"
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
    "echo -n me:{} | base64",
    "CREATE USER a IDENTIFIED WITH x BY '{}'",
    "mysql -u root -p{} app",
    "the password is {}, thanks",
    "https://hooks.slack.com/services/T0/B0/{}",
    "-----BEGIN RSA PRIVATE KEY-----\n{}\n",
    '{{"pem": "-----BEGIN PRIVATE ' + 'KEY-----\\n{0}\\n{0}"}}',
    "git clone https://{}@git.example/a.git",
    "https://files.example/a?v=1&signature={}",
    "https://maps.example/a?key={}&zoom=2",
    "curl -H 'Cookie: sid={}' localhost",
    "podman login --username me -p {} registry.example",
    "sshpass -p '{}' ssh box",
    "redis-cli -h db -a {} ping",
    "my Mapbox key for staging is {}",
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
        ("DB_PASSWORD=correctHorse make", "DB_PASSWORD=**** make"),
        ("DB_PASSWORD=password", "DB_PASSWORD=****"),
        ("SMTP_PASS_EU=k9;T&w,2!x && make", "SMTP_PASS_EU=**** && make"),
        ("db:\n  password: letmein\n  port: 1", "db:\n  password: ****\n  port: 1"),
        ("CREATE ROLE a PASSWORD 'letmein';", "CREATE ROLE a PASSWORD '****';"),
        ("password: open_sesame", "password: ****"),
        ('passphrase = "horse battery staple"', 'passphrase = "****"'),
        ('{token: "for-my-bot"}', '{token: "****"}'),
        ("Server=db;Pwd=letmein;Port=1", "Server=db;Pwd=****;Port=1"),
        ("/a?token=abc123xyz&page=2", "/a?token=****&page=2"),
        ("Authorization: Basic " + "dXNlcjpwYXNz", "Authorization: Basic ****"),
        ("İİ password=hunter2 ok", "İİ password=**** ok"),
        ("ask <first.last+x@163.example>.", "ask <****@163.example>."),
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
        "SyntaxError: bad token: 'import', and {credentials: 'same-origin'}",
        "docker run --name mariadb -p 3307:3306 mariadb",
        "Reject -----BEGIN EC PRIVATE " + "KEY----- lines. See src/components/upload/form too.",
        "src/+layout@shop.svelte icon@3x.webp actions/cache@v3.x getty@tty1.service a@1.0.0-rc.one",
        "+@pytest.fixture",
        "max_tokens: 2048",
        "interface A { token: string; password?: string }",
        "password: SecretStr",
        'key: "orderId"',
        "password = askPassword()",
        "password = form.password",
        "connect(password=password, api_key=api_key)",
        "token = parts[1]",
        'apiKey: "PAYMENTS_API_KEY"',
        "api_key: ${{ secrets.API_KEY }}",
        "API_KEY=<your key> TOKEN=your-token-here",
        "postgres://app:${DB_PASSWORD}@db/x",
        "password_file: /run/secrets/db1",
        "token_url: https://login.example/oauth2/token",
        'password: "Must be 8 characters or more"',
        '<input type="password" name="pw">',
        "The token is base64 and the password is hashed. Pass the --password option.",
        "the cache key is 45075a8c0ffee45075a8c0ffee45075a8c0ffee4",
        "primary key: 3f2b8c1e-7a4d-4e9b-9c55-0d1e2f3a4b5c",
        "key: 3f2b8c1e-7a4d-4e9b-9c55-0d1e2f3a4b5c",
        "--- PASS: TestLogin2 (0.01s)",
        "--- PASS: TestFetchSkipsHttpsWhenStrictlyBlocked",
        "credentials = base64.b64encode(pair)",
        'TOKEN_PAT = "[a-z]{1,40}[0-9]+"',
        "PWD=/home/dev/app2",
        f"public_key = {BODY}",
        f"integrity sha512-{BODY} in toolu_{BODY}",
        "npm i left-pad@1.3.0 && run task-runner-with-a-very-long-descriptive-name",
    ],
)
def test_ordinary_text_is_kept(text):
    assert mask(text) == text
    assert not secret_lines(text)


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


NAMES = (
    "password DB_PASSWORD_EU clientSecret x-api-key API_KEY_3 MAPS_KEY refresh_token token"
    " spring.datasource.password SecretAccessKey REDIS_PASS npm_authToken INPUT_TOKEN"
    " secret_id SECRET_KEY_TEST"
).split()
BINDINGS = [
    "{name}={value}",
    "{name}   = {value}",
    "{name}: {value}",
    "{name}: >-\n  {value}",
    "{name} := `{value}`",
    "'{name}' => '{value}',",
    '{{\\"{name}\\": \\"{value}\\"}}',
    'const {name}: &str = "{value}";',
    'var {name} string = "{value}"',
    'settings["{name}"] = "{value}"',
    'getenv("{name}", "{value}")',
    'env.{name} ?? "{value}"',
    "${{{name}:-{value}}}",
    "- **{name}**: `{value}`",
    "**{name}:** {value}",
    "| {name} | {value} |",
    "<{name}>{value}</{name}>",
    '<add key="{name}" value="{value}"/>',
    "<key>{name}</key>\n<string>{value}</string>",
    "- name: {name}\n  value: {value}",
    '{{"Name": "{name}", "Value": "{value}"}}',
    "secret set {name} --body {value}",
    "ENV {name} {value}",
    "run --{name} {value} --quiet",
    "https://a.example/b?{name}={value}&c=1",
    "the {name} for the test box is {value}.",
]


@pytest.mark.parametrize("binding", BINDINGS)
def test_any_name_and_binding_lose_a_random_value_and_nothing_else(binding):
    chance = random.Random(1)
    alphabets = (string.ascii_letters + string.digits, "0123456789abcdef", BODY + "-_")
    for name in NAMES:
        for alphabet in alphabets:
            value = "".join(chance.choices(alphabet, k=chance.choice((24, 40, 300))))
            text = binding.format(name=name, value=value)
            assert mask(text) == text.replace(value, "****")


def test_masking_again_changes_nothing():
    chance = random.Random(1)
    pieces = [*NAMES, *FORMS, *"=:\"'@ \n&.*", BODY, "hunter2", "a@b.example", "://", " is "]
    for _ in range(2000):
        masked = mask("".join(chance.choices(pieces, k=8)).replace("{}", BODY))
        assert mask(masked) == masked


def test_secret_lines_are_those_with_a_secret_or_in_a_private_key():
    mark = "PRIVATE " + "KEY-----"
    lines = [
        "# İ, by dev@example.com\r",
        'password = "hunter2"',
        "token = read_token()",
        f"-----BEGIN {mark}",
        "",
        BODY,
        f"-----END {mark}",
        "done()",
        f"use('ghp_{BODY}')",
    ]
    assert secret_lines("\n".join(lines)) == {1, 3, 4, 5, 6, 8}


def test_a_chain_of_labels_that_never_settles_is_masked_whole():
    assert mask("so password:" + "passwordtokenpassword:" * 300 + "letmein") == "****"
