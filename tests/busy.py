"""A process that keeps writing to a project, and prints each write once it is acknowledged."""

import sys
from itertools import count

from forge_assets import Project


def main(root, name, rounds):
    project = Project(root, on_warning=lambda _: None)
    knowledge = project.knowledge
    print("ready", flush=True)
    for number in range(int(rounds)) if rounds else count():
        for step in sorted(range(3), key=lambda step: hash((name, number, step))):
            label = f"{name}-{number}"
            if step == 0:
                project.refresh()
                project.query("hot-files")
            elif step == 1:
                print(project.suppress(f"aging-bugs:{label}").id, flush=True)
            else:
                recorded = knowledge.record({"nodes": [{"type": "Learning", "title": label}]})
                print(*recorded.ids.values(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
