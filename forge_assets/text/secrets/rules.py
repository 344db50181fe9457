"""The ways a secret is written into commands, prose and code. `ruled.py` applies these tables."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from forge_assets.text.secrets import values


class Rule(NamedTuple):
    """`§` is the secret. In examples, `¶` and `®` are keys, `¤` is a PIN, and `¬±≈` are words."""

    words: str  # the programs or words that it is about, in lower case
    pattern: str
    matches: tuple[str, ...]
    passes_over: tuple[str, ...]
    judge: Callable[[str], bool] = values.is_value
    needs: str = ""  # a pattern that the pipeline, or the text up to a phrase's end, must hold too
    each: str = ""  # picks the values out of a match that holds several


# What a command says when it reads a secret from its input. `grep token` only looks for the word.
_READS_SECRET = (
    r"(?! ?(?:[ef]?grep|rg|sed|awk|jq|tee)\b)[^|;&\0]{0,200}?(?:sudo(?: -\w+){0,3} -\w?S"
    r"|\b(?:su|kinit|cryptsetup)\b|(?:passw|passphrase|secret|token|login|keyring)(?![\w-]*[=\0]))"
)

# Which argument of which program is a credential, even if it is a plain word. A pattern is searched
# for from the program on. There, quotes are gone and one space stands between two words. Long flags
# such as `--db-pass` need no row, as they are labels.
ARGUMENTS = {
    "attached -p": Rule(
        "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb 7z 7za 7zz rar unrar",
        r" -h?p§",
        ("mysql -uroot -p§ app", "7z x -p'§' a.7z"),
        ("mysql -u root -p shop", "docker run mysql -p3306:3306", "find . -name mysql -print"),
    ),
    "-p": Rule(
        "sshpass login twine cqlsh cypher mongo mongosh mongodump mongorestore keychain",
        r"^(?:(?! ssh ).)*? -p ?§",
        ("sshpass -p § ssh -p 2222 box", "helm registry login -u me -p § r.example"),
        ("sshpass -e ssh -p 2222 box", "docker login -p $TOKEN"),
    ),
    "-P": Rule(
        "sqlcmd bcp osql isql tsql zip unzip mosquitto ipmitool",
        r" -[re]{0,2}P ?§",
        ("sqlcmd -S db -U sa -P §", "zip -rP § a.zip docs"),
        ("unzip -p a.zip notes",),
    ),
    "a flag or an operand of one program": Rule(
        "keygen openssl redis valkey htpasswd mysqladmin generic internet ldapsearch ldapadd"
        " ldapmodify ldapdelete ldapwhoami ldappasswd",
        r"(?:^keygen.*? -[NP] |^openssl.*?(?: -k |[ =]pass:)|^\w+-(?:cli|benchmark).*? -a "
        r"|^htpasswd -\w*b\w*(?: \S+)+ (?=\S+$)|^mysqladmin.*? password "
        r"|^(?:ldap|\w+-password).*? -w ?)§",
        ("ssh-keygen -N §", "openssl rsa -passin pass:§", "ldapadd -w §", "htpasswd -b f me §"),
        ("openssl rsa -passin env:PW", "ldapadd -W -f people", "htpasswd -c users deploy"),
    ),
    "user and password": Rule(
        "curl xh http https lftp smbclient rpcclient winexe etcdctl",
        r" (?:-[a-zA-Z]{0,5}[uUaE] ?|--(?:proxy-)?(?:user|auth|cert)[ =])"
        r"(?:[^\s:,%]*[:,%](?!//)§|([^\s:]{16,}):(?!\S))",
        ("curl -su me:§ localhost", "curl -u ¶: localhost", "smbclient //a/b -U me%§"),
        ("curl -u me:$PASS localhost", "docker run -u 1000:1000 curl"),
        needs=r" -(?:[a-zA-Z]{0,5}[uUaE]|-user|-auth|-proxy|-cert)[^:,%]{0,80}[:,%]",
    ),
    "cookies": Rule(
        "curl",
        r" (?:-b|--cookie)[ =]§",
        ("curl -b 'lang=en; sid=§' localhost",),
        ("curl -b jar2.txt localhost", "curl -b theme=dark localhost"),
        values.is_mixed,
        needs=" -b| --cookie",
        each=r"=([^\0;]{8,})",
    ),
    "stored secret": Rule(
        "secret secrets",
        r"^\w+ (?:set|put|create|add) (?:.*? )?(?:-b|-v|--(?:body|value|data|text))[ =]§",
        ("gh secret set DEPLOY -b §", "az keyvault secret set --name db --value §"),
        ("gh secret set DEPLOY --env staging",),
        needs="secrets? (?:set|put|create|add) ",
    ),
    "piped in": Rule(
        "echo printf yes",
        r"(?: (?:\w+:)?|\\n)(?![a-z]+=|[-{>])((?:(?!\\n)[^\s\0])++)(?=$|\\n| >| \S+$)",
        ("echo § | sudo -S ls", "printf '%s' § | x login -u me", "echo root:§ | chpasswd"),
        ("echo failed | grep -c token", "echo $PW | sudo -S ls", "echo done || x login -v"),
        needs=rf"(?<!\|)\|(?!\|){_READS_SECRET}",
    ),
    "here-string": Rule(
        "sudo login passwd chpasswd",
        r"<<< ?(?![a-z]+=)(?:\w+:)?§",
        ("sudo -S ls <<< '§'",),
        ("sudo wc -c <<< hello",),
        needs=rf"(?:^|[|;&]){_READS_SECRET}[^|;&]{{0,200}}<<<",
    ),
}

_PASSWORD_WORDS = (
    "password pasword passwords passwd pass passphrase passcode pw pwd upw psk creds credential"
    " credentials askpass identified securestring passwort kennwort wachtwoord senha contraseña"
    " contrasena clave passe mdp parola hasło heslo salasana lösenord passord adgangskode şifre"
    " jelszó sandi пароль 密码 密碼 密钥 口令 パスワード 비밀번호 암호"
)

# These places are sure, so a plain word counts. A pattern is matched at its word, in any case.
PHRASES = {
    "after a user's name": Rule(
        "auth login sqlplus identified",
        r"""(?:auth=|login)\((?:["'][^\n"']{0,80}["']|[\w.]{1,80}), ?(?=["'])§"""
        r"|login \S{1,80}\s{1,20}password §(?=[\"']?(?:\n|$| >))|login ([\da-f-]{32,200})"
        r"|sqlplus(?: -\w+){0,3} [\"']?\w+/\\?[\"']?([^\s@\"'`\\]{1,200})"
        r"|identified (?:with \w+ )?(?:by|as) "
        r"(?:(?<=(?-i:BY ))(?!password\b)|(?='\S{1,200}'(?:;|\"|$)))§",
        ('auth=("me", "§")', "login me password §", "sqlplus me/§@db", "USER me IDENTIFIED BY §;"),
        ("auth=(user, password)", "login and password fields are", "identified by 'name' or id"),
    ),
    "cookie header": Rule(
        "cookie",
        r"""cookies?["']?(?::| ?=|,| is)? ?["'`{]{0,2}([\w.-]{1,60}["']?[=:][^\n]{1,4000})""",
        ("Cookie: lang=en; sid=§", "Set-Cookie: id=§; Max-Age=31536000"),
        ("Cookie: theme=dark; seen=2026-01-01",),
        values.is_mixed,
        each=r"""(?:=|["']: ?["'])(?<!Age=)(?<!omain=)([^\s;,"'`\\]{8,})""",
    ),
    "plain words, or the four groups of an app password": Rule(
        "pass pw",
        r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])pw)(?: (?:for|on)(?: [\w.@*-]{1,40}){1,3}?)?"
        r"(?: is(?: now| just| still)?:?|(?<= pw):| to(?= \S+(?:$|\n|, | and ))) [\"'`]?"
        r"([a-z-]{5,40}+(?:(?: [a-z]{4,12}){2,7}(?=$|[\n,\"']))?)(?![\w(/@]|\.\w)"
        r"|(?:pass|pw)[^\n]{0,40}?(?: is |[:=] ?|[\"'`]|(?<=app password) )"
        r"(?=[a-z ]{0,18}[jqxz]|(?:\w{4} ){0,3}[^\Waeiouy]{4})((?:[a-z]{4} ){3}[a-z]{4})\b",
        ("the wifi password is ¬ so go on", "change the password to ¬", "SMTP_PASS=≈ make"),
        ("the password is rejected", "hand the password to Keycloak", "pw: must have more than 8"),
        values.is_no_predicate,
        needs=r"(?<! to) [\w-]+\Z|\b(?:set|changed?|reset) ",
    ),
    "key in a parameter, a webhook or a signing call": Rule(
        "login appid app_id key hook/ hooks/ hookb2/ sign( encode( hmac(",
        r"(?:(?:login|app_?id|(?<=[?&])key)=|hook\w*(?:/[\w.@-]{1,80}){0,6}/(?!\w{40}\b)"
        r"|(?:\bsign|(?<=jwt.)encode)\([^\n]{1,120}?, ?[\"']|hmac\([\"']\w+[\"'], ?[\"'])"
        r"([\w-]{20,200}+)(?!/|\.\w)",
        ("/forecast?appid=¶&days=2", "https://chat.example/hooks/¶", "jwt.sign(claims, '¶')"),
        ("https://docs.example/hooks/rules-for-the-2026-release", "login=continuous-integration"),
        values.is_token,
        needs=r"://\S+\Z|[=\"'][\w-]+\Z",
    ),
    "digits": Rule(
        "pin otp",
        r"(?<![a-z])\w{3}(?: code| number)?(?: (?:for|of|on)(?: \w+){1,3}?)?"
        r"(?: is |[\"']? ?[:=] ?[\"']?|(?<=(?-i:PIN|OTP)) | (?=\d{6}))"
        r"(\d{4,8})(?![\w-]|\.\d)",
        ("the PIN for the door is ¤",),
        ("pin: 2026-01-01", "pin 1234 is wired wrong"),
        str.isdigit,
    ),
}

