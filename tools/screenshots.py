"""Takes the README's pictures from the demo."""

from pathlib import Path
from tempfile import TemporaryDirectory

from forge_assets.pipeline.demo_project import make_demo
from tests import browser
from tests.pipeline.test_ui import Ui, wait_for
from tests.web.serving import served
from tools.generate import ROOT

IMAGES = ROOT / "docs/images"

with TemporaryDirectory() as scratch:
    make_demo(root := Path(scratch) / "spokes")
    ui = Ui(root)
    with ui.process, browser.page() as page:
        ui.process.stdout.readline()
        wait_for(lambda: ui.runs() == ["sensor_name"])
        page.set_viewport_size({"width": 1500, "height": 720})
        page.goto(f"{ui.url}/asset-groups")
        page.get_by_text("detectors", exact=True).first.wait_for()
        page.wait_for_timeout(5000)
        page.screenshot(path=IMAGES / "lineage.png")
        ui.stop()
    with served(root) as site, browser.page() as page:
        page.set_viewport_size({"width": 1240, "height": 900})
        page.goto(site)
        page.get_by_role("link", name="Week").click()
        page.screenshot(path=IMAGES / "dashboard.png")
        page.goto(f"{site}/patterns")
        page.get_by_role("link", name="Don't add comments").click()
        page.screenshot(path=IMAGES / "finding.png")
        page.set_viewport_size({"width": 1240, "height": 540})
        page.goto(f"{site}/rules")
        page.screenshot(path=IMAGES / "rules.png")
