"""What the earlier releases noted of a person's choices still holds after an upgrade."""

import json

from forge_assets.store.personal import load_personal, save_personal
from forge_assets.store.workspace import Workspace


def upgraded(logs, **stored):
    workspace = Workspace.find(logs.root)
    logs.write(workspace.state / "personal.json", {"version": 1, **stored})
    personal = load_personal(workspace)
    save_personal(workspace, personal)
    assert json.loads((workspace.state / "personal.json").read_text())["version"] == 2
    assert load_personal(workspace) == personal
    return personal


def test_an_opt_in_covers_no_more_than_could_be_kept_when_it_was_given(logs):
    first = {"path": "/first", "checkouts": [], "allSessions": False}
    second = first | {"path": "/second", "evidence": True, "formats": ["pi"]}
    folders = upgraded(logs, transcripts=[first, second]).transcripts
    assert [(folder.evidence, folder.formats) for folder in folders] == [
        (False, ["claude-code", "codex", "pks"]),
        (True, ["pi"]),
    ]


def test_all_that_was_forgotten_stays_so_and_can_be_undone_by_name(logs):
    recorded = {"name": "new", "files": [], "sessions": ["new"], "ids": ["new-0"]}
    personal = upgraded(
        logs,
        forgottenFiles=["a.jsonl"],
        forgottenSessions=["new", "old"],
        forgottenIds=["new-0", "old-0"],
        restoredSessions=["back"],
        blocks=[recorded],
    )
    assert (personal.forgotten_files, personal.forgotten_sessions) == ({"a.jsonl"}, {"new", "old"})
    assert personal.forgotten_ids() == {frozenset(): {"new-0"}, frozenset({"back"}): {"old-0"}}
    personal.lift(next(block for block in personal.blocks if block.name == "old"))
    assert personal.forgotten_sessions == {"new"}
    assert personal.forgotten_ids()[frozenset({"back", "old"})] == {"old-0"}
