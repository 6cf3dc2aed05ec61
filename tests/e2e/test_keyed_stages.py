"""What `reuse-tests` adds to `check`, to a plan and to the result of the job that it needs."""

import io
import json
import zipfile

import pytest

KEYED = """
ignore: [docs]
areas: {compiler: compiler, runtime: runtime}
jobs:
  build:
    platforms: cpu
    areas: compiler
    outputs: out
    stages: [run: mkdir out && cp compiler/* out && ln -s keys out/link]
  test:
    platforms: cpu
    areas: runtime
    needs: build
    stages:
      - {run: ./set-up, prepares: true}
      - run: ./suite "$CI_DRIVER_TESTS"
        reuse-tests: {keys: out/link, covers: [docs/data, "!docs/data/*.md"]}
"""


def warnings(project):
    findings = json.loads(project("check", "--json").out)["findings"]
    return [finding["message"] for finding in findings]


def manifest(project):
    (file,) = (project.root / ".ci-driver").rglob("outputs.json")
    return json.loads(file.read_text())


def test_check_says_what_keeps_a_cell_from_being_cut_off(project):
    project.matrix("""
        platforms: {cpu: {runs-on: x}}
        jobs:
          test:
            after: [run: ./upload]
            stages:
              - {run: ./set-up, prepares: true}
              - {name: lint, run: ./lint}
              - {run: ./dump, if: failure()}
              - {run: ./soak, if: tier == 'nightly'}
              - {recipe: pytest, reuse-tests: {traces: src}}
              - {recipe: ctest, reuse-tests: {covers: src}}
    """)
    assert warnings(project) == [
        "'after' makes 'test' take a runner even when no test is left",
        "stage 'lint' makes 'test' take a runner even when no test is left",
        "with no 'keys' and no 'each', every test depends on all that 'covers' matches",
    ]


@pytest.mark.parametrize(
    ("condition", "follows_a_pass"),
    [("failure() && env.A", False), ("failure() || env.A", True), ("hashFiles('a')", True)],
)
def test_an_after_step_for_failures_keeps_no_cell_from_being_cut_off(
    project, condition, follows_a_pass
):
    stage = "- {each: [a, b], run: ./check, reuse-tests: {covers: src}}"
    after = f'after: [{{run: ./upload, if: "{condition}"}}]'
    project.stages(stage, after, top="platforms: {cpu: {runs-on: x}}")
    assert len(warnings(project)) == follows_a_pass


def test_check_says_that_a_job_that_may_fail_reuses_no_tests(project):
    stage = "- {each: [a, b], run: ./check, reuse-tests: {covers: src}}"
    project.stages(stage, "allow-failure: true", top="platforms: {cpu: {runs-on: x}}")
    assert warnings(project) == ["'test' reuses no tests"]


def test_a_keyed_stage_needs_no_shard_index(project):
    stage = "- {each: [a, b], run: ./check, reuse-tests: {covers: src}}"
    project.stages(stage, "shards: 2", top="platforms: {cpu: {runs-on: x}}")
    assert warnings(project) == []


@pytest.mark.parametrize(("path", "is_read"), [("docs/data/a", True), ("docs/data/a.md", False)])
def test_a_covered_file_is_an_input_even_if_it_is_ignored(project, path, is_read):
    project.matrix(KEYED)
    project.commit({"compiler/keys": "", "runtime/a": ""})
    before = project.plan()
    project.write({path: "new"})
    after = project.plan()
    assert ("test@cpu" in after.running) == is_read
    assert (after["test@cpu"]["fingerprint"] != before["test@cpu"]["fingerprint"]) == is_read


@pytest.mark.parametrize(
    ("old", "new", "cell"),
    [
        ("prepares: true", "prepares: false", "test@cpu"),
        ("*.md", "*.txt", "test@cpu"),
        ("covers:", "select: --all, covers:", "test@cpu"),
        ("keys: out/link", "keys: out/keys", "build@cpu"),
    ],
)
def test_each_key_is_in_a_fingerprint(project, old, new, cell):
    project.matrix(KEYED)
    project.commit()
    before = project.plan()[cell]["fingerprint"]
    project.matrix(KEYED.replace(old, new))
    assert project.plan()[cell]["fingerprint"] != before


def test_the_manifest_has_the_keys_file_that_a_dependant_names(project):
    project.matrix(KEYED)
    project.commit({"compiler/keys": '{"test": "a"}\n', "compiler/module": ""})
    project("run", "build")
    made = manifest(project)
    assert [path for path, _ in made["files"]] == ["out/keys", "out/link", "out/module"]
    assert made["links"] == [["out/link", "out/keys"]]
    assert made["keys"] == [["out/link", '{"test": "a"}\n']]


def zipped(files, year=2020, mode=0o644, compression=zipfile.ZIP_STORED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            entry = zipfile.ZipInfo(name, (year, 1, 1, 0, 0, 0))
            entry.external_attr = (0o100000 | mode) << 16
            archive.writestr(entry, text, compression)
    return data.getvalue()


def test_a_wheel_counts_by_the_files_in_it(project):
    files = {"p/é.py": "first", "p/b.py": "second"}
    same = [
        zipped(files),
        zipped(files, year=2021),
        zipped(dict(reversed(files.items()))),
        zipped(files, compression=zipfile.ZIP_DEFLATED),
    ]
    others = [
        zipped(files, mode=0o755),
        zipped(files | {"p/b.py": "edited"}),
        zipped(files | {"p/empty.py": ""}),
        zipped({"p/a.py": "first", "p/b.py": "second"}),
        zipped(files).replace(b"first", b"wrong"),
        zipped(files, year=2021).replace(b"first", b"wrong"),
        zipped(files)[:-30],
        b"",
    ]
    project.stages("- run: cp -r given out", "platforms: cpu\noutputs: out")
    project.write({f"given/{n:02}.whl": data for n, data in enumerate(same + others)})
    project("run")
    digests = [digest for _, digest in manifest(project)["files"]]
    assert len(set(digests[: len(same)])) == 1
    assert len(set(digests)) == 1 + len(others)
