"""`import`: what it makes of each construct, and what it refuses. test_import_act.py runs the result."""

import json
import shutil
import subprocess
import textwrap

import pytest

import yaml
from support.project import RIGS, ROOT

CHECKOUT = {"uses": "actions/checkout@v4"}
MAKE = {"run": "make check"}
PYTHON = {"uses": "actions/setup-python@v5"}


def job(*steps, **keys):
    keys = {name.replace("_", "-").rstrip("-"): value for name, value in keys.items()}
    return {"runs-on": "ubuntu-24.04", "steps": [CHECKOUT, *(steps or [MAKE])]} | keys


def workflow(on="pull_request", **jobs):
    return {"on": on, "jobs": jobs or {"test": job()}}


class Imported(dict):
    """The matrix. `told` has the JSON of each old job, by its name."""

    def fate(self, name="test"):
        return self.told[name]["as"]

    def notes(self, name="test"):
        return " ".join(self.told[name]["notes"])


def imported(project, files=None, *arguments, code=0, **workflows):
    """Imports the workflows, which are texts or values. The result must pass `check` and generate."""
    texts = {
        f".github/workflows/{name}.yml": text
        if isinstance(text, (str, bytes))
        else yaml.safe_dump(text, sort_keys=False)
        for name, text in workflows.items()
    }
    project.commit(texts | (files or {}))
    said = project("import", "--json", "--no-binary", *arguments, code=code)
    assert project.git("diff", "--name-only") == "", "an old file has changed"
    project("check")
    project("generate")
    project.commit()
    result = Imported(yaml.safe_load(project.read(".github/ci-driver.yaml")))
    result.json, result.err = json.loads(said.out), said.err
    result.told = {entry["name"]: entry for entry in result.json["jobs"]}
    return result


def pushed(project, ref):
    return project.plan(*project.event("push", {"ref": ref})).jobs


def requested(project, *changed, **fields):
    request = {"base": {"ref": "main"}, "head": {"ref": "topic"}} | fields
    return project.plan(*project.pull_request(**request), changed=changed or ["src/a.c"]).jobs


