"""Wordings that many tools share. A row names a cause and ranks it, but none is needed to find one.

The first row that fits a line decides. Its group `subject` is what is at fault. Lines that fit a
row with a `title` and no subject are all one cause.
"""

from typing import Literal, NamedTuple

from forge_assets.agents.tables import SymptomKind

_NAME = r"""['"`‘]?(?P<subject>(?:[a-z]:(?=[\\/]))?[^\s'"`’:,;]+(?::\w+)*)"""
_PLACE = r":\d+(?::\d+)?:?"


class Wording(NamedTuple):
    """In its sentences, `{subject}` is at fault, `{program}` met it, and `{quote}` is the line."""

    id: str
    kind: SymptomKind | Literal["noise", "routine"]
    """`noise` says nothing. `routine` is an everyday stop, which excuses the rest of its output."""
    pattern: str
    matches: tuple[str, ...]
    passes_over: tuple[str, ...] = ()
    title: str = ""
    advice: str = ""
    """What holds for every failure in these words."""
    rule: str = ""
    weight: float = 1


WORDINGS: tuple[Wording, ...] = (
    Wording(
        "conflict",
        "routine",
        r"(?i)\bconflicts?\b|nothing (?:added )?to commit",
        ("CONFLICT (content): Merge conflict in a.py", "nothing to commit, working tree clean"),
        ("warning: conflicting versions",),
    ),
    Wording(
        "unread-file",
        "routine",
        r"(?i)\bread (?:it|the file) (?:first|again)|must read\b|is a directory|\bEISDIR\b",
        ("The file has changed. Read it again.", "cat: src: Is a directory"),
        ("could not read the file",),
    ),
    Wording(
        "edit-ambiguous",
        "routine",
        r"(?i)found (?:\d+|multiple) (?:matches|occurrences)|no changes to (?:make|apply)",
        ("Found 2 matches of the text", "No changes to apply."),
        ("Found 2 errors.",),
    ),
    Wording(
        "existence-check",
        "noise",
        r"^(?:ls|test|stat|which|find|tree): .*(?i:no such file|no \S+ in)",
        ("ls: docs: No such file or directory",),
        ("cat: docs: No such file or directory",),
    ),
    Wording(
        "aside",
        "noise",
        r"(?i)^(?:traceback|hint:|note:|tip:|(?:error: )?usage\b|caused by|for more information)"
        r"|^at \S+ \(|^file \".*line \d|command failed|too many errors"
        r"|^an? (?:\w+ )?(?:error|exception) (?:has )?occurred\b[^:]*:?$",
        ("hint: Use -f to add them", "Traceback (most recent call last):"),
        ("error: the hint file is gone",),
    ),
    Wording(
        "compile-error",
        "routine",
        r"\(typecheck\)$|^error\[E\d+\]|: could not import ",
        ("a.go:1:1: undefined: x (typecheck)", "error[E0425]: cannot find value"),
        ("a.go:1:1: unused (unparam)",),
    ),
    Wording(
        "lost-backslashes",
        "error",
        r"\b[A-Za-z]:[A-Za-z][^\s/\\]{4,}['\"]?: No such file",
        ("bash: cd: C:Usersmesrc: No such file or directory",),
        (r"cd: C:\src: No such file or directory",),
        title='The shell dropped the backslashes of a Windows path ("{quote}")',
        advice="Commands run in a POSIX shell, where a path needs forward slashes or quotes.",
        rule="Commands run in bash, on Windows too. Write paths with forward slashes.",
    ),
    Wording(
        "other-shell",
        "error",
        r"(?:^|\s)(?:[A-Z][a-z]+-[A-Z]\w+|findstr|del|cls): command not found",
        ("bash: Select-String: command not found",),
        ("bash: docker-compose: command not found",),
        title='Agents gave bash the commands of a Windows shell ("{quote}")',
        advice="Say in the instructions that commands run in bash, not in PowerShell or cmd.",
        rule="Commands run in bash. Use its own tools, or wrap PowerShell in `pwsh -Command`.",
    ),
    Wording(
        "denial",
        "denial",
        r"(?i)(?P<subject>operation not permitted|read-only file system|permission denied)",
        ("open /cache/x: operation not permitted", "mkdir: a: Permission denied"),
        ("permissions were granted",),
        advice="If a sandbox denies it, allow that in the agent's settings.",
    ),
    Wording(
        "too-large",
        "too-large",
        r"(?i)exceeds (?:the )?maximum allowed|file (?:is )?too large",
        ("Error: file is too large",),
        ("The pull request is too large to review",),
        title="{subject} was too large to read",
        advice="Split {subject}, or tell agents to search it and read it in parts.",
        rule="Do not read `{subject}` whole: it is too large. Search it, and read it by ranges.",
    ),
    Wording(
        "missing-module",
        "missing",
        rf"(?i)(?:no module named|cannot find (?:module|package)):? {_NAME}",
        ("No module named 'yaml'", r"Cannot find module 'D:\app\a.js'"),
        ("cannot find value `x`",),
        advice="Declare and install {subject}, or say which environment has it.",
    ),
    Wording(
        "missing-task",
        "missing",
        rf"(?i)(?:missing script|no rule to make target|no task|failed to spawn):? {_NAME}",
        ('npm error Missing script: "lint"', "make: *** No rule to make target 'x'.  Stop."),
        advice="Add {subject}, or name the right one in the instructions.",
    ),
    Wording(
        "missing-command",
        "missing",
        rf"(?i)command not found:? {_NAME}"
        r"|(?<![\w.+-])([\w.+-]++)'?(?:: (?:command )?not found$| is not recognized as)"
        r"|(?<![\w+-])([\w+-]++)\W+is it installed"
        r"|(?:sure|ensure) (?:that )?\W?([\w+-]+)\W? is installed",
        (
            "zsh: command not found: rg",
            "sh: 1: rg: not found",
            "Make sure that `rg` is installed",
            "'rg' is not recognized as a name",
        ),
        ("page not found", "the hook is installed"),
        advice="Install {subject} where agents work, or tell them that it is not there.",
        rule="Do not count on `{subject}`: it is not installed here.",
    ),
    Wording(
        "bad-flag",
        "flag",
        r"(?i)(?:unknown|unrecognized|unexpected|invalid|illegal|no such) (?:\w+ )?"
        rf"(?:flag|option|argument|(?:sub)?command)s?:? (?:-- )?(?!for |to |in ){_NAME}",
        ("unknown flag: --stat", "cat: illegal option -- A", "unrecognized subcommand 'x'"),
        ("invalid argument for the call",),
        advice="Tell agents that `{program}` takes no `{subject}` here.",
        rule="Do not pass `{subject}` to `{program}`: it has no such option here.",
    ),
    Wording(
        "missing-path",
        "path",
        r"(?i)(?:pathspec|ambiguous argument|(?:path|directory) (?:does not exist|not found):"
        rf"|no such file or directory(?::|, \w+)|can't open file|could not open directory) {_NAME}"
        r"""|(?<![^\s:'"])([^\s:'"]++)['"]?: (?:no such file or directory|directory not found)""",
        ("fatal: pathspec 'a.js' did not match any files", "cat: a: No such file or directory"),
        ("the path is too long",),
    ),
    Wording(
        "missing-file",
        "path",
        r"(?i)^(?:error: )?(?:file|path) (?:does not exist|not found)",
        ("File not found: a.py", "File does not exist."),
        ("String not found in file",),
    ),
    Wording(
        "unmatched-glob",
        "error",
        r"(?i)\bno matches (?:found:|for wildcard)",
        ("zsh: no matches found: *.md", "fish: No matches for wildcard '*.md'"),
        ("No matches found",),  # a search with no result
        title='A pattern that matched no file stopped a command ("no matches found")',
        advice="zsh and fish stop at a pattern that matches no file. Quote it, or use find.",
        rule="Always quote globs, or use find: the shell stops at one that matches nothing.",
        weight=0.6,
    ),
    Wording(
        "edit-miss",
        "error",
        r"(?i)(?:string|text) to replace.* not found|(?:not|failed to) find "
        r"(?:the |expected )*(?:exact text|lines|old_?string|string to replace)",
        ("String to replace not found in file.", "Failed to find expected lines in a.go:"),
        ("could not find the lint tool",),
        title='Edits did not match their file ("{quote}")',
        advice="An edit must repeat the file's lines exactly, with their tabs or other "
        "indentation. Split or flatten the files that it misses most.",
        weight=0.3,
    ),
    Wording(
        "network",
        "error",
        r"(?i)\b(?:x509|could not resolve host|connection refused|ECONNREFUSED|cannot connect"
        r"|HTTP [45]\d\d)\b",
        ("gh: Not Found (HTTP 404)", "curl: (6) Could not resolve host: example.com"),
        ("HTTP 200 OK",),
    ),
    Wording(
        "golangci-lint",
        "lint",
        rf"\.go{_PLACE} .* \((?!typecheck)(?P<subject>[a-z]\w+)\)$"
        r"|^\* (?!typecheck)([a-z]\w+): \d+$",
        ("a.go:3:9: Error return value is not checked (errcheck)", "* gosec: 2"),
        ("a.go:1:1: undefined: x (typecheck)",),  # no rule, but code that does not compile
        title="golangci-lint",
    ),
    Wording(
        "compiler-code",
        "lint",
        r"\b(?:error|warning) (?P<subject>(?:TS|CS|FS|BC|CA|SA|IDE|C)\d{3,4}):",
        ("a.ts(1,2): error TS2322: Type is not assignable", "A.cs(3,1): warning CS8602: Null"),
        ("error MSB1011: Specify which project to use",),  # the build's set-up, not the code
        title="The compiler",
    ),
    Wording(
        "lint-code",
        "lint",
        rf"(?:^|{_PLACE} (?:error )?)(?P<subject>[A-Z]{{1,4}}\d{{3,4}})[ /]\S",
        ("a.py:1:8: F401 `os` imported but unused", "a.md:9 error MD013/line-length Too long"),
        ("the B52 flew",),
        title="The linter",
    ),
    Wording(
        "type-checker",
        "lint",
        r": (?:error|warning): .*\s\[(?P<subject>[\w=-]+)\]$|\((report[A-Z]\w+)\)$",
        ("a.py:1: error: Bad type  [arg-type]", "a.py:1:1 - error: Gone (reportMissingImports)"),
        title="The type checker",
    ),
    Wording(
        "eslint",
        "lint",
        r"^\d+:\d+ +(?:error|warning) .*  (?P<subject>[@\w/-]+)$",
        ("14:3  error  Unexpected any  @typescript-eslint/no-explicit-any",),
        title="ESLint",
    ),
    Wording(
        "clippy",
        "lint",
        r"(?:clippy::|index\.html#|#\[(?:warn|deny)\()(?P<subject>(?!clippy)[\w-]+)",
        ("= note: `#[warn(dead_code)]` on by default", "= note: `-D clippy::ptr-arg` implied"),
        title="Rust's lints",
    ),
    Wording(
        "rubocop",
        "lint",
        r": [CWEF]: (?:\[\w+\] )?(?P<subject>[A-Z]\w+/\w+):",
        ("a.rb:1:1: C: [Correctable] Style/StringLiterals: Prefer single quotes",),
        title="RuboCop",
    ),
    Wording(
        "biome",
        "lint",
        r"\b(?P<subject>lint/\w+/\w+)",
        ("a.ts:1:7 lint/style/useConst FIXABLE",),
        title="Biome",
    ),
    Wording(
        "unformatted",
        "lint",
        r"[Ww]ould (?:be )?reformat|^Diff in \S|Code style issues found",
        ("Would reformat: a.py", "Diff in src/a.rs at line 3:"),
        ("1 file already formatted",),
        title="The formatter",
    ),
    Wording(
        "warning",
        "warning",
        r"(?i)warn.*(?:fail|cannot|could not|\.\w+:\d+|deprecat(?!.*dependenc))|\.\w+:\d+.*warn",
        ("WARN Failed to link the tool", "a.py:3: DeprecationWarning: utcnow() is deprecated"),
        ("WARN 3 deprecated subdependencies found",),
        advice="Fix or silence it once, so that agents stop reading it on each run of `{program}`.",
        weight=0.4,
    ),
)
