"""`bisect` finds the first bad commit, with as few runs as it can, in a checkout of its own."""

import json
import random
import signal

import pytest

from support.past import tell
from support.project import snapshot, wait_until

# Each run of `test` leaves its kernel in the file that LOG names.
MATRIX = """
ignore: docs
jobs:
  build: {platforms: cpu, outputs: out, stages: [run: "! grep -q unbuildable kernel && cp kernel out"]}
  test:
    platforms: cpu
    needs: build
    stages:
      - {name: compile, run: "! grep -q typo out"}
      - {name: check, each: tests/*, run: 'bash check.sh "${{ each }}"'}
"""
CHECK = """
test "$1" != tests/a || cat out >> "$OUTSIDE/log"
if test -e "$OUTSIDE/hook"; then source "$OUTSIDE/hook"; fi
! grep -q "breaks-${1#tests/}" out
"""


def set_up(project):
    project.env["OUTSIDE"] = str(project.outside)
    project.matrix(MATRIX)
    files = {"check.sh": CHECK, "tests/a": "", "tests/b": "", ".gitignore": "/out"}
    return project.commit(files | {"kernel": "start\n"})


def commits(project, *kernels):
    return [project.commit({"kernel": f"{n} {text}\n"}) for n, text in enumerate(kernels)]


def bisect(project, good, *arguments, code=0):
    tell(project, log="")
    done = project("bisect", f"{good}..HEAD", "test", "--json", *arguments, code=code)
    return json.loads(done.out) if code < 2 else done.err


def runs(project):
    return (project.outside / "log").read_text().splitlines()


def test_it_runs_only_commits_that_differ_and_leaves_the_users_files_alone(project):
    good = set_up(project)
    changes = []
    for number in range(8):
        changes.append(project.commit({"kernel": f"{number} {'breaks-a' * (number >= 5)}\n"}))
        for page in range(3):
            project.commit({"docs/page": f"{number} {page}"})
    culprit = changes[5]
    project.write({"kernel": "not committed", "notes": "untracked"})
    project.git("status")
    before = snapshot(project.root)

    found = bisect(project, good)
    assert (found["first_bad"], found["commits"]) == (culprit, 32)
    assert len(runs(project)) == len(set(runs(project))) == found["runs"] == 4
    assert snapshot(project.root) == before
    assert json.loads(project("history", "--json").out)["runs"] == []
    assert not list(project.store.parents[1].glob("copies/*/"))

    assert bisect(project, good)["first_bad"] == culprit and runs(project) == []
    assert bisect(project, good, "--fresh")["runs"] == 4
    assert culprit in project("bisect", f"{good}..", "test").out


def test_it_takes_what_the_history_knows(project):
    good = set_up(project)
    commits(project, "", "", "")
    project("run", "test")
    (culprit,) = commits(project, "breaks-a")
    project("run", "test", code=1)
    commits(project, "breaks-a too", "breaks-a still")
    project("run", "test", code=1)
    # It takes one run to see that the culprit's failure was no flake.
    assert bisect(project, good)["first_bad"] == culprit and runs(project) == ["0 breaks-a"]


@pytest.mark.parametrize(
    ("hook", "env"),
    [
        ('test "$1" != tests/b || exit 1', {}),
        ('test "$1" != tests/a || exit 1', {}),
        ("exit 1", {"CFLAGS": "-bad"}),
    ],
    ids=["another-test", "flake", "variables"],
)
def test_a_failure_in_the_history_that_is_not_the_sought_one_takes_no_blame(project, hook, env):
    good = set_up(project)
    commits(project, "", "")
    tell(project, hook=hook)
    project("run", "test", code=1, env=env)
    tell(project, hook=None)
    *_, culprit, _ = commits(project, "later", "later", "breaks-a", "breaks-a")
    assert bisect(project, good)["first_bad"] == culprit


def test_nor_does_a_flake_just_before_the_culprit_or_at_the_bad_commit(project):
    good = set_up(project)
    commits(project, "", "")
    tell(project, hook='test "$1" != tests/a || exit 1')
    project("run", "test", code=1)
    tell(project, hook=None)
    for _ in range(2):
        assert "does not come again" in bisect(project, good, code=2)
    commits(project, "flakes")
    tell(project, hook='test "$1" != tests/a || exit 1')
    project("run", "test", code=1)
    tell(project, hook=None)
    culprit, _ = commits(project, "breaks-a", "breaks-a")
    assert bisect(project, good)["first_bad"] == culprit


