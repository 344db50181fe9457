"""The dashboard, as a process for a browser, or in this process for quick requests."""

import html
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

from starlette.testclient import TestClient

from forge_assets.live import LiveProject
from forge_assets.web.app import Dashboard


@contextmanager
def served(root):
    """Yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    arguments = [
        sys.executable,
        "-m",
        "forge_assets",
        "dashboard",
        "--project",
        root,
        "--port",
        port,
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as server:
        try:
            assert b"127.0.0.1" in server.stdout.readline()
            yield f"http://127.0.0.1:{port}"
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


class Visitor(TestClient):
    def text(self, address):
        """What a page says, without its markup."""
        content = self.get(address).text.partition("<main")[2].partition(">")[2]
        return " ".join(html.unescape(re.sub(r"</?mark>|<[^>]*?(>)", _gap, content)).split())

    def links(self, address):
        return self.links_in(self.get(address))

    def links_in(self, page):
        return [*map(html.unescape, re.findall(r'<a [^>]*href="(/[^"]*)"', page.text))]

    def send_form(self, page, action):
        """Send the first form of a page that has this action."""
        form = page.text.partition(f'action="{action}"')[2].partition("</form>")[0]
        fields = re.findall(r'name="(\w+)" value="([^"]*)"', form)
        return self.post(action, data={name: html.unescape(value) for name, value in fields})


def _gap(tag):
    return " " if tag[1] else ""


@contextmanager
def visit(root):
    with closing(LiveProject(root)) as live:
        yield Visitor(Dashboard(live).app(), base_url="http://localhost")
