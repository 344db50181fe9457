import re

import pytest

from forge_assets import Project
from forge_assets.catalog import TABLES
from forge_assets.detectors import DETECTORS
from forge_assets.model.times import Window, now
from forge_assets.store.reader import Graph
from tests.logs import ago


@pytest.mark.parametrize("detector", DETECTORS, ids=lambda detector: detector.name)
def test_a_detector_declares_the_tables_that_it_reads(demo, detector, monkeypatch):
    queries, prepare = [], Graph.prepare
    monkeypatch.setattr(Graph, "prepare", lambda g, sql: queries.append(sql) or prepare(g, sql))
    window = Window(ago(365), now())
    found = Project(demo)._service.read(lambda graph: list(detector.detect(graph, window)))
    named = set(re.findall(r"(?:FROM|JOIN) (\w+)", " ".join(queries)))
    assert set() < {table for table in TABLES if table.table in named} <= set(detector.reads)
    assert {finding.detector for finding in found} <= {detector.name}
