"""The benchmark of `traces`, beside plain pytest.

The project under test is a copy of Python's own `email`, `tomllib` and `argparse`: real code that,
like a compiler, is all Python and makes many small calls. All of it is traced.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import ROOT, Job, write

TEST_FILES = 10
ROUNDS = 7
SOURCE = """
import email.policy, os, tomllib
import argparse
import pytest

def sizes(size):
    with open(os.environ.get("CI_DRIVER_NOTES", os.devnull), "a") as notes:
        print(size, file=notes)
    return range(int(os.environ["WORK"]))

@pytest.mark.parametrize("size", range(5))
def test_mail(size):
    for n in sizes(size):
        text = f"To: A B <a{n}@example.invalid>, c@example.invalid\\nSubject: {size}\\n\\nbody"
        message = email.message_from_string(text, policy=email.policy.default)
        assert message["To"].addresses[0].username == f"a{n}"
        assert "body" in message.as_string()

@pytest.mark.parametrize("size", range(5))
def test_toml(size):
    for n in sizes(size):
        text = "".join(f"[t{k}]\\na = [{n}, 2.5]\\nb = {{c = 'd'}}\\n" for k in range(12))
        assert tomllib.loads(text)["t3"]["a"][0] == n

@pytest.mark.parametrize("size", range(5))
def test_options(size):
    for n in sizes(size):
        parser = argparse.ArgumentParser()
        for k in range(12):
            parser.add_argument(f"--option{k}", type=int, help="a number")
        assert parser.parse_args([f"--option3={n}"]).option3 == n
        assert "option3" in parser.format_help()
"""


def prepare(project: Path) -> list[str]:
    """Writes the project, and gives its files. The copies get names that pytest does not use."""
    library = Path(argparse.__file__).parent
    sources = [library / "argparse.py", *library.glob("email/*.py"), *library.glob("tomllib/*.py")]
    files = {str(path.relative_to(library)): path.read_text() for path in sources}
    files |= {f"test_{n}.py": SOURCE for n in range(TEST_FILES)}

    def renamed(text: str) -> str:
        for name in ("email", "tomllib", "argparse"):
            text = text.replace(name, f"our_{name}")
        return text

    for name, text in files.items():
        write(project / renamed(name), renamed(text))
    return list(map(renamed, files))


def cpu_seconds(job: Job) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    job.seconds()
    return spent() - before


def traces(scratch: Path) -> Iterator[str]:
    project, plugins = scratch / "project", scratch / "plugins"
    orders = {"schema": 1, "shard": 1, "shards": 1, "traced": prepare(project), "keys": None}
    orders |= {name: [] for name in ("mine", "others", "reused", "covered")}
    shutil.copytree(ROOT / "templates/plugins", plugins)
    write(plugins / "reuse.json", json.dumps(orders))
    python = os.environ.get("CI_DRIVER_TEST_PYTHON", sys.executable)
    pytest = [python, "-m", "pytest", "-q", f"--junitxml={scratch}/report.xml"]
    for work in (100, 10):
        env = {"WORK": str(work), "GITHUB_WORKSPACE": str(project)}
        plain = Job([pytest], project, env)
        env = env | {"PYTHONPATH": str(plugins)}
        traced = Job([[*pytest, "-p", "ci_driver_pytest"]], project, env)
        rounds = [(cpu_seconds(traced), cpu_seconds(plain)) for _ in range(ROUNDS + 1)][1:]
        mine, theirs = map(statistics.median, zip(*rounds, strict=True))
        lines = [json.loads(line) for line in (plugins / "traces.jsonl").read_text().splitlines()]
        assert all(line["ran"] and "blind" not in line for line in lines if line["test"])
        yield (
            f"{TEST_FILES * 15} tests that repeat their work {work} times: {mine:.2f} s of CPU, "
            f"pytest {theirs:.2f} s, ratio {mine / theirs:.3g}"
        )
