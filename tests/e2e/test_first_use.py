"""`init` and `schema`."""

import copy
import json
import re

import jsonschema
import pytest

import yaml
from support.project import ROOT
from support.wheels import inside, wheel

WORKFLOW = """
on: push
jobs:
  a: {runs-on: ubuntu-22.04}
  b: {runs-on: [self-hosted, Linux, rdna4]}
  c: {runs-on: "${{ matrix.os }}", strategy: {matrix: {os: [linux-mi325-1gpu, macos-14]}}}
"""
CMAKE = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(a NONE)\nenable_testing()\nadd_test(NAME t COMMAND true)"
}
PYTHON = {
    "tests/test_a.py": "def test_a(): pass",
    "requirements.txt": "--find-links wheels\ndep\n",
} | inside("wheels", wheel("dep", "1"))
LIT = {
    "lit tests/lit.cfg.py": "import lit.formats\nconfig.test_format = lit.formats.ShTest()\nconfig.suffixes = ['.t']",
    "lit tests/a.t": "RUN: true",
}


@pytest.mark.parametrize(
    ("files", "jobs"),
    [
        ({}, {"test"}),
        (CMAKE | {"README.md": "", ".gitmodules": "", "third_party/x/test_x.py": ""}, {"cmake"}),
        (CMAKE | {"test/lit.cfg.py": "", "test/lit.site.cfg.py.in": ""}, {"cmake"}),
        (CMAKE | PYTHON | LIT | {"pyproject.toml": "", "docs/a.rst": ""}, {"cmake", "python"}),
    ],
)
def test_what_init_writes_passes_check_without_a_warning(project, files, jobs):
    project.commit(files)
    said = project("init").out
    assert "ci-driver generate" in said and "git init" not in said
    assert ("replace `make test`" in said) == (jobs == {"test"})
    assert project("check").err == ""
    assert project.plan("--event-name", "push").jobs == jobs
    project("generate")


@pytest.mark.iree  # It takes pytest and lit from the index.
def test_from_init_to_a_green_gate(project):
    project.allow_the_index()
    project.commit(CMAKE | PYTHON | LIT)
    project("init")
    project("run", "cpu")
    assert [project.result(cell)["tests"]["passed"] for cell in ("cmake@cpu", "python@cpu")] == [
        1,
        2,
    ]
    project("report")


def test_init_reads_runners_from_the_workflows_and_keeps_out_of_their_way(project):
    project.git("init", "--initial-branch=master")
    project.commit({".github/workflows/ci.yml": WORKFLOW, ".github/workflows/broken.yml": "{"})
    assert "driver-gate" in project("init").out
    matrix = yaml.safe_load(project.read(".github/ci-driver.yaml"))
    assert matrix["platforms"] == {
        "cpu": {"runs-on": "ubuntu-22.04"},
        "rdna4": {"runs-on": ["self-hosted", "Linux", "rdna4"], "gpu": "gfx1201"},
        "mi325": {"runs-on": ["linux-mi325-1gpu"], "gpu": "gfx942"},
    }
    assert matrix["branches"] == ["master"]
    project("generate")
    assert project.read(".github/workflows/ci.yml") == WORKFLOW


@pytest.mark.parametrize(
    ("files", "ignored"),
    [
        ({"setup.py": "url = 'https://example.org/docs/'"}, ["README.md", "docs/**/*.md"]),
        ({"docs/test_examples.py": ""}, ["README.md"]),
        ({"CMakeLists.txt": "add_subdirectory(docs)"}, ["README.md"]),
        ({"tests/test_a.py": "ROOT / 'docs' / 'a.md'; open('README.md')"}, None),
        ({"tests/test_a.py": "ROOT.rglob('*.md')"}, None),
        ({"tests/lit.cfg.py": "config.suffixes = ['.md']"}, None),
        ({"pytest.ini": "[pytest]\naddopts = --markdown-docs"}, None),
    ],
)
def test_init_ignores_only_prose_that_nothing_reads(project, files, ignored):
    project.write({"README.md": "", "docs/a.md": "", "tests/data/expected.md": ""} | files)
    project("init")
    assert yaml.safe_load(project.read(".github/ci-driver.yaml")).get("ignore") == ignored


@pytest.mark.parametrize("readme", ['"README.md"', "{file = 'README.md', content-type = 'x'}"])
def test_init_reads_the_readme_and_the_tests_extra_from_pyproject(project, readme):
    extras = "[project.optional-dependencies]\ndocs = []\ndev = [\n  'a',\n]\n[tool.x]\ntest = 1"
    pyproject = f"[project]\nreadme = {readme}\n{extras}"
    project.commit({"pyproject.toml": pyproject, "README.md": "", "NEWS.md": ""})
    project("init")
    assert project("check").err == ""
    assert project.plan(changed=["README.md"]).running == {"python@cpu"}
    assert project.plan(changed=["NEWS.md"]).running == set()
    assert "--editable '.[dev]'" in project("run", "--dry-run").out


