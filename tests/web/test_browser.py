"""A team lead's ways through the dashboard, on the demo."""

import pytest
from playwright.sync_api import expect

from forge_assets import Project
from forge_assets.demo.planted import HOT_FILE
from forge_assets.pipeline.demo_project import make_demo
from tests import browser
from tests.web.serving import served

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    make_demo(folder := tmp_path_factory.mktemp("web") / "spokes")
    return folder


@pytest.fixture(scope="module")
def site(root):
    with served(root) as address:
        yield address


@pytest.fixture
def page(site):
    """It fails a test that meets a script's error, or makes an outside request."""
    with browser.page() as opened:
        requests, errors = [], []
        opened.on("request", lambda request: requests.append(request.url))
        opened.on("console", lambda said: errors.extend([said.text] * (said.type == "error")))
        opened.on("pageerror", errors.append)
        opened.goto(site)
        yield opened
    assert (errors, [url for url in requests if not url.startswith(site)]) == ([], [])


def follow(page, name):
    """By keyboard."""
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.press("Enter")


def test_a_digest_item_leads_to_the_failing_output_and_a_rule_to_copy(page):
    follow(page, "30 days")
    follow(page, 'Gate "npm run typecheck" failed')
    expect(page.locator(".cases pre").first).to_contain_text("error TS2742")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy", exact=True).press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("Run `npm run typecheck`")
    page.locator(".cases a").first.click()
    expect(page.locator("main")).to_contain_text("after 2 failed attempts")
    follow(page, "its run")
    expect(page.locator("section.alert")).to_contain_text("error TS2742")


def test_a_patch_is_copied_from_home_while_it_is_folded(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the patch").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("--- ")


def test_a_week_leads_to_its_costliest_session_and_its_first_prompt(page, root):
    follow(page, "Week")
    page.locator(".tile", has_text="Sessions").click()
    page.locator("td.lead a").first.click()
    project = Project(root)
    costliest = project.spend(by="session", since="7d").rows[0]
    first = project.transcripts.show(costliest["key"]).rows[0]
    expect(page.locator(".tile", has_text="Cost")).to_contain_text(f"${costliest['costUsd']:.2f}")
    expect(page.locator(".timeline blockquote").first).to_have_text(first["text"])


def test_a_line_of_code_leads_to_the_request_behind_it(page, root):
    follow(page, "Code")
    for name in ("src/", "dock/", "availability.ts"):
        page.get_by_role("link", name=name, exact=True).click()
    line = page.locator(".by-agent .lines > a").first
    story = Project(root).why(f"{HOT_FILE}:{line.get_attribute('id')[1:]}")
    line.press("Enter")
    expect(page.locator(".why blockquote")).to_have_text(story.prompts[0]["text"])
    follow(page, "See it in its session")
    expect(page.locator(":target blockquote")).to_have_text(story.prompts[0]["text"])


def test_suppressing_keeps_the_window_and_can_be_undone(page, site):
    page.goto(f"{site}/patterns?since=90d")
    finding = page.locator("article", has_text="demo-small fails")
    finding.get_by_role("button").press("Enter")
    expect(page.locator("#suppressed")).to_contain_text("demo-small fails 7 of 8")
    assert (page.url, finding.count()) == (f"{site}/patterns?since=90d", 0)
    page.get_by_role("button", name="Undo").click()
    expect(finding).to_be_visible()


def test_the_date_picker_and_the_plots_lead_on(page, site):
    day = page.locator("table.narrow a").first.get_attribute("href").partition("=")[2]
    page.get_by_label("Date").fill(day)
    page.get_by_role("button", name="Show").click()
    expect(page).to_have_url(f"{site}/?date={day}")
    page.goto(f"{site}/spend?by=model")
    cost = page.locator(".bars b").first.inner_text()
    page.locator(".bars a").first.click()
    expect(page.locator("main")).to_contain_text(f"which cost {cost} in this range")
    page.goto(f"{site}/plots")
    expect(page.locator(".plot .plot-container")).to_have_count(3)


def test_no_page_is_wider_than_a_phone(page, site):
    page.set_viewport_size({"width": 360, "height": 700})
    routes = (
        "",
        "patterns",
        "sessions",
        "spend?by=session",
        "commits",
        "review?range=HEAD~9..HEAD",
    )
    routes += (f"code?path={HOT_FILE}&line=3", f"why?path={HOT_FILE}:3", "node?id=ADR-2")
    for route in (*routes, "search?q=dock", "decisions", "rules", "plots", "health"):
        assert page.goto(f"{site}/{route}").ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, route