def test_another_test_of_the_same_item_takes_no_blame(project):
    project.stages(
        "- {each: [test_a.py], run: 'pytest ${{ each }} --junitxml=r.xml', junit: r.xml}"
    )
    good, *_, culprit = (
        project.commit({"test_a.py": f"def test_a(): assert {a}\ndef test_b(): assert {b}"})
        for a, b in ((1, 1), (2, 1), (3, 0), (4, 1), (0, 1))
    )
    assert bisect(project, good)["first_bad"] == culprit


def test_a_failure_that_is_quarantined_at_a_commit_does_not_count_there(project):
    set_up(project)
    project.matrix("quarantine: [{tests: [tests/a], reason: r, until: 2999-01-01}]" + MATRIX)
    good, *_ = commits(project, "breaks-a", "breaks-a", "breaks-a breaks-b", "breaks-a")
    project.matrix(MATRIX)
    (culprit,) = commits(project, "breaks-a still")
    assert bisect(project, good)["first_bad"] == culprit


def test_a_stage_that_is_newer_than_a_commit_has_not_failed_there(project):
    set_up(project)
    project.matrix(MATRIX.partition("      - {name: check")[0])
    good, *_ = commits(project, "breaks-a", "breaks-a", "typo", "breaks-a")
    project.matrix(MATRIX)
    culprit = project.commit()
    assert bisect(project, good)["first_bad"] == culprit


def test_a_slowdown_is_judged_against_the_level_from_before_the_range(project):
    metric = "{from: output, regex: '(\\d+)$', unit: ms, max-regression: 5%}"
    project.stages(f"- {{run: cat kernel, metrics: {{time: {metric}}}}}")
    good = project.commit({"kernel": "100"})
    project.git("switch", "--create", "topic")
    _, culprit, _ = commits(project, 100, 120, 120)
    assert "nothing that is selected fails" in bisect(project, good, code=2)
    project.git("switch", "main")
    for _ in range(5):
        project("run", "test")
    project.git("switch", "topic")
    assert bisect(project, good)["runs"] == 3  # What could not be judged before counts for nothing.
    for code in (1, 1, 1, 1, 1, 0):
        commits(project, f"{code} 120")
        project("run", "test", code=code)
    project.git("switch", "main")
    project.git("merge", "--no-ff", "topic")
    assert bisect(project, good)["first_bad"] == culprit


def test_it_ends_although_another_run_learns_an_input_meanwhile(project):
    set_up(project)
    good = project.commit({"docs/rules": ""})
    culprit = commits(project, "", "", "breaks-a", "breaks-a")[2]
    tell(project, log="", hook='until test -e "$OUTSIDE/go"; do sleep 0.05; done')
    process = project.start("bisect", f"{good}..HEAD", "test", "--json")
    wait_until(lambda: runs(project))
    project.write({"check.sh": "cat docs/rules"})
    project("run", "test")
    tell(project, go="")
    assert json.loads(process.communicate()[0])["first_bad"] == culprit


def test_with_test_only_that_test_is_run_and_judged(project):
    good = set_up(project)
    first, _, second, _ = commits(project, *["breaks-a"] * 2, *["breaks-a breaks-b"] * 2)
    assert bisect(project, good, "--test", "*/b")["first_bad"] == second and runs(project) == []
    assert bisect(project, good)["first_bad"] == first


def test_a_test_that_is_newer_than_a_commit_has_not_failed_there(project):
    good = set_up(project)
    commits(project, "breaks-c", "breaks-c")
    added = project.commit({"tests/c": ""})
    commits(project, "breaks-c")
    assert bisect(project, good, "--test", "tests/c")["first_bad"] == added


@pytest.mark.parametrize("arguments", [[], ["--test", "tests/a"]])
def test_it_steps_over_commits_that_cannot_be_built(project, arguments):
    good = set_up(project)
    commits(project, "", "unbuildable", "typo")
    project.commit({".github/ci-driver.yaml": "jobs: ["})
    project.matrix(MATRIX)
    _, culprit, *_ = commits(project, "", "breaks-a", "typo breaks-a", "breaks-a")
    assert bisect(project, good, *arguments)["first_bad"] == culprit


def test_it_blames_no_commit_that_an_unbuildable_one_may_be_hiding_behind(project):
    good = set_up(project)
    _, *suspects = commits(project, "", "unbuildable", "typo", "breaks-a")
    found = bisect(project, good, code=1)
    assert (found["first_bad"], found["candidates"]) == (None, suspects)


def test_it_goes_into_a_merged_branch(project):
    good = set_up(project)
    project.git("switch", "--create", "topic")
    _, culprit, _ = commits(project, "", "breaks-a", "breaks-a")
    project.git("switch", "main")
    project.commit({"other": ""})
    project.git("merge", "--no-ff", "topic")
    project.commit({"other": "later"})
    assert bisect(project, good)["first_bad"] == culprit


