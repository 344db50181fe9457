"""Which argument of which program is a credential, even if it is a plain word.

A pattern is searched for in a command from the program on. There, quotes are gone and one space
stands between two words. Long flags such as `--db-pass` need no row, as they are labels.
"""

from forge_assets.text.secrets.rules import Rule
from forge_assets.text.secrets.values import is_mixed

# What a command says when it reads a secret from its input. `grep token` only looks for the word.
_READS_SECRET = (
    r"(?! ?(?:[ef]?grep|rg|sed|awk|jq|tee)\b)[^|;&\0]{0,200}?(?:sudo(?: -\w+){0,3} -\w?S"
    r"|\b(?:su|kinit|cryptsetup)\b|(?:passw|passphrase|secret|token|login|keyring)(?![\w-]*[=\0]))"
)

ARGUMENTS = (
    Rule(
        "attached -p",
        "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb 7z 7za 7zz rar unrar",
        r" -h?p§",
        ("mysql -uroot -p§ app", "7z x -p'§' a.7z"),
        ("mysql -u root -p shop", "docker run mysql -p3306:3306", "find . -name mysql -print"),
    ),
    Rule(
        "-p",
        "sshpass login twine cqlsh cypher mongo mongosh mongodump mongorestore keychain",
        r"^(?:(?! ssh ).)*? -p ?§",
        ("sshpass -p § ssh -p 2222 box", "helm registry login -u me -p § r.example"),
        ("sshpass -e ssh -p 2222 box", "docker login -p $TOKEN"),
    ),
    Rule(
        "-P",
        "sqlcmd bcp osql isql tsql zip unzip mosquitto ipmitool",
        r" -[re]{0,2}P ?§",
        ("sqlcmd -S db -U sa -P §", "zip -rP § a.zip docs"),
        ("unzip -p a.zip notes",),
    ),
    Rule(
        "-w",
        "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd generic internet",
        r"^(?:ldap|\w+-password).*? -w ?§",
        ("ldapadd -D cn=me -w §", "security add-generic-password -s app -w §"),
        ("ldapadd -W -f people", "security find-generic-password -w -s app"),
    ),
    Rule(
        "key phrase",
        "keygen openssl redis valkey",
        r"(?:^keygen.*? -[NP] |^openssl.*?(?: -k |[ =]pass:)|^\w+-(?:cli|benchmark).*? -a )§",
        ("ssh-keygen -N §", "openssl rsa -passin pass:§", "redis-cli -a § ping"),
        ("openssl rsa -passin env:PW", "ssh-keygen -N '' -f deploy"),
    ),
    Rule(
        "user and password",
        "curl xh http https lftp smbclient rpcclient winexe etcdctl",
        r" (?:-[a-zA-Z]{0,5}[uUaE] ?|--(?:proxy-)?(?:user|auth|cert)[ =])"
        r"(?:[^\s:,%]*[:,%](?!//)§|([^\s:]{16,}):(?!\S))",
        ("curl -su me:§ localhost", "curl -u ¶: localhost", "smbclient //a/b -U me%§"),
        ("curl -u me:$PASS localhost", "docker run -u 1000:1000 curl"),
        needs=r" -(?:[a-zA-Z]{0,5}[uUaE]|-user|-auth|-proxy|-cert)[^:,%]{0,80}[:,%]",
    ),
    Rule(
        "cookies",
        "curl",
        r" (?:-b|--cookie)[ =]§",
        ("curl -b 'lang=en; sid=§' localhost",),
        ("curl -b jar2.txt localhost", "curl -b theme=dark localhost"),
        is_mixed,
        needs=" -b| --cookie",
        each=r"=([^\0;]{8,})",
    ),
    Rule(
        "operand",
        "htpasswd mysqladmin",
        r"(?:^htpasswd -\w*b\w*(?: \S+)+ (?=\S+$)| password )§",
        ("htpasswd -bc users me §", "mysqladmin -u root password §"),
        ("htpasswd -c users deploy",),
    ),
    Rule(
        "stored secret",
        "secret secrets",
        r"^\w+ (?:set|put|create|add) (?:.*? )?(?:-b|-v|--(?:body|value|data|text))[ =]§",
        ("gh secret set DEPLOY -b §", "az keyvault secret set --name db --value §"),
        ("gh secret set DEPLOY --env staging",),
        needs="secrets? (?:set|put|create|add) ",
    ),
    Rule(
        "piped in",
        "echo printf yes",
        r"(?: (?:\w+:)?|\\n)(?![a-z]+=|[-{>])((?:(?!\\n)[^\s\0])++)(?=$|\\n| >| \S+$)",
        ("echo § | sudo -S ls", "printf '%s' § | x login -u me", "echo root:§ | chpasswd"),
        ("echo failed | grep -c token", "echo $PW | sudo -S ls", "echo done || x login -v"),
        needs=rf"(?<!\|)\|(?!\|){_READS_SECRET}",
    ),
    Rule(
        "here-string",
        "sudo login passwd chpasswd",
        r"<<< ?(?![a-z]+=)(?:\w+:)?§",
        ("sudo -S ls <<< '§'",),
        ("sudo wc -c <<< hello",),
        needs=rf"(?:^|[|;&]){_READS_SECRET}[^|;&]{{0,200}}<<<",
    ),
)
