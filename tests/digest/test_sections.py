import json

import pytest
from markdown_it import MarkdownIt

from forge_assets import UsageError
from forge_assets.digest.render import digest_html, digest_markdown
from forge_assets.model.times import iso
from tests.logs import NOW, ago, failed, passed, section


def items(logs, section_id, key, **options):
    digest = logs.project.digest(**{"as_of": NOW} | options)
    return [item[key] for item in section(digest, section_id).items]


def test_a_section_with_no_source_says_no_data(logs):
    sections = logs.project.digest().sections
    assert len(sections) >= 7
    assert all(part.summary.startswith("No data") and not part.has_data for part in sections)


def test_a_plan_ships_when_its_last_slice_passes_not_when_a_run_completes(logs):
    logs.plan("Phase-1-A", "One", "Two", "### Slice 3: Ticked ✅")
    logs.run("Phase-1-A", ago(3), passed("1"), size=3)
    assert items(logs, "plans-shipped", "name", since="7d") == []
    assert items(logs, "stalled-phases", "name") == ["Phase-1"]
    logs.run("Phase-1-A", ago(hours=2), passed("2", cost_usd=None), size=3)
    assert items(logs, "plans-shipped", "text") == [
        "Phase-1: at least $0.10, 2 of 2 slices on the first try"
    ]
    assert items(logs, "stalled-phases", "name") == []
    assert items(logs, "stalled-phases", "name", as_of=ago(hours=3)) == ["Phase-1"]


def test_a_deleted_plan_is_history_and_never_stalled(logs):
    plan = logs.plan("Phase-1-A", "One", "Two")
    logs.run("Phase-1-A", ago(5), failed("1"), size=2)
    assert items(logs, "stalled-phases", "failedSlice") == ["1"]
    plan.unlink()
    assert items(logs, "stalled-phases", "name") == []
    assert logs.project.stats().nodes["Slice"] == 2


def test_a_bug_has_the_status_that_it_had_at_the_time(logs):
    logs.bug("b1", ago(30))
    logs.project.refresh()
    logs.bug("b1", ago(30), status="Fixed", updatedAt=iso(ago(5)))
    assert items(logs, "aging-bugs", "bugId") == []
    assert items(logs, "aging-bugs", "ageDays", as_of=ago(6)) == [24]
    assert items(logs, "aging-bugs", "bugId", as_of=ago(17)) == []


def probe(logs, at, cut=None, **models):
    listed = [{"model": model, "status": status} for model, status in models.items()]
    result = json.dumps({"presets": [{"preset": "power", "models": listed}]})[:cut]
    call = {"timestamp": iso(at), "tool": "forge_doctor_quorum", "status": "OK", "result": result}
    logs.append(".forge/telemetry/tool-calls.jsonl", call)


def test_a_model_missing_from_a_probe_is_not_unavailable_and_a_cut_result_still_counts(logs):
    probe(logs, ago(3), a="available", b="available", c="unavailable")
    probe(logs, ago(hours=1), cut=-10, c="available", b="unavailable")
    assert items(logs, "probe-deltas", "text") == ["c became available"]


@pytest.mark.parametrize(
    ("scores", "trends", "severity"),
    [
        ((90, 60), ["degrading"], "alert"),
        ((60, 80), ["improving"], "info"),
        ((60, 50), [], "warn"),
        ((98, 72), [], "info"),
    ],
)
def test_drift_is_reported_when_it_crosses_the_threshold(logs, scores, trends, severity):
    for at, score in zip((ago(3), ago(hours=1)), scores, strict=True):
        logs.append(".forge/drift-history.json", {"timestamp": iso(at), "score": score})
    drift = section(logs.project.digest(as_of=NOW), "drift-trend")
    assert ([item["trend"] for item in drift.items], drift.severity) == (trends, severity)


def test_new_findings_come_first(logs):
    for days, plan in enumerate("ABCD", 5):
        logs.run(plan, ago(days), failed(command="old gate"))
    for hours, result in ((50, passed()), (40, failed()), (1, passed())):
        logs.run("E", ago(hours=hours), result)
    assert items(logs, "patterns", "isNew") == [True, False]


def test_a_day_is_a_calendar_day_in_the_projects_zone_and_is_saved(logs):
    logs.write("forge-assets.toml", 'timezone = "asia/tokyo"')
    logs.run("A", NOW.replace(day=20, hour=16), passed())
    assert items(logs, "plans-shipped", "name", date="2026-09-20") == []
    assert items(logs, "plans-shipped", "name", date="21 Sep 2026") == ["A"]
    saved = json.loads((logs.root / ".forge/digests/2026-09-21.json").read_text())
    assert (saved["version"], saved["date"]) == ("1", "2026-09-21")
    with pytest.raises(UsageError, match="future"):
        logs.project.digest(date="2026-10-05", as_of=NOW)


def test_yesterday_is_saved_when_missing_or_out_of_date(logs):
    path = logs.root / ".forge/digests/2026-09-29.json"

    def saved_by(**options):
        logs.project.digest(as_of=NOW, **options)
        return path.stat().st_ino, path.stat().st_mtime_ns

    first = saved_by()
    assert saved_by() == first
    assert saved_by(rebuild=True) != first
    logs.run("A", ago(1), passed())
    saved_by()
    assert "plans-shipped:A" in path.read_text()


def test_log_text_stays_text(logs):
    title = "<script>x</script> [a](http://e.example) **b** \x1b[31m`c`"
    logs.bug("b1", ago(30), title=title)
    digest = logs.project.digest(as_of=NOW)
    for page in (digest_html(digest), MarkdownIt().render(digest_markdown(digest))):
        assert "&lt;script&gt;x&lt;/script&gt; [a](http://e.example) **b** `c`" in page
    assert "http" not in digest_html(digest).replace("http://e.example", "")
    assert "\x1b" not in logs.cli("digest", "--as-of", iso(NOW)).stdout


def test_looking_back_into_a_day_does_not_replace_its_saved_digest(logs):
    logs.project.digest(date="2026-09-29")
    whole = (logs.root / ".forge/digests/2026-09-29.json").read_text()
    assert "until" in logs.project.digest(date="2026-09-29", as_of=ago(1)).period
    assert (logs.root / ".forge/digests/2026-09-29.json").read_text() == whole


@pytest.mark.parametrize("theirs", ['{"version": "1", "sections": []}', '{"versi'])
def test_a_digest_that_we_did_not_write_is_never_replaced(logs, theirs):
    path = logs.write(".forge/digests/2026-09-29.json", theirs)
    logs.project.digest(as_of=NOW)
    assert logs.warnings == []
    logs.project.digest(as_of=NOW, rebuild=True)
    logs.project.digest(date="2026-09-29")
    assert (path.read_text(), ["not ours" in w for w in logs.warnings]) == (theirs, [True, True])
