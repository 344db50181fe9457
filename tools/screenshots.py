"""Takes the README's pictures. With a folder, it also takes every dashboard page there."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from forge_assets.demo.planted import HOT_FILE
from forge_assets.pipeline.demo_project import make_demo
from tests import browser
from tests.pipeline.test_ui import Ui, wait_for
from tests.web.test_dashboard import dashboard
from tools.generate import ROOT

FILE_PAGE = f"/node?id=File:{HOT_FILE}"
PAGES = ("/", "/patterns", "/plots", "/search?q=hold", FILE_PAGE, "/node?id=ADR-4", "/health")

with TemporaryDirectory() as scratch:
    make_demo(root := Path(scratch) / "spokes")
    ui = Ui(root)
    with ui.process, browser.page() as page:
        ui.process.stdout.readline()
        wait_for(lambda: ui.runs() == ["sensor_name"])
        page.set_viewport_size({"width": 1900, "height": 800})
        page.goto(f"{ui.url}/asset-groups")
        page.get_by_text("detectors", exact=True).first.wait_for()
        page.wait_for_timeout(5000)
        clip = {"x": 545, "y": 260, "width": 1310, "height": 315}
        page.screenshot(path=ROOT / "docs/images/lineage.png", clip=clip)
        ui.stop()
    with dashboard(root) as port, browser.page() as page:

        def take(route, path, width=1100, scheme="light"):
            page.set_viewport_size({"width": width, "height": 950})
            page.emulate_media(color_scheme=scheme)
            page.goto(f"http://127.0.0.1:{port}{route}", wait_until="networkidle")
            page.screenshot(path=path)

        take(FILE_PAGE, ROOT / "docs/images/dashboard.png")
        for folder in sys.argv[1:]:
            for n, route in enumerate(PAGES):
                take(route, f"{folder}/{n}-wide.png", scheme="dark" if n % 2 else "light")
                take(route, f"{folder}/{n}-narrow.png", 380, "light" if n % 2 else "dark")
