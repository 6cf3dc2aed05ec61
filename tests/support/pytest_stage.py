"""Runs the `pytest` recipe's script as ci-driver would, and reads what its plug-in wrote."""

import collections
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import yaml
from support.project import ROOT

# Another Python, with pytest and its plug-ins, may be given to try the plug-in there.
PYTHON = os.environ.get("CI_DRIVER_TEST_PYTHON", sys.executable)
NOTE = """
import os
IS_DRY = "CI_DRIVER_DRY_RUN" in os.environ
def note(text):
    with open(os.environ["CI_DRIVER_NOTES"], "a") as notes:
        print(text, file=notes)
"""


@functools.cache
def recipe():
    return yaml.safe_load((ROOT / "templates/recipes/pytest.yaml").read_text())["stages"][0]


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


class PytestStage:
    def __init__(self, folder, files):
        self.folder = Path(folder)
        self.root = self.folder / "project"
        self.plugins = self.folder / "plugins"
        shutil.copytree(ROOT / "templates/plugins", self.plugins, ignore=lambda *_: ["__pycache__"])
        bytecode = self.folder.parent / "plugins-bytecode"
        bytecode.mkdir(exist_ok=True)
        (self.plugins / "__pycache__").symlink_to(bytecode)
        self.write({"notes.py": NOTE, "pytest.ini": "", **files})

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))

    def start(self, args, code, env):
        values = {"inputs.command": f"{PYTHON} -m pytest", "inputs.args": args}
        values |= {"temp": str(self.folder), "shard.count": "1"}
        script = re.sub(r"\$\{\{ (\S+) \}\}", lambda match: values[match[1]], recipe()["run"])
        env = {
            "PATH": os.environ["PATH"],
            "GITHUB_WORKSPACE": str(self.root),
            "CI_DRIVER_PLUGINS": str(self.plugins),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # Each takes a while to load.
            **env,
        }
        for written in self.plugins.glob("*.jsonl"):
            written.unlink()
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=self.root,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        self.output = done.stdout
        assert done.returncode == code, done.stdout

    def dry_run(self, args="", code=0, **env):
        """Gives each test's key, by its name without the module's."""
        (self.plugins / "reuse.json").unlink(missing_ok=True)
        self.start(args, code, {"CI_DRIVER_PYTEST_KEYS": "out/keys.jsonl", **env})
        lines = read_lines(self.root / "out/keys.jsonl")
        return {line["test"].rpartition("::")[2]: line.get("key") for line in lines}

    def run(self, args="", code=0, env=None, **orders):
        keys = "out/keys.jsonl" if (self.root / "out/keys.jsonl").exists() else None
        lists = {name: [] for name in ("mine", "others", "reused", "traced", "covered")}
        orders = {"schema": 1, "shard": 1, "shards": 1, "keys": keys, **lists, **orders}
        (self.plugins / "reuse.json").write_text(json.dumps(orders))
        self.start(args, code, env or {})
        return Run(self, read_lines(self.plugins / "traces.jsonl"))


class Run:
    """Tests go by their names without the module's, and the null line by None."""

    def __init__(self, stage, lines):
        self.stage, self.lines = stage, lines
        self.journal = read_lines(stage.plugins / "journal.jsonl")
        self.keys = {}
        self.traces = collections.defaultdict(set)
        for line in lines:
            test = line["test"] and line["test"].rpartition("::")[2]
            if test:
                self.keys[test] = line.get("key")
            trace = self.traces[test]
            for kind in ("loaded", "whole", "test_modules"):
                trace.update(f"{kind} {path}" for path in line.get(kind, ()))
            trace.update(["blind"] if line.get("blind") else [])
            for path, numbers in line.get("ran", {}).items():
                source = (stage.root / path).read_text().splitlines()
                for number in numbers:
                    name = re.search(r"def (\w+)|lambda", "\n".join(source[number - 1 :]))
                    trace.add(name[1] or "lambda" if name else f"{path}:{number}")

    def shared_before(self, test):
        end = [str(line["test"]).rpartition("::")[2] for line in self.lines].index(test)
        return Run(self.stage, self.lines[:end]).traces[None]

    def names(self, event):
        pairs = (pair for line in self.journal for pair in line.get(event, ()))
        return sorted(name.rpartition("::")[2] for _, name in pairs)

    @property
    def finished(self):
        lines = [line for line in self.journal if "finished" in line]
        return {line["finished"].rpartition("::")[2]: line["outcome"] for line in lines}

    def users(self, part):
        """The tests whose traces have a function, or such as "whole a.py"; {None} if it is all."""
        tests = {test for test, trace in self.traces.items() if part in trace}
        return {None} if None in tests else tests
