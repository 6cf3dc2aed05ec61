"""A local store and a remote that the first release wrote. Each has a cache, a pass and a baseline."""

import json
import shutil

import pytest

from support.project import ROOT

RELEASED = ROOT / "tests/golden/version-1/released"


@pytest.mark.parametrize("store", ["local", "remote"])
def test_what_the_first_release_stored_still_counts(project, store):
    # Without the files' times, so that nothing is collected for its age.
    copy = shutil.copytree(RELEASED / store, project.outside / store, copy_function=shutil.copyfile)
    matrix = (RELEASED / "ci-driver.yaml").read_text()
    project.commit({".github/ci-driver.yaml": matrix, "pin": "1", ".gitignore": "tool"})
    env = {"CI_DRIVER_HOME": copy}
    if store == "remote":
        env = project.pull(7, run=2) | {"CI_DRIVER_STORE": copy}

    # The release's own plan reuses the pass, so the report must fetch its tests.
    plan = RELEASED / f"{store}-plan.json"
    done = project("report", "--json", "--plan", plan, "--results", "none", env=env)
    report = json.loads(done.out)
    assert report["tests"]["passed"] == 2 and "warning" not in done.err
    assert report["baseline"] is not None

    project("run", "test", env=env | {"BUILDER": "today"})
    assert project.read("tool/builder") == "release\n"