@pytest.mark.rig
def test_an_import_has_no_finding_from_actionlint(project):
    shutil.copytree(ROOT / "tests/e2e/import_project", project.root, dirs_exist_ok=True)
    imported(project, {".github/actionlint.yaml": "self-hosted-runner: {labels: [linux-mi325]}"})
    files = [
        *project.root.glob(".github/workflows/driver*"),
        *project.root.glob(".github/workflows/kept*"),
    ]
    done = subprocess.run(
        [RIGS / "actionlint", *files], cwd=project.root, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_stages_run_locally_with_the_files_of_their_needs(project):
    upload = {
        "uses": "actions/upload-artifact@v4",
        "with": {"name": "wheel-${{ matrix.py }}", "path": "dist/*.whl"},
    }
    download = {
        "uses": "actions/download-artifact@v4",
        "with": {"name": "wheel-${{ matrix.py }}", "path": "in"},
    }
    strategy = {"matrix": {"py": ["3.10", "3.12"]}}
    build = job(
        {"run": "mkdir -p dist && echo ${{ matrix.py }} > dist/a.whl"}, upload, strategy=strategy
    )
    test = job(
        download,
        {"run": 'test "$(cat in/a.whl)" = ${{ matrix.py }}'},
        strategy=strategy,
        needs="build",
    )
    matrix = imported(project, ci=workflow(build=build, test=test))
    assert (
        matrix["jobs"]["build"]["outputs"] == ["dist/*.whl"]
        and "after" not in matrix["jobs"]["build"]
    )
    project("run", "test")


def test_it_replaces_a_matrix_only_with_force(project):
    kept = workflow(test=job(services={"db": {"image": "redis"}}))
    imported(project, ci=kept)
    first = project.read(".github/ci-driver.yaml")
    project.write({".github/ci-driver.yaml": "mine"})
    assert (
        "--force" in project("import", code=2).err
        and project.read(".github/ci-driver.yaml") == "mine"
    )
    project("import", "--force", "--no-binary")
    assert (
        project.git("status", "--short") == "" and project.read(".github/ci-driver.yaml") == first
    )


def test_a_kept_job_takes_no_file_of_the_users(project):
    mine = workflow("workflow_dispatch")
    matrix = imported(project, ci=workflow(test=job(concurrency="gpu")), **{"kept-test": mine})
    assert matrix["jobs"]["test"]["workflow"] == "kept-test-2.yml"


def test_only_the_named_workflows_are_imported(project):
    matrix = imported(
        project, {}, ".github/workflows/a.yml", a=workflow(one=job()), b=workflow(two=job())
    )
    assert list(matrix["jobs"]) == list(matrix.told) == ["one"]
    assert "did you mean 'b.yml'" in project("import", "--force", "b.yaml", code=2).err


def test_with_no_ci_nothing_is_written(project):
    assert "no hand-written workflow" in project("import", code=2).err
    project.commit({".github/workflows/bot.yml": json.dumps(workflow("issues"))})
    assert "no matrix was written" in project("import", code=2).err
    assert project.git("status", "--short") == ""


def test_init_imports_where_there_are_workflows(project):
    project.commit({".github/workflows/test.yml": json.dumps(workflow()), "CMakeLists.txt": ""})
    assert "can go" in project("init", "--no-binary").out
    assert "run: make check" in project.read(".github/ci-driver.yaml")


@pytest.mark.parametrize(
    "text, error",
    [
        ("on: push\njobs: [", "2:8: error: bad YAML"),
        ("on: psuh\njobs: {a: {runs-on: x, steps: [run: a]}}", "1:5: error: unknown event 'psuh'"),
        ("on: push\njobs: {a: {steps: [run: a]}}", "2:8: error: job 'a' needs 'runs-on'"),
        (
            "on: push\njobs: {a: {runs-on: x, steps: [{run: a, uses: b/c@1}]}}",
            "2:33: error: a step with 'uses'",
        ),
        (
            "on: push\njobs: {a: {runs-on: x, needs: b, steps: [run: a]}}",
            "2:31: error: unknown job 'b'",
        ),
        (
            "on: push\njobs: {a: {runs-on: x, needs: a, steps: [run: a]}}",
            "2:31: error: needs form a cycle",
        ),
        (
            "on: push\njobs: {a: {runs-on: x, if: a =, steps: [run: a]}}",
            "2:30: error: bad expression",
        ),
        (
            "on: push\njobs: {a: {runs-on: x, if: env.A, steps: [run: a]}}",
            "2:28: error: GitHub has no 'env'",
        ),
        (
            "on: push\njobs: {a: {uses: ./.github/workflows/none.yml}}",
            "2:18: error: there is no such workflow",
        ),
        (
            "on: push\njobs: {a: {uses: ./.github/workflows/good.yml}}",
            "2:18: error: that workflow is not reusable",
        ),
        (
            "on: [push, workflow_call]\njobs: {a: {uses: ./.github/workflows/bad.yml}}",
            "2:18: error: calls form a cycle",
        ),
        (
            "on: push\njobs: {a: {runs-on: x, env: {A: '${{ env.A }}'}, steps: [run: a]}}",
            "2:38: error: GitHub has no 'env'",
        ),
        (
            "on: push\npermissions: {contents: rw}\njobs: {a: {runs-on: x, steps: [run: a]}}",
            "2:25: error: this is no level",
        ),
        (
            "on: {schedule: [cron: daily]}\njobs: {a: {runs-on: x, steps: [run: a]}}",
            "1:23: error: this is not a list of cron",
        ),
    ],
)
def test_a_refused_workflow_gets_an_error_and_the_others_are_imported(project, text, error):
    matrix = imported(project, code=1, bad=text, good=workflow())
    assert f".github/workflows/bad.yml:{error}" in matrix.err
    assert list(matrix["jobs"]) == ["test"] and matrix.json["errors"][0]["file"].endswith("bad.yml")


def test_a_workflow_saved_on_windows_gives_the_same_matrix(project):
    text = "on: push\njobs:\n  # Why.\n  test:\n    runs-on: x\n    steps:\n      - run: |\n          a\n          b\n"
    imported(project, ci=text)
    clean = project.read(".github/ci-driver.yaml")
    project.write({".github/workflows/ci.yml": text.replace("\n", "\r\n").encode("utf-16")})
    project("import", "--force", "--no-binary")
    assert project.read(".github/ci-driver.yaml") == clean and "# Why." in clean


def test_releases_bots_and_summaries_become_no_jobs(project):
    nightly = {"schedule": [{"cron": "0 3 * * *"}]}
    summary = job({"run": "test ${{ needs.test.result }} = success"}, needs="test", if_="always()")
    reporter = job({"run": "./report ${{ needs.test.result }}"}, needs="test", if_="always()")
    matrix = imported(
        project,
        ci=workflow(test=job(), summary=summary, reporter=reporter),
        release=workflow({"push": {"tags": ["v*"]}}, tagged=job()),
        bump=workflow(nightly, find=job(), bump=job({"run": "git push"}, needs="find")),
        greet=workflow({"pull_request": {"types": ["opened"]}}, greet=job()),
    )
    assert list(matrix["jobs"]) == ["test", "reporter"] and matrix.told["summary"]["replaced"]
    assert {matrix.fate(name) for name in ("tagged", "find", "bump", "greet")} == {"left"}
    assert [file["file"] for file in matrix.json["workflows"] if file["can_go"]] == [
        ".github/workflows/ci.yml"
    ]


def test_a_file_stays_while_something_else_needs_it(project):
    shared = workflow("workflow_call")
    call = {"uses": "./.github/workflows/shared.yml"}
    matrix = imported(
        project,
        {"ci/start.py": "run('gh workflow run bench.yml')"},
        shared=shared,
        bench=workflow(bench=job()),
        form=workflow({"workflow_call": None, "workflow_dispatch": {"inputs": {"run": None}}}),
        ci=workflow(call=call, form={"uses": "./.github/workflows/form.yml"}) | {"name": "Build"},
        both=workflow(["push", "release"], other=job()),
        manual=workflow("workflow_dispatch", again=call),
        follower=workflow({"workflow_run": {"workflows": ["Build"]}}, follow=job()),
    )
    reasons = {file["file"].split("/")[-1]: file["reason"] for file in matrix.json["workflows"]}
    assert reasons["ci.yml"] == "follower.yml names it; point that to driver.yml first"
    assert reasons["shared.yml"].endswith("calls it")
    assert reasons["bench.yml"].startswith("ci/start.py names it")
    assert reasons["form.yml"] == "it also runs on workflow_dispatch"
    assert reasons["both.yml"] == "it also runs on release; take push out of its `on`"


def test_runner_labels_become_platforms(project):
    runners = ["ubuntu-24.04", "linux-mi325-8gpu", ["self-hosted", "gfx1151"], "lab-7"]
    matrix = imported(
        project,
        ci=workflow(test=job(runs_on="${{ matrix.os }}", strategy={"matrix": {"os": runners}})),
    )
    assert list(matrix["platforms"].values()) == [
        {"runs-on": "ubuntu-24.04"},
        {"runs-on": "linux-mi325-8gpu", "gpu": "gfx942", "gpus": 8},
        {"runs-on": ["self-hosted", "gfx1151"], "gpu": "gfx1151"},
        {"runs-on": "lab-7", "gpus": "unmanaged"},
    ]
    assert "matrix" not in matrix["jobs"]["test"]


def test_a_matrix_makes_the_jobs_that_github_makes(project):
    text = """
    on: pull_request
    jobs:
      test:
        runs-on: ubuntu-24.04
        strategy:
          matrix:
            python: [3.10, "3.12"]
            shard: [0, 1]
            cc: [{name: gcc, flags: -O2 -g}, {name: clang}]
            exclude: [{python: 3.1, cc: {name: clang}}, {shard: 1, python: "3.12"}]
            include: [{shard: 1, extra: x}, {python: pypy}]
        steps:
          - run: echo ${{ matrix.python }}/${{ matrix.shard }}/${{ matrix.cc.name }}/${{ matrix.cc.flags }}/${{ matrix.extra }} >> ../ran
    """
    imported(project, ci=textwrap.dedent(text))
    project("run", "test")
    assert sorted(project.read("../ran").splitlines()) == [
        "3.1/0/gcc/-O2 -g/",
        "3.1/1/gcc/-O2 -g/x",
        "3.12/0/clang//",
        "3.12/0/gcc/-O2 -g/",
        "pypy////",
    ]


def test_each_job_runs_for_its_own_events_branches_and_tags(project):
    imported(
        project,
        a=workflow(
            {"pull_request": {"branches": ["release/**"]}, "push": {"branches": ["main"]}}, a=job()
        ),
        b=workflow({"push": {"branches-ignore": ["wip-*"]}, "merge_group": None}, b=job()),
        c=workflow(
            {"push": {"branches": ["v[0-9]+"], "tags": ["v*"]}, "workflow_dispatch": None}, c=job()
        ),
        d=workflow(
            {"schedule": [{"cron": "0 3 * * *"}], "pull_request": None},
            d=job(if_="github.event_name == 'schedule'"),
        ),
        e=workflow({"schedule": [{"cron": "0 5 * * 0"}]}, e=job()),
    )
    assert requested(project) == set() and requested(project, base={"ref": "release/1/x"}) == {"a"}
    assert pushed(project, "refs/heads/main") == {"a", "b"}
    assert pushed(project, "refs/heads/v12") == {"b", "c"}
    assert pushed(project, "refs/heads/wip-1") == set()
    assert pushed(project, "refs/tags/v1.0") == {"c"}
    assert project.plan("--event-name", "merge_group").jobs == {"b"}
    assert project.plan("--event-name", "workflow_dispatch").jobs == {"c"}
    assert project.plan(*project.event("schedule", {"schedule": "0 3 * * *"})).jobs == {"d"}


@pytest.mark.parametrize("others", [{}, {"all": workflow(other=job())}])
@pytest.mark.parametrize(
    "filters, passing, failing",
    [
        (
            {"paths": ["*.jsx?", "lib/**", "!lib/*.md"]},
            ["a.js", "a.jsx", "lib/x/a.md"],
            ["a.jsz", "x/a.js", "other"],
        ),
        ({"paths": ["{a}.c", "src"]}, ["{a}.c"], ["a.c", "src/a.c"]),
        ({"paths-ignore": ["**.md", "src", "c++/**"]}, ["src/a.c", "c++/a"], ["x/a.md", "c/a"]),
    ],
)
def test_path_filters_keep_githubs_meaning(project, others, filters, passing, failing):
    imported(project, {"src/a.c": ""}, ci=workflow({"pull_request": filters}), **others)
    assert [path for path in passing + failing if "test" in requested(project, path)] == passing


def test_the_path_filter_of_a_push_holds_after_a_merge(project):
    imported(project, ci=workflow({"push": {"branches": ["main"], "paths": ["src/**"]}}))
    for path, jobs in (("notes", set()), ("src/a.c", {"test"})):
        push = {"ref": "refs/heads/main", "before": project.git("rev-parse", "HEAD")}
        push["after"] = project.commit({path: "new"})
        assert project.plan(*project.event("push", push)).jobs == jobs


def test_a_job_that_filters_paths_gives_way_to_areas(project):
    step = {"uses": "dorny/paths-filter@v3", "id": "f", "with": {"filters": "hip: [hip/**]"}}
    changes = job(step, outputs={"hip": "${{ steps.f.outputs.hip }}"})
    test = job(needs="changes", if_="needs.changes.outputs.hip == 'true'")
    matrix = imported(project, ci=workflow(changes=changes, test=test, later=job(needs="test")))
    assert matrix.told["changes"]["replaced"]
    assert (
        requested(project, "hip/a") == {"test", "later"} and requested(project, "cuda/a") == set()
    )


def test_the_kind_of_edit_never_skips_a_job(project):
    on = {"pull_request": {"types": ["opened", "synchronize", "labeled"]}}
    plain = job(if_="github.event.action != 'labeled' && !github.event.pull_request.draft")
    asked = job(
        if_="github.event.action == 'labeled' && github.event.label.name == 'gpu'",
        services={"a": "b"},
    )
    imported(project, ci=workflow(on, plain=plain, asked=asked))
    labelled = project.event(
        "pull_request", {"action": "labeled", "pull_request": {"labels": [{"name": "x"}]}}
    )
    assert project.plan(*labelled, changed=["a"]).jobs == {"plain"}
    assert requested(project, labels=[{"name": "gpu"}], draft=True) == {"asked"}
    assert "if:" not in project.read(".github/workflows/kept-asked.yml")


def test_a_condition_that_only_github_knows_runs_the_job(project):
    condition = "vars.SLOW == 'on' && github.base_ref == 'main'"
    matrix = imported(
        project, ci=workflow(test=job(if_=condition), kept=job(if_=condition, concurrency="a"))
    )
    assert (
        requested(project) == {"test", "kept"}
        and requested(project, base={"ref": "other"}) == set()
    )
    assert (
        "vars.SLOW" in matrix.notes()
        and "# Note: A matrix cannot tell `vars.SLOW" in project.read(".github/ci-driver.yaml")
    )
    assert "if: vars.SLOW == 'on'" in project.read(".github/workflows/kept-kept.yml")


def test_jobs_follow_each_other_as_they_did(project):
    def tracing(name, script="true", **keys):
        return job({"run": f"echo {name} >> ../ran && {script}"}, **keys)

    called = workflow(
        "workflow_call",
        sure=tracing("sure"),
        maybe=tracing("maybe", if_="github.event_name == 'push'"),
    )
    imported(
        project,
        called=called,
        ci=workflow(
            ["push", "pull_request"],
            call={"uses": "./.github/workflows/called.yml"},
            after_call=tracing("after_call", needs="call"),
            off=tracing("off", if_="github.event_name == 'push'"),
            after_off=tracing("after_off", needs="off"),
            anyway=tracing("anyway", needs="off", if_="always()"),
            unless_failed=tracing(
                "unless_failed", needs="off", if_="${{ !failure() && !cancelled() }}"
            ),
            bad=tracing("bad", "false"),
            after_bad=tracing("after_bad", needs="bad"),
            alert=tracing("alert", needs="after_bad", if_="failure()"),
            calm=tracing("calm", needs="after_call", if_="failure()"),
        ),
    )
    project.write({"change": ""})
    project("run", code=1)
    assert set(project.read("../ran").split()) == {
        "sure",
        "after_call",
        "anyway",
        "unless_failed",
        "bad",
        "alert",
    }


def between(action, first="./configure", **inputs):
    return job({"run": first}, {"uses": action, "with": inputs}, MAKE)


@pytest.mark.parametrize(
    "definition, why",
    [
        (job(runs_on="windows-2022"), "windows-2022"),
        (job(runs_on="${{ vars.RUNNER }}"), "its runner"),
        (job(strategy={"matrix": "${{ fromJSON(vars.MATRIX) }}"}), "strategy.matrix"),
        (job(services={"db": {"image": "redis"}}), "services"),
        (job({"run": "a", "shell": "pwsh"}), "pwsh"),
        (job({"run": "echo ::set-output name=a::b"}), "workflow command"),
        (job({"run": "cat <<'END'\n${{ github.head_ref }}\nEND"}), "no variable can stand in"),
        (job({"run": "./serve &"}, MAKE), "leaves a process running"),
        (job({"uses": "psf/black@stable"}), "no `run` step"),
        (job({"run": "./serve &\necho wait for it\n./wait-for-port"}, MAKE), "leaves a process"),
        (job({"run": "./serve &\nif ! kill -0 $!; then exit 1; fi"}, MAKE), "leaves a process"),
        (job({"run": "./serve &\necho $! > pid\n./probe || kill %1"}, MAKE), "leaves a process"),
        (job(env={"https_proxy": "http://proxy.invalid"}), "its checkout takes"),
        (job(steps=[CHECKOUT | {"env": {"GIT_TRACE": "1"}}, MAKE]), "its checkout takes"),
        (
            job({"run": "echo N=3 >> $GITHUB_ENV"}, {"run": "t {1..${{ env.N }}}"}),
            "no variable can stand in",
        ),
        (
            job({"run": "echo 'A=$HOME/x' >> $GITHUB_ENV"}, {"run": 't "${{ env.A }}"'}),
            "pastes shell code",
        ),
        (job(PYTHON, {"run": "tox"}, PYTHON, {"run": "tox"}), "between two of its scripts"),
        (
            between("actions/setup-node@v4", "./pin > .nvmrc", **{"node-version-file": ".nvmrc"}),
            "between two of its scripts",
        ),
        (job({"run": "sh serve.sh"}, MAKE), "leaves a process running"),
        (
            job({"run": "echo a-b=c >> $GITHUB_ENV"}, {"run": "echo ${{ env.a-b }}"}),
            "no shell can read",
        ),
        (
            job({"run": "echo 'A=-k \"a b\"' >> $GITHUB_ENV"}, {"run": "t ${{ env.A }}"}),
            "pastes shell code",
        ),
        (
            job({"uses": "a/setup@v1", "id": "a"}, {"run": "t ${{ steps.a.outputs.token }}"}),
            "all its later steps",
        ),
        (
            job(steps=[CHECKOUT | {"id": "c"}, {"run": "t ${{ steps.c.outputs.commit }}"}]),
            "outputs of its checkout",
        ),
        (job(steps=[{"run": "sudo rm -rf *"}, CHECKOUT, MAKE]), "before its checkout"),
        (job(steps=[CHECKOUT | {"with": {"ref": "stable"}}, MAKE]), "another commit"),
        (between("acme/sign@v1"), "between two of its scripts"),
        (between("actions/setup-python@v5", "python3 old.py"), "between two of its scripts"),
        (job({"run": "a", "env": {"not-a-name": "b"}}), "a matrix cannot say it"),
        (
            {"uses": "acme/ci/.github/workflows/test.yml@v1", "secrets": "inherit"},
            "another repository",
        ),
    ],
)
def test_a_job_that_cannot_be_exact_is_kept_whole(project, definition, why):
    matrix = imported(
        project, {"serve.sh": "nohup ./serve &\n"}, ci=workflow(test=definition, other=job())
    )
    assert (
        matrix.fate() == "workflow" and why in matrix.notes() and matrix.fate("other") == "stages"
    )
    assert yaml.safe_load(project.read(".github/workflows/kept-test.yml"))["jobs"] == {
        "test": definition
    }
    assert requested(project) == {"test", "other"}


def test_an_action_passes_only_scripts_that_it_has_nothing_to_do_with(project):
    upload = {"uses": "actions/upload-artifact@v4", "with": {"path": "logs"}}
    cleaned = job(MAKE, upload, {"run": "make more"}, {"run": "rm -r logs", "if": "always()"})
    matrix = imported(
        project, ci=workflow(test=between("actions/setup-python@v5"), cleaned=cleaned)
    )
    test, cleaned = matrix["jobs"].values()
    assert (
        len(test["setup"]) == 1
        and len(test["stages"]) == 2
        and "now comes before 1 script" in matrix.notes()
    )
    assert [step.get("run") for step in cleaned["after"]] == [None, "rm -r logs"]


def test_a_container_is_removed_after_a_cancelled_run_too(project):
    matrix = imported(
        project, ci=workflow(test=job(MAKE, {"run": "docker rm -f box", "if": "always()"}))
    )
    assert matrix["jobs"]["test"]["after"] == [{"if": "cancelled()", "run": "docker rm -f box"}]


@pytest.mark.parametrize(
    "step",
    [
        {"run": 'jq .pull_request.title "$GITHUB_EVENT_PATH"'},
        {"run": "gh pr view", "env": {"GH_TOKEN": "${{ github.token }}"}},
        {"run": "make ${{ vars.TARGET }}"},
        {"run": "git diff origin/main"},
        {"uses": "acme/check-title@v1"},
    ],
)
def test_a_job_that_reads_more_than_its_files_is_never_reused(project, step):
    jobs = imported(project, ci=workflow(test=job(MAKE, step), plain=job()))["jobs"]
    assert jobs["test"]["reuse"] is False and "reuse" not in jobs["plain"]


def test_a_secret_reaches_only_the_step_that_had_it(project):
    steps = [
        {"run": 'test "${{ secrets.HUB }}" = "$(cat ../secret)"'},
        {"run": "! env | grep -f ../secret"},
    ]
    project.write({"../secret": "sesame-seed"})
    imported(project, ci=workflow(test=job(*steps)))
    project("run", "test", env={"HUB": "sesame-seed"})


def test_two_workflows_may_have_one_name_for_an_artifact(project):
    upload = {"uses": "actions/upload-artifact@v4", "with": {"name": "logs", "path": "logs"}}
    jobs = imported(
        project, a=workflow(test=job(MAKE, upload)), b=workflow(test=job(MAKE, upload))
    )["jobs"]
    assert [jobs[name]["after"][0]["with"]["name"] for name in ("a-test", "b-test")] == [
        "logs",
        "logs-b",
    ]


def test_repeated_steps_are_written_once(project):
    shared = [{"name": "Install", "run": "\n".join(f"pip install part{i}" for i in range(5))}]
    setup = {"uses": "actions/setup-python@v5", "with": {"python-version": "3.12", "cache": "pip"}}
    jobs = {name: job(setup, *shared, {"run": f"make {name}"}) for name in ("unit", "lit", "docs")}
    matrix = imported(project, ci=workflow(**jobs))
    text = project.read(".github/ci-driver.yaml")
    assert text.count("pip install part0") == text.count("setup-python@v5") == 1
    assert matrix["jobs"]["lit"]["stages"] == [{"recipe": "install"}, {"run": "make lit"}]


def test_many_kept_jobs_stay_within_githubs_limit_of_files(project):
    jobs = {f"job{i}": job(runs_on="macos-14") for i in range(51)}
    matrix = imported(project, mac=workflow(**jobs), ci=workflow())
    assert list(matrix["jobs"]) == ["test", "mac"] and matrix.fate("job50") == "workflow"
    assert (
        yaml.safe_load(project.read(".github/workflows/kept-mac.yml"))["jobs"].keys() >= jobs.keys()
    )


@pytest.mark.parametrize(("kept", "successors"), [(3, 4), (4, 1)])
def test_a_call_with_little_to_convert_is_kept_whole(project, kept, successors):
    on_macs = {f"mac{i}": job(runs_on="macos-14") for i in range(kept)}
    matrix = imported(
        project,
        called=workflow("workflow_call", test=job(), **on_macs),
        ci=workflow(call={"uses": "./.github/workflows/called.yml"}),
    )
    assert len(matrix.told["call"]["successors"]) == len(matrix["jobs"]) == successors


def test_an_action_gets_nothing_from_a_step_that_does_not_exist(project):
    action = {"uses": "actions/setup-python@v5", "with": {"cache": "${{ steps.gone.outputs.a }}"}}
    matrix = imported(project, ci=workflow(test=job(action, MAKE)))
    assert matrix.fate() == "stages"
    assert "steps.gone" not in json.dumps(matrix)


def test_a_job_that_publishes_starts_for_no_other_event(project):
    on = {"pull_request": None, "push": {"branches": ["main"]}, "workflow_dispatch": None}
    deploy = job({"run": "twine upload"}, if_="github.event_name != 'pull_request'")
    flagged = job({"run": "make ${{ secrets.KEY }}"}, if_="vars.DEPLOY == 'on'")
    matrix = imported(
        project, release=workflow(on, deploy=deploy, flagged=flagged), ci=workflow(on)
    )
    assert "deploy" in pushed(project, "refs/heads/main") and matrix.fate("flagged") == "workflow"
    assert "deploy" not in requested(project, body="ci-extra: all")
    assert project.plan("--event-name", "workflow_dispatch").jobs == {"test"}
    assert [file["can_go"] for file in matrix.json["workflows"]] == [True, False]


def test_jobs_for_other_events_are_left(project):
    on = {"pull_request": {"types": ["synchronize", "closed"]}, "release": None}
    matrix = imported(
        project,
        ci=workflow(
            on,
            test=job(),
            tidy=job(if_="github.event.action == 'closed'"),
            merged=job(if_="github.event.pull_request.merged == true"),
            publish=job(if_="github.event_name == 'release'"),
            announce=job(needs="publish"),
        ),
        poll=workflow({"schedule": [{"cron": "*/30 * * * *"}]}, poll=job()),
        **{"copilot-setup-steps": workflow(steps=job())},
    )
    assert (
        [name for name in matrix.told if matrix.fate(name) != "left"]
        == list(matrix["jobs"])
        == ["test"]
    )
    assert not any(file["can_go"] for file in matrix.json["workflows"])


def test_a_project_that_tested_only_pushes_gets_no_empty_gate(project):
    assert "pull request too" in imported(project, ci=workflow("push")).notes()
    assert requested(project) == pushed(project, "refs/heads/topic") == {"test"}


@pytest.mark.parametrize(
    "more",
    [
        "test '${{ needs.test.outputs.slower }}' != true",
        "test '${{ github.base_ref }}' = main",
        "! grep -r TODO src",
        "test -f built",
    ],
)
def test_a_summary_that_checks_more_than_results_still_runs(project, more):
    summary = job(
        {"run": "test ${{ needs.test.result }} = success && " + more}, needs="test", if_="always()"
    )
    assert imported(project, ci=workflow(test=job(), summary=summary)).fate("summary") == "stages"


def test_values_are_what_github_would_give(project):
    """Each step prints a word that it would not if `import` had folded or converted a value wrongly."""
    text = """
    on: pull_request
    env: {MODE: debug, TORCH: stable, CC: gcc}
    jobs:
      off:
        if: github.event.pull_request.draft
        runs-on: ubuntu-24.04
        outputs: {skip: "true"}
        steps: [run: "true"]
      test:
        needs: off
        if: always() && needs.off.outputs.skip != 'true'
        runs-on: ubuntu-24.04
        strategy: {matrix: {n: [0]}}
        steps:
          - uses: actions/checkout@v4
          - run: make -s
          - {if: env.MODE == 'release', run: echo mode >> ../ran}
          - run: sh detect.sh
          - {env: {X: "${{ env.CC }}"}, run: echo $X >> ../ran}
          - run: cat vars.env >> $GITHUB_ENV
          - {env: {X: "${{ env.TORCH }}"}, run: echo $X >> ../ran}
          - run: echo ${{ matrix.n || 'auto' }} ${{ matrix.n }} >> ../ran
          - uses: ./probe
    """
    probe = {
        "shell": "sh",
        "run": "echo ${{ github.job }} ${{ github.event.inputs.none }} >> ../ran",
    }
    files = {
        "Makefile": "all:\n\techo MODE=release >> $$GITHUB_ENV\n",
        "detect.sh": "echo CC=clang >> $GITHUB_ENV",
        "vars.env": "TORCH=nightly\n",
        "probe/action.yml": json.dumps({"runs": {"using": "composite", "steps": [probe]}}),
    }
    imported(project, files, ci=textwrap.dedent(text))
    project("run", "test")
    assert project.read("../ran").split() == ["mode", "clang", "nightly", "auto", "0", "test"]


def test_a_value_that_is_passed_on_sets_no_other(project):
    steps = [
        {"id": "a", "run": 'cat value >> "$GITHUB_OUTPUT"'},
        {"id": "b", "run": 'echo go=yes >> "$GITHUB_OUTPUT"'},
    ]
    first = job(
        *steps, outputs={"go": "${{ steps.b.outputs.go }}", "text": "<${{ steps.a.outputs.text }}>"}
    )
    second = job(
        {
            "run": "test ${{ needs.first.outputs.go }} = yes",
            "env": {"A": "${{ needs.first.outputs.text }}"},
        },
        needs="first",
    )
    value = "text<<X\na\nEOF\nEND_OF_VALUE\ngo=no\nX\n"
    imported(project, {"value": value}, ci=workflow(first=first, second=second))
    project("run", "second")


def test_a_step_for_a_cancelled_run_moves_after_the_stages(project):
    step = {"run": "./dump", "if": "failure() || cancelled()"}
    after = imported(project, ci=workflow(test=job(MAKE, step)))["jobs"]["test"]["after"]
    assert after == [{"if": "cancelled()", "run": "./dump"}]


def test_a_cache_whose_miss_is_handled_before_it_stays_an_action(project):
    cache = {"uses": "actions/cache@v4", "id": "c", "with": {"path": "sdk", "key": "sdk"}}
    steps = [
        {"run": "make sdk", "if": "steps.c.outputs.cache-hit != 'true'"},
        cache,
        {"run": "make lint"},
    ]
    matrix = imported(project, ci=workflow(test=job(*steps, MAKE, MAKE)))
    assert "caches" not in matrix and "make lint" in str(matrix["jobs"])


def test_a_workflow_that_no_matrix_can_hold_is_kept_whole(project):
    jobs = {f"{'long' * 10}{i}": job() for i in range(130)}
    last = job(needs=list(jobs), if_="always()")
    matrix = imported(project, big=workflow(**jobs, last=last), ci=workflow())
    assert list(matrix["jobs"]) == ["big", "test"]


def test_an_upload_comes_before_a_script_that_removes_its_files_from_another_folder(project):
    upload = {"uses": "actions/upload-artifact@v4", "with": {"path": "python/dist"}}
    removal = {"run": "rm -r dist", "working-directory": "python"}
    after = imported(project, ci=workflow(test=job(MAKE, upload, removal)))["jobs"]["test"]["after"]
    assert [step.get("run") for step in after] == [None, "rm -r dist"]


@pytest.mark.parametrize(
    "files, place, before, after",
    [
        ({"ops.inc": "stale"}, "new", [], "./compare"),
        ({}, "new", [{"run": "make"}], "diff ops.inc new"),
        ({}, ".", [{"run": "cp ops.inc old"}], "./compare"),
    ],
)
def test_a_need_replaces_no_file_that_the_download_left_alone(project, files, place, before, after):
    upload = {"uses": "actions/upload-artifact@v4", "with": {"name": "ops", "path": "ops.inc"}}
    download = {"uses": "actions/download-artifact@v4", "with": {"name": "ops", "path": place}}
    test = job(*before, download, {"run": after}, MAKE, needs="generate")
    matrix = imported(project, files, ci=workflow(generate=job(MAKE, upload), test=test))
    assert "outputs" not in matrix["jobs"]["generate"]


def test_a_script_reads_what_github_pasted(project):
    steps = [
        {"id": "a", "run": "echo 'tests=a b' >> $GITHUB_OUTPUT; echo VERSION=6 >> $GITHUB_ENV"},
        {"run": "bash -c \"printf '<%s>' ${{ steps.a.outputs.tests }}\" >> ../ran"},
        {"run": "sh -c 'for t in ${{ steps.a.outputs.tests }}; do printf :$t; done' >> ../ran"},
        {"run": ". ./release; printf =${{ env.VERSION }}${{ env.NAME }} >> ../ran"},
    ]
    files = {"release": "VERSION=12 NAME=debian"}
    imported(project, files, ci=workflow(test=job(*steps, env={"NAME": "rocm"})))
    project("run", "test")
    assert project.read("../ran") == "<a><b>:a:b=6rocm"


@pytest.mark.parametrize(
    "step, passes",
    [
        ({"run": "test ${{ needs.gpu.result }} = success"}, False),
        ({"if": "contains(needs.*.result, 'skipped')", "run": "exit 1"}, False),
        ({"run": "test ${{ needs.gpu.result }} != failure"}, True),
        ({"run": "echo ${{ needs.gpu.result }} | grep -e success -e skipped"}, True),
    ],
)
def test_a_summary_that_minds_a_skip_still_fails_for_one(project, step, passes):
    gpu = job(if_="contains(github.event.pull_request.labels.*.name, 'gpu')")
    summary = job(step, needs="gpu", if_="always()")
    matrix = imported(project, ci=workflow(gpu=gpu, summary=summary))
    assert matrix.told["summary"]["replaced"] == passes
    project.write({"change": ""})
    project("run", code=0 if passes else 1)


def test_a_job_whose_scripts_are_all_skipped_still_runs(project):
    for_push = {"if": "github.event_name == 'push'", "run": "true"}
    test = job({"run": "false"}, needs="warm", if_="always() && needs.warm.result == 'success'")
    lint = job({"uses": "psf/black@stable"}, for_push)
    imported(
        project, ci=workflow(["push", "pull_request"], warm=job(for_push), test=test, lint=lint)
    )
    assert requested(project) == {"warm", "test", "lint"}
    project("run", "test", code=1)


def test_a_kept_job_is_still_seen_to_be_skipped(project):
    mac = job(runs_on="macos-14", if_="vars.MAC == 'on'")
    fallback = job(runs_on="macos-14", needs="mac", if_="always() && needs.mac.result == 'skipped'")
    imported(project, ci=workflow(mac=mac, fallback=fallback))
    kept = yaml.safe_load(project.read(".github/workflows/kept-fallback.yml"))["jobs"]["fallback"]
    assert "(vars.MAC == 'on' && inputs.mac-result || 'skipped') == 'skipped'" in kept["if"]


def test_what_an_action_exports_wins_over_the_jobs_env(project):
    env = {"LD_LIBRARY_PATH": "/rocm", "CC": "clang"}
    test = job(PYTHON, {"run": "echo $LD_LIBRARY_PATH $CC > ../ran"}, env=env)
    setup = imported(project, ci=workflow(test=test))["jobs"]["test"]["setup"]
    assert "/rocm" in setup[0]["env"]["LD_LIBRARY_PATH"]
    project("run", "test", env={"LD_LIBRARY_PATH": "/python:/rocm", "CC": "gcc"})
    assert project.read("../ran") == "/python:/rocm clang\n"


def test_no_trailer_brings_a_pull_request_the_secrets_of_a_push(project):
    bench = job({"run": "./bench", "env": {"KEY": "${{ secrets.KEY }}"}})
    imported(project, ci=workflow(), bench=workflow({"push": {"branches": ["main"]}}, bench=bench))
    assert requested(project, body="ci-extra: all") == {"test"}
    assert pushed(project, "refs/heads/main") == {"bench"}


def test_the_merge_queue_has_no_path_filter(project):
    imported(project, ci=workflow({"pull_request": {"paths": ["src/**"]}, "merge_group": None}))
    assert requested(project, "cmake/a") == set() and requested(project, "src/a") == {"test"}
    assert project.plan("--event-name", "merge_group", changed=["cmake/a"]).jobs == {"test"}
