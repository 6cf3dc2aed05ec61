"""Breaks examples/jit, and checks that reusing tests never hides a failure. See docs/testing.md."""

import os
import shutil
import subprocess
from collections import Counter, defaultdict

import pytest

from support.jit import copy_jit, edited, save_matrix
from support.mutants import mutants

pytestmark = pytest.mark.iree

COUNT = int(os.environ.get("JIT_MUTANTS", "5"))
SEED = int(os.environ.get("JIT_SEED", "1"))
PART = os.environ.get("JIT_PART")
TESTS = 48


class Bench:
    """The example with a record of one whole run, to which it goes back before each edit."""

    def __init__(self, project):
        self.project = project
        matrix = copy_jit(project, ["cpu"])
        # The slow tests too, as plain pytest runs them.
        del matrix["jobs"]["e2e"]["stages"][0]["reuse-tests"]["select"]
        save_matrix(project, matrix)
        project.commit()
        self.home, self.saved = project.outside / "store", project.outside / "saved"
        project.env["CI_DRIVER_HOME"] = str(self.home)
        project("run", "e2e")
        assert project.result("e2e@cpu")["tests"]["passed"] == TESTS
        shutil.copytree(self.home, self.saved, symlinks=True)

    def reset(self):
        self.project.git("reset", "--hard")
        self.project.git("clean", "-dffx")
        shutil.rmtree(self.home)
        shutil.copytree(self.saved, self.home, symlinks=True)

    def keyed_run(self, files):
        """Gives the cell that failed, if any, and how many tests `e2e` ran."""
        project = self.project
        self.reset()
        for path, text in files.items():
            if text is None:
                (project.root / path).unlink()
            else:
                project.write({path: text.encode()})
        run = project.start("run")
        said = "".join(run.communicate(timeout=900))
        cells = [cell for cell in ("keys@cpu/target=host", "e2e@cpu") if project.result_file(cell)]
        results = {cell: project.result(cell) for cell in cells}
        failed = next((cell for cell in cells if results[cell]["status"] == "failed"), None)
        assert run.returncode == (1 if failed else 0), said
        counts = results.get("e2e@cpu", {}).get("tests", {})
        return failed, counts.get("passed", 0) + counts.get("failed", 0)

    def everything_passes(self):
        command = ["pytest", "--exitfirst", "-p", "no:cacheprovider"]
        project = self.project
        done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True)
        return done.returncode == 0


def print_table(tallies):
    columns = ("mutants", "failed in keys", "failed in e2e", "harmless", "missed")
    print("\n| part |", " | ".join(columns), "| tests run |")
    for part, tally in (*tallies.items(), ("all", sum(tallies.values(), Counter()))):
        # Where the keys fail, e2e runs nothing, which would flatter the share.
        offered = TESTS * (tally["mutants"] - tally["failed in keys"])
        share = f"{tally['tests run'] / offered:.0%}" if offered else ""
        print(f"| {part} |", " | ".join(str(tally[column]) for column in columns), f"| {share} |")


def test_a_keyed_run_fails_whenever_running_everything_does(project):
    bench = Bench(project)
    # Were nothing reused, nothing could be missed.
    sigmoid = edited(project, "tests/references.py", "0.5 + np.tanh", "0.6 + np.tanh")
    assert bench.keyed_run(sigmoid) == ("e2e@cpu", 3)

    tallies, missed = defaultdict(Counter), []
    chosen = [mutant for mutant in mutants(SEED) if PART in (None, mutant.part)]
    for mutant in chosen[:COUNT]:
        failed, tests_run = bench.keyed_run(mutant.files)
        if failed:
            verdict = f"failed in {failed.partition('@')[0]}"
        elif bench.everything_passes():
            verdict = "harmless"
        else:
            verdict = "missed"
            missed.append(mutant.what)
        tallies[mutant.part].update({"mutants": 1, verdict: 1, "tests run": tests_run})
        print(f"{verdict:14} {tests_run:3} run  {mutant.what}", flush=True)
    print_table(tallies)
    assert missed == []
