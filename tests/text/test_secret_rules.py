import pytest

from forge_assets.text.masking import mask
from forge_assets.text.secrets import ruled
from forge_assets.text.secrets.rules import ARGUMENTS, HINTS, PHRASES

RULES = ARGUMENTS | PHRASES | HINTS
FINDERS = (ruled.argument_secrets, ruled.worded_secrets, ruled.hinted_secrets)
PASSWORD = "Vel0" + "city7kQ"
KEY = "Hn4Wq9Zt2Lx7" + "Bv5Mc8Rd3Kp6"
SIGNS = {"§": PASSWORD, "¶": KEY, "¤": "4821", "¬": "walrus", "±": "Harbour6"}
SIGNS["®"] = "5d41402abc4b" + "2a76b9719d911017c592"
SIGNS["≈"] = "kwpd rzue " + "mbta xoli"


def ascii_lower(text):
    return text.encode("ascii", "replace").lower().decode()


def filled(form):
    return form.translate(str.maketrans(SIGNS))


def blanked(form):
    return form.translate(str.maketrans(dict.fromkeys(SIGNS, "****")))


def test_no_id_is_repeated():
    assert len(RULES) == len(ARGUMENTS) + len(PHRASES) + len(HINTS)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_a_rule_alone_masks_its_examples_and_nothing_else(rule, monkeypatch):
    ruled._word_scans()  # cached while all rules are there
    assert rule.matches
    assert rule.passes_over
    for table in ("_ARGUMENTS", "_PHRASE_WORDS", "_HINTS"):
        alone = [entry for entry in getattr(ruled, table) if rule in entry]
        monkeypatch.setattr(ruled, table, alone)
    monkeypatch.setattr(ruled, "labelled_secrets", lambda *_: ())
    for form in rule.matches:
        text = filled(form)
        spans = [span for find in FINDERS for span in find(text, ascii_lower(text))]
        found = {text[start:end] for start, end in spans}
        assert found == {filled(mark) for mark in SIGNS if mark in form}, form


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_examples_hold_with_all_rules_together(rule):
    for form in rule.matches:
        assert mask(filled(form)) == blanked(form)
    for text in rule.passes_over:
        assert mask(text) == text


@pytest.mark.parametrize(
    "setting",
    [
        "I don't see why `{}` fails",
        "it's what I ran: {}",
        'ssh box "cd /srv && {}"',
        'bash -c "ssh box \\"{}\\""',
        "kubectl exec db -- {} | head",
        "OUT=$({})",
        "# {}",
        "ssh box <<EOF\n{}\nEOF",
        "```sh\n$ /usr/bin/{}\n```",
    ],
)
@pytest.mark.parametrize(
    "command",
    [
        "mysql -p'§' app",
        "unzip \\\n  -P § a.zip",
        "mysqladmin -u root password §",
        "redis-cli -a § ping",
        "security add-generic-password -s app -w §",
    ],
)
def test_a_command_is_read_wherever_it_stands(setting, command):
    form = setting.format(command)
    assert mask(form.replace("§", "opensesame")) == blanked(form)


@pytest.mark.parametrize(
    "text",
    [
        "kubectl get secret db-2025",
        "git log fix-password 9be41d7",
        "git merge rotate-token origin/v3.1",
        "ssh -i deploy-key root@198.51.100.207",
        "A_TOKEN=$GH_TOKEN B_TOKEN=$GH_TOKEN run",
        'derive(privateKey, "app-files-v1")',
        "privateKey: Uint8Array",
        "ssh-keygen -N '' -f deploy",
        "security find-generic-password -w -s app",
        "sqlplus -s / as sysdba @sql/setup",
        "is identified by its name",
        "the token input goes to retryWithAuthOn403",
        "login lives on branch Redesign2025",
        "kubectl logs -p web-5c8b7f9d64-q7wzk",
        "vaultctl read --secret=billing-db-v3 --set db.existingSecret=db-login",
        ': "${API_TOKEN:?needs a value}"',
        "ssh -i key.pem -p 22 ops@gate.example.org",
        "scp a.txt ops@gate.example.org:/srv",
        "apiKey: shorten(config?.apiKey)",
        "token_revision = 45075a8c0ffee45075a8c0ffee45075a8c0ffee4",
        "OLDPWD=/Library/Caches/app",
        "token = parts[n+2]",
        "checks_pass: 9/12",
        "return@forEach.also { this@Outer.close }",
        "password reset:\ntest_HTTP2PushWithTLS13SessionResumeV3",
        "postgres://${DB_USER:-app}:${DB_PASSWORD}@db/x",
    ],
)
def test_names_beside_a_word_for_a_secret_are_kept(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "password", ["Harbour6", "Lisbon_1992", "frogLeap_3", "Canal#27", "Ot7er.Paw"]
)
@pytest.mark.parametrize("form", ["db_pass={}", "put {} as the password", "log in as root with {}"])
def test_words_with_a_digit_are_masked_at_a_strong_hint(form, password):
    assert mask(form.format(password)) == form.format("****")
