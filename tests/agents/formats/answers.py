"""Reads a set of `samples/more-agents`, and measures it as the table of right answers does."""

from forge_assets import Project
from tests import samples
from tests.logs import tuples

_MEASURES = {
    "sessions": "count(*) FROM sessions",
    "prompts": "count(*) FROM prompts",
    "calls": "count(*), count_if(duration_ms IS NULL), sum(is_error::INT), count_if(is_shell) "
    "FROM tool_calls",
    "operations": "count_if(op = 'read'), count_if(op = 'write'), count_if(op = 'edit'), "
    "count_if(op = 'delete'), count_if(NOT succeeded) FROM file_ops",
    "tokens": "sum(input_tokens), sum(output_tokens), sum(cache_write_tokens), "
    "sum(cache_read_tokens) FROM responses",
}


def read_set(name, folder, globs, inner=""):
    logs = samples.unpack(f"more-agents/{name}.tar.gz", folder) / inner
    (folder / "project").mkdir()
    project = Project(folder / "project")
    project.transcripts.add(logs, checkouts=globs)
    return project


def measures(project):
    return {name: tuples(project, f"SELECT {select}")[0] for name, select in _MEASURES.items()}
