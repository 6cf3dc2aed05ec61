"""A stored environment is restored only where pip would make the same one."""

import os
import sys
from pathlib import Path

import pip
import pytest

from support.github_api import zipped
from support.wheels import inside, wheel

# Installing pip takes seconds, so this Python's environments link to the tests' own.
QUICK_PYTHON = f"""#!/bin/bash
[[ $2 == venv ]] || exec {sys.executable} "$@"
{sys.executable} "$@" --without-pip && ln -s {Path(pip.__file__).parent} "$3"/lib/*/site-packages
"""
BACKEND = """
import os, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    return os.path.basename(shutil.copy(os.environ["FLAVOUR"] + "/one-1-py3-none-any.whl", folder))
"""


@pytest.fixture
def run(project):
    """Runs a job with requirements.txt. Gives what the package `one` says, and if it was stored."""
    project.write({"../python": QUICK_PYTHON, "requirements.txt": "one"})
    (project.outside / "python").chmod(0o755)
    project.stages(
        "- run: python -Ic 'import one' > seen",
        "platforms: cpu\nneeds: deps",
        f"wheels: {{deps: {{requirements: requirements.txt, python: {project.outside}/python}}}}",
    )

    def run(workspace=project, **env):
        workspace("run", "test", env=env)
        is_warm = workspace.result()["supplies"][-1]["reason"] == "from this machine's store"
        return workspace.read("seen").strip(), is_warm

    return run


def rebuild(project, folder, says):
    """Writes a wheel as a reproducible build does, with the name, size and time of the last."""
    files = inside(folder, wheel("one", "1", says=says))
    project.write(files)
    os.utime(project.root / next(iter(files)), (0, 0))


def test_what_pythonpath_or_the_workspace_has_is_installed_all_the_same(project, run):
    project.write(inside("wheels", wheel("one", "1")))
    project.write({
        "in-tree/one.egg-info/PKG-INFO": "Metadata-Version: 2.1\nName: one\nVersion: 1\n",
        "venv.py": "raise SystemExit(1)",
    })  # fmt: skip
    assert run(PIP_FIND_LINKS="wheels", PYTHONPATH="in-tree") == ("one 1", False)
    assert run(PIP_FIND_LINKS="wheels") == ("one 1", True)


def test_a_folder_of_links_counts_by_its_content(project, run):
    rebuild(project, "my wheels", "a")
    project.commit({"requirements.txt": "--no-index --find-links \\\n  'my wheels'\none"})
    assert run() == ("a", False)
    assert run(project.clone("other")) == ("a", True)
    rebuild(project, "my wheels", "b")
    assert run() == ("b", False)


def test_pips_configuration_counts_with_the_files_that_it_names(project, run):
    configuration = "[install]\nfind_links =\n  nowhere\n  ~/wheels\nconstraint = ../pins.txt\n"
    project.write({"../home/.config/pip/pip.conf": configuration, "../pins.txt": "one<2"})
    project.write(inside("../home/wheels", wheel("one", "2")))
    rebuild(project, "../home/wheels", "a")
    assert [run(), run()] == [("a", False), ("a", True)]
    rebuild(project, "../home/wheels", "b")
    assert run() == ("b", False)
    project.write({"../pins.txt": "one<3"})
    assert run() == ("one 2", False)


def test_no_setting_sends_a_package_elsewhere(project, run):
    project.write(inside("wheels", wheel("one", "1")))
    project.write({"pip.ini": "[global]\nuser = true\nprefix = elsewhere\nfind-links = wheels"})
    settings = {"PIP_CONFIG_FILE": "pip.ini", "PIP_TARGET": "elsewhere", "PIP_ROOT": "elsewhere"}
    assert run(**settings) == ("one 1", False) and not project.has("elsewhere")


def test_an_index_on_disk_is_read_every_time(project, run):
    project.write({"index/one/index.html": '<a href="one-1-py3-none-any.whl">one</a>'})
    del project.env["PIP_NO_INDEX"]
    for says in "ab":
        rebuild(project, "index/one", says)
        assert run(PIP_INDEX_URL=(project.root / "index").as_uri()) == (says, False)


def test_a_build_from_source_stands_only_under_the_same_variables(project, run):
    source = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]',
        "b.py": BACKEND,
    }
    for flavour in "ab":
        source |= inside(flavour, wheel("one", "1", says=flavour))
    project.write({"sources/one-1.zip": zipped(inside("one-1", source))})
    project.env |= {"PIP_FIND_LINKS": "sources", "PIP_NO_CACHE_DIR": "1"}
    assert [run(FLAVOUR=flavour) for flavour in "aba"] == [("a", False), ("b", False), ("a", True)]