@pytest.mark.parametrize(
    ("pyproject", "install"),
    [
        ("[project]\noptional-dependencies.test = []", "pip install --editable '.[test]'"),
        ("[project.optional-dependencies]\n'dev' = [\n['x']]", "pip install --editable '.[dev]'"),
        ("# [tool.uv]\n[tool.uvicorn]", "pip install --editable ."),
    ],
)
def test_init_reads_pyproject_as_toml(project, pyproject, install):
    project.write({"pyproject.toml": pyproject})
    project("init")
    assert f"run: {install}\n" in project.read(".github/ci-driver.yaml")


def test_init_names_an_error_in_pyproject(project):
    project.write({"pyproject.toml": "[project]\n[\n"})
    assert "pyproject.toml, whose settings are left out: line 2" in project("init").out


def test_init_outside_a_repository_says_to_make_one(project):
    assert "run `git init`" in project("init").out


def test_init_never_overwrites_a_matrix(project):
    project.write({".github/ci-driver.yaml": "mine"})
    assert "is there already" in project("init", code=2).err
    assert project.read(".github/ci-driver.yaml") == "mine"


@pytest.fixture
def schema(project):
    return json.loads(project("schema").out)


def test_the_schema_takes_every_matrix_of_this_project_and_refuses_a_typo(schema):
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    texts = [
        path.read_text()
        for pattern in (
            "matrices/*.yaml",
            "examples/*/.github/*.yaml",
            "tests/golden/matrices/*.yaml",
            ".github/*.yaml",
        )
        for path in ROOT.glob(pattern)
    ]
    assert len(texts) > 6
    for text in texts:
        validator.validate(yaml.safe_load(text))
        assert not validator.is_valid(
            yaml.safe_load(text.replace("stages:", "stagse:").replace("workflow:", "wrokflow:"))
        )


def closed_maps(schema, node, place=()):
    """Each map with fixed keys: a way to it from the root, and its keys."""
    node = schema["definitions"]["stage"] if "$ref" in node else node
    if node.get("additionalProperties") is False:
        yield place, set(node["properties"])
    for key, value in node.get("properties", {}).items():
        yield from closed_maps(schema, value, (*place, key))
    if isinstance(node.get("additionalProperties"), dict):
        yield from closed_maps(schema, node["additionalProperties"], (*place, "cpu"))
    for other in [*node.get("anyOf", []), *[node.get("items")] * ("items" in node)]:
        yield from closed_maps(schema, other, place)


def test_the_schema_has_just_the_keys_that_the_loader_takes(project, schema):
    def choices(place, **beside):
        matrix = node = {"version": 1, "platforms": {"cpu": {}}}
        for key in place:
            node = node.setdefault(key, {})
        node |= copy.deepcopy(beside) | {"zzzzzzzz": 0}
        project.write({".github/ci-driver.yaml": json.dumps(matrix)})
        (hint,) = [
            f["hint"]
            for f in json.loads(project("check", "--json", code=2).out)["findings"]
            if "zzzzzzzz" in f["message"]
        ]
        return set(re.split(r", ", hint.partition("choices: ")[2]))

    # Some keys are valid only beside another.
    variants = {
        "assets": [{"git": "g"}],
        "driver": [{"url": "u"}, {"git": "g"}],
        "metrics": [{"from": "size"}, {"from": "output"}],
        "jobs": [{"workflow": "w.yml"}],
        "platforms": [{"gpu": "gfx942"}],
        "stages": [{"recipe": "lit"}],
    }
    maps = dict(closed_maps(schema, schema))
    assert len(maps) > 15
    for place, keys in maps.items():
        kind = next((key for key in reversed(place) if key != "cpu"), "")
        extra = [] if place[:1] == ("jobs",) and kind == "platforms" else variants.get(kind, [])
        assert (
            set().union(choices(place), *(choices(place, **beside) for beside in extra)) == keys
        ), place


def test_init_in_a_repository_with_no_commit_yet(project):
    project.git("init", "--initial-branch=trunk")
    project.write({"pyproject.toml": "[tool.uv]", "lit.cfg.py": "", "test_a.py": ""})
    project("init")
    text = project.read(".github/ci-driver.yaml")
    assert "version: 1\nbranches: [trunk]\n\n#" in text and "\n\n\n" not in text
    assert "uv pip install" in text and "recipe: pytest" not in text
