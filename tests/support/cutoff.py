"""A toy compiler, whose modules are its kernels without their comments."""

import json

COMPILE = """
  compile:
    platforms: cpu
    areas: [compiler, kernels]
    outputs: [build]
    stages: [run: bash compiler/build.sh]
"""
AREAS = "areas: {compiler: compiler, kernels: kernels, runtime: runtime}\n"
BUILD = """
    mkdir -p build/modules
    for k in kernels/*.k; do grep -v '^#' "$k" > "build/modules/$(basename "$k" .k).vmfb"; done
"""
FILES = {
    ".gitignore": "/build\n__pycache__\n.pytest_cache\n",
    "compiler/build.sh": BUILD,
    "kernels/add.k": "good add\n",
    "kernels/mul.k": "good mul\n",
    "kernels/sub.k": "good sub\n",
    # The trouble lies outside the workspace, where no key sees it.
    "runtime/check": """
        name=$(basename "$1" .vmfb)
        echo "$name" >> "$HOME/ran"
        test -e "$HOME/kill-$name" && kill -9 $(cat "$HOME/driver") && sleep 60
        test ! -e "$HOME/broken-$name" && grep -q good "$1"
    """,
}


class Toy:
    """A project on a branch that has changed every file, so that every cell is planned."""

    def __init__(self, project, jobs, files=None, top=""):
        self.project = project
        self.home = project.outside / "home"
        self.home.mkdir(exist_ok=True)
        project.commit()
        project.git("switch", "--create", "topic")
        project.matrix(f"{top}\n{AREAS}jobs:{COMPILE}{jobs}")
        project.commit(FILES | (files or {}))

    def refactor(self):
        self.project.write({"compiler/build.sh": self.project.read("compiler/build.sh") + "#\n"})

    def run(self, *arguments, edit=None, code=0, **options):
        """Gives the names of the tests that ran."""
        self.project.write(edit or {})
        (self.home / "ran").write_text("")
        process = self.project.start("run", *arguments, **options)
        (self.home / "driver").write_text(str(process.pid))
        self.text = "".join(process.communicate())
        assert code is None or process.returncode == code, self.text
        self.code = process.returncode
        return sorted((self.home / "ran").read_text().split())

    def states(self, code=0):
        report = json.loads(self.project("report", "--json", code=code).out)
        return {cell["id"]: cell["state"] for cell in report["cells"]}

    def counts(self, cell="e2e@cpu"):
        return {name: count for name, count in self.project.result(cell)["tests"].items() if count}

    def left_to_run(self):
        plan = self.project.plan()
        return {cell for cell in plan.running if not plan[cell].get("forecast", {}).get("cut_off")}
