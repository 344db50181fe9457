import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection

from playwright.sync_api import expect

from forge_assets.demo.planted import HOT_FILE
from tests import browser
from tests.logs import ago


@contextmanager
def dashboard(root):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [
        sys.executable,
        "-m",
        "forge_assets",
        "dashboard",
        "--project",
        root,
        "--port",
        str(port),
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as server:
        try:
            assert b"127.0.0.1" in server.stdout.readline()
            yield port
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


def test_suppress_undo_and_follow_a_finding_to_a_prompt(own_demo):
    with dashboard(own_demo) as port, browser.page() as page:
        site, requests, errors = f"http://127.0.0.1:{port}", [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on(
            "console", lambda message: errors.extend([message.text] * (message.type == "error"))
        )
        page.goto(site)
        expect(page.locator("main")).to_contain_text("demo-small fails")
        page.get_by_role("link", name="Patterns", exact=True).click()
        page.locator("article", has_text="demo-small fails").get_by_role("button").press("Enter")
        expect(page.get_by_role("button", name="Undo")).to_be_visible()
        page.goto(site)
        expect(page.locator("main")).not_to_contain_text("demo-small fails")
        page.goto(f"{site}/patterns")
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("article", has_text="demo-small fails")).to_be_visible()

        page.locator("article", has_text="into the same failure").get_by_role(
            "link", name=HOT_FILE
        ).click()
        expect(page.locator("h1")).to_have_text(HOT_FILE)
        page.locator("section", has=page.get_by_role("heading", name="Prompts")).get_by_role(
            "link"
        ).first.click()
        assert "id=Prompt" in page.url
        page.locator("svg a", has_text="Session").click()
        assert "id=Session" in page.url

        page.goto(f"{site}/plots")
        expect(page.locator(".plot .plot-container")).to_have_count(3)
        page.get_by_role("searchbox").fill("holds")
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("Keep dock holds in PostgreSQL")
        page.set_viewport_size({"width": 360, "height": 700})
        for path in (
            "/",
            "/patterns",
            f"/node?id=File:{HOT_FILE}",
            f"/why?path={HOT_FILE}:3",
            "/health",
        ):
            assert page.goto(site + path).ok
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert (errors, [url for url in requests if not url.startswith(site)]) == ([], [])


def test_log_text_is_escaped_changes_need_the_token_and_other_hosts_are_refused(logs):
    logs.bug("b1", ago(30), title="<img src=x>", affectedFiles=["<img src=y>.py"])
    logs.write(".forge/incidents.jsonl", "{oops\n")
    with dashboard(logs.root) as port:

        def fetch(path, body=None, host="localhost"):
            connection = HTTPConnection("127.0.0.1", port)
            connection.request("POST" if body else "GET", path, body, {"Host": host})
            response = connection.getresponse()
            return response.status, response.read().decode()

        for path in ("/", "/node?id=Bug:b1", "/search?q=<img", "/node?id=<img"):
            text = fetch(path)[1]
            assert ("&lt;img" in text, "<img" in text) == (True, False)
        assert "See the Health page." in fetch("/patterns")[1]
        token = fetch("/health")[1].partition('name="token" value="')[2].partition('"')[0]
        assert [fetch("/health/retry", f"token={given}")[0] for given in ("guess", token)] == [
            403,
            303,
        ]
        assert "read 2×" in fetch("/health")[1]
        assert (fetch("/patterns/suppress")[0], fetch("/", host="evil.example")[0]) == (405, 400)