# These are only tried around a value that looks like a password or a key by itself. A pattern is
# searched for in the text around it, in lower case. `WORD` is any of the rule's words.
_hint = partial(Rule, judge=values.is_password)
HINTS = {
    "named as the password": Rule(
        f"{_PASSWORD_WORDS} admin root user username login sign log logged wifi fi unlock decrypt",
        r"(?:(?!admin|root|user|log|sign|wifi|fi|unlock|decrypt|pass\b)WORD|wi-?fi key)"
        r"(?: (?:for|of|on|del?|d[aou]|f.r|van|voor|per)(?: \S+){1,3})?"
        r"(?:,? (?:is|was|it'?s|should be|es|ist|est|é|è|type|enter|try|use)(?: now| still)? "
        r"|[:：是为] ?)[\"'`*]*§"
        r"|§\W{1,3}(?:as|is|for) (?:the|my|your) (?:\w+ )?(?:password|passphrase|pw)\b(?! field)"
        r"|(?:\b(?:with|as) (?:admin|root|user(?:name)? \S+) (?:and|with)|add_user \S+"
        r"|\bin as \S+ with|\b(?:unlock|decrypt)(?: \S+){1,3} with) [\"'`]?§"
        r"|\b(?:admin|root|(?:login|creds|credentials|user)(?::| is| are)? [\w.@*-]+)(?: / |:)§",
        ("use ± as my password", "get in as root with ±", "das Passwort für den Server ist ±"),
        ("add the password field to LoginPage2", "the password page is on Route5"),
        values.is_chosen,
    ),
    "near a word for a password": _hint(
        _PASSWORD_WORDS,
        r"WORD(?![.(_/-]\w)(?<!s pass)(?:.{0,100}|(?:.*\n){1,3}(?:[\W_]*|\|.*\| *| *\w+ = \"))§"
        r"|§\W.{0,40}WORD(?<!pass)",
        (
            "I changed the password, it's § now",
            "paste § as the password",
            "| pw |\n|-|\n| § |",
            "密码是§",
        ),
        ("the password is hashed with argon2id", "the password field on LoginPage2"),
    ),
    "logging in": Rule(
        "login logon log logged logging sign signin ssh sudo auth authenticate username user admin"
        " root account access unlock decrypt encrypted protected prompt prompted asks wifi"
        " key secret token enter type try use using paste need input send runas net connect",
        r"WORD(?<!log)(?<!use)(?<!type)(?<!using)(?<!net)(?<!connect)"
        r"(?:[:,]? .{0,60}[ :/,>]|[ :=(]{1,3})[\"'`*]*§"
        r"|(?:\b(?:log ?(?:in|on)|net use |connect (?:as|with)).{0,70}"
        r"|\b(?:use|type|using) [\"'`*]*(?:\w+:)?)§"
        r"|§\W{1,3}(?:to|at|when|for|as|is) .{0,25}WORD",
        ("log in with admin and §", "enter § at the prompt", "rabbitmqctl add_user me §"),
        ("login fails since 3f2a9c1 on Windows10", "the log is Report2024"),
        values.is_made_up,
    ),
    "after an account": _hint(
        "admin root administrator postgres sa / u p tcp 5432 thin com",
        r"(?:(?<!/)(?:admin\w*|root|postgres|sa)[\"'`]?(?:[/:]|, ?[\"'])|\w[`\"']? / [`\"']?"
        r"|\b(?:u/p:? \w+/|p/w:? |p[:=] ?)|:(?:\d+|\*):[\w*-]+:[\w*.-]+:|thin:\w+/|@\S+\.com[ :])§"
        r"|:§@tcp\(",
        ("me / §", "db:5432:shop:app:§", "app:§@tcp(db:3306)/shop"),
        ("admin/Report2024.pdf", "root:x:0:0"),
    ),
    "argument of a tool or a call for credentials": _hint(
        "sshpass openssl gpg keygen jarsigner signtool certutil keychain p12 pfx mosquitto useradd"
        " usermod cmdkey psexec schtasks xfreerdp nmcli netsh networksetup veracrypt qpdf pdftk bw"
        " snmpwalk snmpget community vault rclone mc isql db2 sqlldr expdp impdp rman setuser nuget"
        " keyring login auth secret secrets basic basicauth httpbasicauth setbasicauth superuser"
        " networkcredential getconnection mysqli pdo bcrypt bundle",
        r"WORD(?:[.-]\w+)*(?:[ (]|=\(?)(?:\S+ ){0,9}(?:[\w./-]+[=:/]){0,2}[\"'>]?§",
        ("vault login ¶", "xfreerdp /u:me /p:§", 'getConnection(url, "me", "§")'),
        ("openssl dgst -sha256 build2.tar", "ssh-keygen -t ed25519 -C me@box2"),
    ),
    "short flag or input of any program": _hint(
        "p w a u k echo printf <<",
        r"(?<!mkdir)(?<!cp)[ \"]-[pwak](?:[ =]|\", )?[\"']?§"
        r"| -(?:[a-z]*u|a|-user) [\"']?[^\s:]+[:%,]§"
        r"|(?:echo|printf) .{0,40}§.{0,40}(?: \| (?![ef]?grep|head|tail|tee)|> ?\S*(?:pass|secret))"
        r"|<<< ?[\"']?(?:\w+:)?§|(?:passw|sudo|login|token|secret).*<<.*\n§$|<<.*\|.*\n§$",
        ("newdb -P §", "newhttp -a me:§", "echo § > .vault_pass", "sudo -S ls <<EOF\n§\nEOF"),
        ("docker run -u me -w app2 -p 80:80 img", "mkdir -p Report2024", "echo Report2024 | tee a"),
    ),
    "random value near a word for a key": Rule(
        "token key secret apikey authenticate session sessionid jsessionid phpsessid sid bearer"
        " cookie register t u",
        r"(?<!public )(?<!cache )(?<!primary )WORD(?<!\b[tu])"
        r"(?:[ ,'][a-z', -]{0,60}[:?—-]?\s+|[=:] ?|\.\w+ )[`\"']?§| -t §|u [\"']?§:"
        r"|§\W{1,3}(?:as|is|for) (?:\w+ ){0,4}(?:token|key|secret)\b",
        ("new token, keep it safe: ¶", "JSESSIONID=¶", "curl -u ¶: localhost"),
        ("the token was added in 45075a8c0ffee45075a8c0ffee45075a8c0ffee4",),
        values.is_key,
    ),
    "hexadecimal value that is called a key": Rule(
        "token key secret apikey hmac",
        r"\A(?!(?s:.*)(?:commit.*§|sha\d*[: ]+§|hash|digest|checksum|fingerprint|cache|public))"
        r"(?s:.*)(?:WORD(?: [a-z' ]{0,40}?)?[ :→>=]*[ (][\"'`]?§|§\W{1,3}is .{0,25}WORD)",
        ("the key for the maps page is ®", "® is my api token"),
        ("cache key 9f86d081884c7d659a2feaa0c55ad015", "key.pem 9f86d081884c7d659a2feaa0c55ad015"),
        values.is_hex_key,
    ),
}
