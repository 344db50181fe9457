"""Prints the accuracy figures in the docs, from public repositories.

    python -m tools.accuracy [CLONES]

CLONES holds a clone of each, as `owner+name` or `owner+name/repo`. Any that is missing is cloned
from GitHub. The known answers and the scorer are in `../shared/corpora`.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

CORPORA = Path(__file__).parents[2] / "shared/corpora"
NO_WORDINGS = "from forge_assets.agents.commands import wordings; wordings.WORDINGS = ()"
"""Python runs this at the start of each process that has its folder on the path."""
FIGURES = {
    "Known problems among the top 20 findings": ("problemsFound", "problems"),
    "Those that show in a tool's output": ("toolFound", "tool"),
    "The same, with no table of wordings": ("foundUnaided", "tool"),
    "Found problems with the right advice": ("adviceRight", "advice"),
    "What people keep saying": ("saidFound", "said"),
    "Findings that name a known problem": ("findingsListed", "findings"),
    "Errors that `recall` gives the remedy for": ("errorsRecalled", "errors"),
    "Decisions that `recall` finds": ("decisionsFound", "decisions"),
    "Commits linked to a right session": ("commitsRight", "commits"),
    "Links that are right": ("linksRight", "links"),
    "Lines whose first prompt is right": ("linesRight", "lines"),
    "Short prompts that have a context": ("shortPromptsExplained", "shortPrompts"),
    "Lines that no call holds, yet surely credited": ("unwrittenClaimed", "unwritten"),
}


def clone(name: str, clones: Path) -> Path:
    folder = clones / name.replace("/", "+")
    if not folder.exists():
        subprocess.run(["git", "clone", "--bare", f"https://github.com/{name}", folder], check=True)
    return folder / "repo" if (folder / "repo").exists() else folder


def score(name: str, source: Path) -> Counter[str]:
    scorer = [sys.executable, str(CORPORA / "corpus.py")]
    with TemporaryDirectory() as scratch:
        Path(scratch, "sitecustomize.py").write_text(NO_WORDINGS)
        scores = []
        for parts, variables in ([], {}), (["findings"], {"PYTHONPATH": scratch}):
            out = Path(scratch, f"corpus-{len(scores)}")
            subprocess.run([*scorer, "build", name, source, out], check=True)
            command = [*scorer, "score", name, out, *parts]
            scores.append(json.loads(subprocess.check_output(command, env=os.environ | variables)))
        return Counter(scores[0] | {"foundUnaided": scores[1]["toolFound"]})


def main() -> None:
    if not CORPORA.exists():
        sys.exit(f"{CORPORA} is missing. It holds the known answers.")
    clones = Path(sys.argv[1] if sys.argv[1:] else ".clones").resolve()
    names = json.loads((CORPORA / "corpora.json").read_text())
    scores = {name: score(name, clone(name, clones)) for name in names}
    scores["All"] = sum(scores.values(), Counter())
    print("| |", " | ".join(name.split("/")[-1] for name in scores), "|")
    print("|---" * (len(scores) + 1) + "|")
    for figure, (part, whole) in FIGURES.items():
        cells = (f"{counts[part]} of {counts[whole]}" for counts in scores.values())
        print(f"| {figure} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
