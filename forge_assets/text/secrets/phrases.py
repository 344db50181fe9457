"""The ways a secret is written into prose, code and commands without a plain label."""

from forge_assets.text.secrets.rules import Rule
from forge_assets.text.secrets.values import is_key, is_made_up, is_mixed

# These places are sure, so a plain word counts. A pattern is matched at its word, in any case.
PHRASES = (
    Rule(
        "sql",
        "identified",
        r"identified (?:with \w+ )?(?:by|as) (?:(?<=(?-i:BY ))(?!password\b)|(?='\S+'(?:;|\"|$)))§",
        ("CREATE USER a IDENTIFIED WITH x BY '§'", "ALTER USER a IDENTIFIED BY §;"),
        ("identified by 'name' or id", "is identified by its name"),
    ),
    Rule(
        "after login, in a call, in netrc or in a command",
        "auth=( login",
        r"""(?:auth=|login)\((?:["'][^\n"']{0,80}["']|[\w.]{1,80}), ?(?=["'])§"""
        r"|login \S{1,80}\s{1,20}password §(?=[\"']?(?:\n|$| >))|login ([\da-f-]{32,200})",
        ('get(url, auth=("me", "§"))', "machine a.example login me password §"),
        ("auth=(user, password)", "the login and password fields are empty"),
    ),
    Rule(
        "oracle",
        "sqlplus",
        r"sqlplus(?: -\w+){0,3} [\"']?\w+/\\?[\"']?([^\s@\"'`\\]{1,200})",
        ("sqlplus -s scott/§@db/orcl",),
        ("sqlplus -s / as sysdba @sql/setup",),
    ),
    Rule(
        "cookie header",
        "cookie",
        r"""cookies?["']?(?::| ?=|,| is)? ?["'`{]{0,2}([\w.-]{1,60}["']?[=:][^\n]{1,4000})""",
        ("Cookie: lang=en; sid=§", "Set-Cookie: id=§; Max-Age=31536000"),
        ("Cookie: theme=dark; seen=2026-01-01",),
        is_mixed,
        each=r"""(?:=|["']: ?["'])(?<!Age=)(?<!omain=)([^\s;,"'`\\]{8,})""",
    ),
    Rule(
        "digits",
        "pin otp",
        r"(?<![a-z])\w{3}(?: code| number)?(?: (?:for|of|on)(?: \w+){1,3}?)?"
        r"(?: is |[\"']? ?[:=] ?[\"']?|(?<=(?-i:PIN|OTP)) | (?=\d{6}))"
        r"(\d{4,8})(?![\w-]|\.\d)",
        ("the PIN for the door is ¤",),
        ("pin: 2026-01-01", "pin 1234 is wired wrong"),
        str.isdigit,
    ),
)

# These are only tried around a value that looks like a password or a key by itself. A pattern is
# searched for in the text around it, in lower case. `WORD` is any of the rule's words.
HINTS = (
    Rule(
        "near a word for a password",
        "password passwords passwd pass passphrase passcode pw pwd upw psk creds credential"
        " credentials askpass identified securestring passwort kennwort wachtwoord senha contraseña"
        " contrasena clave passe mdp parola hasło heslo salasana lösenord passord adgangskode şifre"
        " jelszó sandi пароль 密码 密碼 密钥 口令 パスワード 비밀번호 암호",
        r"WORD(?![.(_/-]\w)(?<!s pass)(?:.{0,100}|(?:.*\n){1,3}[\W_]*)§|§\W.{0,40}WORD(?<!pass)",
        ("I changed the password, it's § now", "paste § as the password", "数据库密码是§"),
        ("the password is hashed with argon2id", "the password field on LoginPage2"),
    ),
    Rule(
        "logging in",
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
        is_made_up,
    ),
    Rule(
        "after an account",
        "admin root administrator postgres sa / u p tcp 5432 thin com",
        r"(?:(?<!/)(?:admin\w*|root|postgres|sa)[\"'`]?(?:[/:]|, ?[\"'])|\w[`\"']? / [`\"']?"
        r"|\b(?:u/p:? \w+/|p/w:? |p[:=] ?)|:(?:\d+|\*):[\w*-]+:[\w*.-]+:|thin:\w+/|@\S+\.com[ :])§"
        r"|:§@tcp\(",
        ("me / §", "db:5432:shop:app:§", "app:§@tcp(db:3306)/shop"),
        ("admin/Report2024.pdf", "root:x:0:0"),
    ),
    Rule(
        "argument of a tool or a call for credentials",
        "sshpass openssl gpg keygen jarsigner signtool certutil keychain p12 pfx mosquitto useradd"
        " usermod cmdkey psexec schtasks xfreerdp nmcli netsh networksetup veracrypt qpdf pdftk bw"
        " snmpwalk snmpget community vault rclone mc isql db2 sqlldr expdp impdp rman setuser nuget"
        " keyring login auth secret secrets basic basicauth httpbasicauth setbasicauth superuser"
        " networkcredential getconnection pdo bcrypt bundle",
        r"WORD(?:[.-]\w+)*(?:[ (]|=\(?)(?:\S+ ){0,9}(?:[\w./-]+[=:/]){0,2}[\"'>]?§",
        ("vault login ¶", "xfreerdp /u:me /p:§", 'getConnection(url, "me", "§")'),
        ("openssl dgst -sha256 build2.tar", "ssh-keygen -t ed25519 -C me@box2"),
    ),
    Rule(
        "short flag of any program",
        "p w a u k",
        r"(?<!mkdir)(?<!cp)[ \"]-[pwak](?:[ =]|\", )?[\"']?§"
        r"| -(?:[a-z]*u|a|-user) [\"']?[^\s:]+[:%,]§",
        ("newdb -U me -P §", "newhttp -a me:§"),
        ("psql -U me -p 5432", "docker run -u me -w app2 -p 80:80 img", "mkdir -p Report2024"),
    ),
    Rule(
        "fed to any program",
        "echo printf <<",
        r"(?:echo|printf) .{0,40}§.{0,40}(?: \| (?![ef]?grep|head|tail|tee)|> ?\S*(?:pass|secret))"
        r"|<<< ?[\"']?(?:\w+:)?§|(?:passw|sudo|login|token|secret).*<<.*\n§$|<<.*\|.*\n§$",
        ("echo -n me:§ | base64", "echo § > .vault_pass", "sudo -S ls <<EOF\n§\nEOF"),
        ("echo Report2024 | tee log",),
    ),
    Rule(
        "random value near a word for a key",
        "token key secret apikey authenticate session sessionid jsessionid phpsessid sid bearer"
        " cookie register t u",
        r"(?<!public )(?<!cache )(?<!primary )WORD(?<!\b[tu])"
        r"(?:[ ,'][a-z', -]{0,60}[:?—-]?\s+|[=:] ?|\.\w+ )[`\"']?§| -t §|u [\"']?§:"
        r"|§\W{1,3}(?:as|is|for) (?:\w+ ){0,4}(?:token|key|secret)\b",
        ("new token, keep it safe: ¶", "JSESSIONID=¶", "curl -u ¶: localhost"),
        ("the token was added in 45075a8c0ffee45075a8c0ffee45075a8c0ffee4",),
        is_key,
    ),
)
