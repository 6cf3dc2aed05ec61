"""A project whose job `test` has the area `app`, and reaches into the area `lib` without saying so."""

import json

MATRIX = """
ignore: docs
areas: {app: app, lib: lib}
jobs:
  lib: {platforms: cpu, areas: lib, stages: [run: "true"]}
  test:
    platforms: cpu
    areas: app
    stages: [run: echo test >> ../ran; bash -e app/test.sh, {name: last, run: "true"}]
"""
FILES = {
    ".gitignore": "/build\n__pycache__\n",
    "app/test.sh": 'source lib/env.sh; test "$SIZE" = 64',
    "lib/env.sh": "SIZE=64",
    "lib/unused.sh": "",
    "docs/page": "",
}
BREAKAGE = {"lib/env.sh": "SIZE=32"}


def without_inotify(resource="watches"):
    """Starts a command in a user namespace of its own, whose limit leaves the machine's alone."""
    script = f'echo 0 > /proc/sys/user/max_inotify_{resource}; exec "$0" "$@"'
    return ["unshare", "--map-root-user", "sh", "-ec", script]


class Observed:
    def __init__(self, project):
        self.project = project

    def begin(self, script=None, files=None, more="", matrix=MATRIX):
        """Commits it all, and goes to a branch that has changed nothing yet."""
        self.project.matrix(matrix + more)
        self.project.commit(FILES | (files or {}) | ({"app/test.sh": script} if script else {}))
        self.project.git("switch", "--create", "topic")

    def run(self, *arguments, **options):
        """Gives the names that the stages wrote to `../ran`, sorted."""
        ran = self.project.outside / "ran"
        ran.write_text("")
        self.text = self.project("run", *arguments, **options).text
        return sorted(ran.read_text().split())

    def opened(self, cell="test@cpu"):
        result = self.project.result(cell)
        return result["undeclared"], result["listed"]

    def selects(self, path, cell="test@cpu"):
        return cell in self.project.plan("--no-reuse", changed=[path]).running

    def states(self, code=0):
        report = json.loads(self.project("report", "--json", code=code).out)
        return {cell["id"]: cell["state"] for cell in report["cells"]}