def test_it_checks_out_submodules_and_tries_commits_from_before_the_matrix(project):
    library = project.outside / "library"
    project.git("init", "--initial-branch=main", library)
    for text in ("good", "good too", "bad"):
        (library / "state").write_text(text)
        project.git("add", "state", cwd=library)
        project.git("commit", "--message", text, cwd=library)
    project.commit()
    project.git("submodule", "add", library, "library")
    bumps = []
    for revision in ("main~2", "main~1", "main"):
        project.git("checkout", revision, cwd=project.root / "library")
        bumps.append(project.commit())
    project.stages("- run: grep good library/state")
    project.commit()
    assert bisect(project, bumps[0])["first_bad"] == bumps[2]


def test_what_a_cell_opens_without_declaring_it_counts(project):
    set_up(project)
    good = project.commit({"docs/rules": "good", "check.sh": "grep -q good docs/rules"})
    project.commit({"kernel": "other"})
    project.commit({"docs/page": ""})
    culprit = project.commit({"docs/rules": "bad"})
    project.commit({"docs/page": "more"})
    assert bisect(project, good)["first_bad"] == culprit


# The test `a` fails the first time that it meets each kernel.
FLAKES = 'test "$1" != tests/a || test "$(grep -cxf out "$OUTSIDE/log")" -gt 1 || exit 1'


def test_a_test_that_is_known_to_be_flaky_is_repeated(project):
    good = set_up(project)
    tell(project, hook=FLAKES)
    project("run", "test", code=1)
    project("run", "test")
    *_, culprit, _ = commits(project, "", "", "", "breaks-a", "breaks-a")
    assert bisect(project, good)["first_bad"] == culprit


def test_it_finds_where_a_test_began_to_fail_at_times(project):
    good = set_up(project)
    tell(
        project, hook='! grep -q racy out || test "$(grep -cxf out "$OUTSIDE/log")" != 2 || exit 1'
    )
    _, _, culprit, _ = commits(project, "", "", "racy", "racy")
    assert "add --repeat" in bisect(project, good, code=2)
    assert bisect(project, good, "--repeat", 3, "--fresh")["first_bad"] == culprit


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_can_be_interrupted_and_goes_on(project, ending):
    good = set_up(project)
    culprit = commits(project, *[""] * 5, *["breaks-a"] * 3)[5]
    tell(project, log="", hook='test "$(wc -l < "$OUTSIDE/log")" -lt 3 || sleep 60')
    process = project.start("bisect", f"{good}..HEAD", "test")
    wait_until(lambda: len(runs(project)) == 3)
    assert (
        "is running on this checkout already" in project("bisect", f"{good}..", "test", code=2).err
    )
    process.send_signal(ending)
    process.communicate()
    assert process.returncode in (128 + ending, -ending)
    finished = runs(project)[:2]
    tell(project, hook=None)
    assert bisect(project, good)["first_bad"] == culprit
    assert runs(project) and not set(finished) & set(runs(project))


def test_a_range_that_has_no_answer_is_refused(project):
    good = set_up(project)
    commits(project, "", "")
    assert "nothing that is selected fails" in bisect(project, good, code=2)
    bad, _ = commits(project, "breaks-a", "breaks-a")
    assert f"the good commit {bad[:10]} fails too" in bisect(project, bad, code=2)
    same = project.git("rev-parse", "HEAD")
    project.commit({"docs/page": ""})
    assert "no commit in the range changes what it reads" in bisect(project, same, code=2)
    commits(project, "unbuildable")
    assert "does not get as far" in bisect(project, good, code=2)
    assert "write GOOD..BAD" in project("bisect", "HEAD", "test", code=2).err
    assert "must be an ancestor" in project("bisect", f"HEAD..{good}", "test", code=2).err
    assert "selects no cell" in project("bisect", f"{good}..HEAD", "tset", code=2).err


@pytest.mark.parametrize("seed", range(2))
def test_model_the_culprit_is_always_among_the_candidates(project, seed):
    chance = random.Random(seed)
    good = set_up(project)
    position = chance.randrange(10)
    kernels = [
        f"{'breaks-b' * (n >= position)} {chance.choice(['', '', 'typo', 'unbuildable'])}"
        for n in range(10)
    ]
    made = commits(project, *kernels, "breaks-b")
    process = project.start("bisect", f"{good}..HEAD", "test", "--json")
    candidates = json.loads(process.communicate()[0])["candidates"]
    assert made[position] in candidates
    assert all(kernels[made.index(commit)].endswith(("typo", "able")) for commit in candidates[:-1])
