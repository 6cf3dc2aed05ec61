import pytest

MATRIX = """
platforms:
  cpu: {runs-on: label}
  amd: {runs-on: label, gpu: gfx942, env: {P: platform-env}}
env: {T: top-env}
ignore: [docs]
areas: {a: a, b: b}
wheels: {tools: {requirements: docs/requirements.txt}}
caches:
  llvm:
    path: llvm
    key: a/pin
    platform: amd
    salt: salt
    timeout: 4h
    setup: [uses: someone/tool@1111111111111111111111111111111111111111]
    stages: [{name: building, run: "mkdir -p ${{ workspace }}/llvm cache-flag"}]
jobs:
  build: {platforms: cpu, areas: a, outputs: out, stages: [run: make build-flag]}
  test:
    platforms: amd
    areas: b
    needs: [build, llvm, tools]
    stages:
      - {run: nightly-only, if: tier == 'nightly'}
      - {each: "b/*.c", run: "cc ${{ endsWith(each, 'x.c') && 'rare-flag' || '' }}"}
"""
ALL = {"llvm@amd", "build@cpu", "test@amd"}


@pytest.fixture
def before(project):
    project.matrix(MATRIX)
    project.commit(
        {"a/pin": "1", "a/x": "", "b/x.c": "", "docs/requirements.txt": "", "docs/x": ""}
    )
    return project.plan().fingerprints


def altered(project, before, **options):
    return {id for id, after in project.plan(**options).fingerprints.items() if after != before[id]}


@pytest.mark.parametrize(
    ("path", "cells"),
    [
        ("a/x", {"build@cpu", "test@amd"}),
        ("a/pin", ALL),
        ("b/new", {"test@amd"}),
        ("unclaimed", {"build@cpu", "test@amd"}),
        ("docs/requirements.txt", {"test@amd"}),
        ("docs/x", set()),
        ("out/product", set()),
        ("llvm/product", set()),
        (".github/workflows/ci.yml", set()),
    ],
)
def test_files(project, before, path, cells):
    project.write({path: "edited"})
    assert altered(project, before) == cells


@pytest.mark.parametrize(
    ("old", "new", "cells"),
    [
        ("label", "other-label", {"build@cpu", "test@amd"}),
        ("gpu: gfx942,", "gpu: gfx942, setup: [run: pip install x],", {"llvm@amd", "test@amd"}),
        ("jobs:", "# A comment\njobs:", set()),
        ("nightly-only", "still-nightly-only", set()),
        ("building", "renamed", set()),
        ("4h", "5h", set()),
        ("1" * 40, "2" * 40, set()),
        ("top-env", "edited", {"build@cpu", "test@amd"}),
        ("platform-env", "edited", {"test@amd"}),
        ("gfx942", "gfx950", {"test@amd"}),
        ("rare-flag", "edited", {"test@amd"}),
        ("build-flag", "edited", {"build@cpu", "test@amd"}),
        ("cache-flag", "edited", {"llvm@amd", "test@amd"}),
        ("salt: salt", "salt: more", {"llvm@amd", "test@amd"}),
    ],
)
def test_definitions(project, before, old, new, cells):
    project.matrix(MATRIX.replace(old, new))
    assert altered(project, before) == cells


def test_the_checkouts_place_and_history_do_not_count(project, before):
    project.git("commit", "--amend", "--message", "Reworded")
    project.root = project.root.rename(project.outside / "moved")
    assert altered(project, before, env={"GITHUB_ACTIONS": "true"}) == set()


def test_a_caches_key_is_the_same_in_every_tier(project, before):
    assert project.plan("--event-name", "schedule")["llvm@amd"]["fingerprint"] == before["llvm@amd"]
