"""`waits-for` and `if-needs`."""

import json

import pytest

STAGE = 'stages: [run: "echo $CI_DRIVER_CELL >> ../ran; test ! -e ../fail-${CI_DRIVER_CELL%@*}"]'


class Jobs:
    def __init__(self, project, **jobs):
        self.project = project
        lines = [f"  {name}: {{areas: {name}, {STAGE}, {keys}}}" for name, keys in jobs.items()]
        areas = ", ".join(f"{name}: {name}" for name in jobs)
        platform = "platforms: {cpu: {runs-on: x}}"
        project.matrix(f"{platform}\nareas: {{{areas}}}\njobs:\n" + "\n".join(lines))
        project.commit()

    def run(self, *arguments, failing=(), code=None):
        for marker in self.project.outside.glob("fail-*"):
            marker.unlink()
        self.project.write({"../ran": ""} | {f"../fail-{name}": "" for name in failing})
        self.project("run", *arguments, code=int(bool(failing)) if code is None else code)
        return self.project.read("../ran").replace("@cpu", "").split()

    def gate(self, code):
        cells = json.loads(self.project("report", "--json", code=code).out)["cells"]
        return {cell["id"].removesuffix("@cpu"): cell["state"] for cell in cells}


def test_waiting_only_orders(project):
    jobs = Jobs(project, slow="waits-for: lint", lint="")
    alone = project.plan()["slow@cpu"]["fingerprint"]
    project.write({"slow/a": ""})
    assert jobs.run() == ["slow"]

    project.write({"slow/a": "1", "lint/a": ""})
    assert jobs.run("-j", 2, failing=["lint"]) == ["lint"]
    assert jobs.gate(1) == {"lint": "failed", "slow": "no-result"}
    assert "did not run: it waits for lint@cpu" in project("report", code=1).out
    assert jobs.run("-j", 2) == ["lint", "slow"]

    (project.root / "slow/a").unlink()
    plan = project.plan("--no-reuse")
    assert plan.running == {"lint@cpu"} and plan["slow@cpu"]["fingerprint"] == alone


def test_a_cell_that_is_held_back_by_an_allowed_failure_leaves_the_gate_red(project):
    jobs = Jobs(project, lint="allow-failure: true", slow="waits-for: all")
    assert jobs.run("all", failing=["lint"]) == ["lint"]
    assert jobs.gate(1) == {"lint": "allowed-to-fail", "slow": "no-result"}


@pytest.mark.parametrize("key", ["needs", "waits-for"])
def test_a_handler_runs_after_a_failure_and_starts_nothing(project, key):
    jobs = Jobs(project, build="", test="needs: build", alert=f"{key}: test, if-needs: failed")
    project.write({"alert/a": ""})
    assert project.plan().running == set()

    project.write({"test/a": ""})
    assert jobs.run(failing=["build"]) == ["build", "alert"], "an indirect failure counts"
    assert jobs.gate(1) == {"build": "failed", "test": "no-result", "alert": "passed"}
    assert jobs.run(failing=["test"]) == ["build", "test", "alert"], "it is never reused"
    assert jobs.run() == ["test"]
    assert jobs.gate(0) == {"build": "reused", "test": "passed", "alert": "skipped"}
    assert project.plan().running == set()
    assert jobs.run("alert", "--only") == ["alert"]


def test_a_handler_that_is_held_back_has_not_passed(project):
    jobs = Jobs(
        project,
        lint="",
        test="",
        triage="needs: test, waits-for: lint, if-needs: failed",
        publish="waits-for: triage",
    )
    project.write({"lint/a": "", "test/a": "", "publish/a": ""})
    assert sorted(jobs.run(failing=["lint", "test"])) == ["lint", "test"]
    assert sorted(jobs.run(failing=["lint"])) == ["lint", "publish", "test"]


def test_a_job_that_follows_any_ending_is_reused_only_after_passes(project):
    jobs = Jobs(project, test="", sum="needs: test, if-needs: any", last="needs: sum")
    project.write({"test/a": ""})
    assert jobs.run(failing=["test"]) == ["test", "sum", "last"]
    assert jobs.run("test") == ["test"]
    assert "sum" in jobs.run(), "its pass was of a run in which its need failed"
    assert jobs.run() == []
    assert jobs.run("test", failing=["test"]) == ["test"]
    assert jobs.run(failing=["test"])[:2] == ["test", "sum"]


def test_a_follower_sees_how_its_needs_ended_and_gets_the_files_of_those_that_passed(project):
    project.matrix(
        """
        platforms: {cpu: {runs-on: x}, off: {runs-on: y, disabled: true}}
        jobs:
          good: {platforms: cpu, outputs: a, stages: [run: echo made > a]}
          bad: {platforms: cpu, outputs: b, stages: [run: "echo why=oom >> $GITHUB_OUTPUT; false"]}
          held: {platforms: cpu, needs: bad, stages: [run: "true"]}
          away: {platforms: off, stages: [run: touch ../away]}
          sum:
            platforms: cpu
            needs: [good, bad, held, away]
            if-needs: any
            stages:
              - run: echo $(cat a) ${{ needs.bad.outputs.why }} ${{ needs.*.result }}
        """
    )
    project.commit()
    out = project("run", "--event-name", "push", code=1).out
    assert "made oom skipped failure success skipped" in out and not project.has("../away")


def test_the_gate_wants_a_result_of_a_handler_exactly_when_a_need_failed(project):
    jobs = Jobs(project, test="allow-failure: true", alert="needs: test, if-needs: failed")
    saved = project.save_plan("--event-name", "push")

    def gate(alert, code):
        endings = {"plan": "success", "test-cpu": "success", "alert-cpu": alert}
        needs = json.dumps({job: {"result": result} for job, result in endings.items()})
        return project("report", "--plan", saved, env={"CI_DRIVER_NEEDS": needs}, code=code).out

    jobs.run("test", "--plan", saved)
    assert "1 passed, 1 skipped" in gate("skipped", 0)
    assert "'alert-cpu' ended as 'failure'" in gate("failure", 1)
    jobs.run("test", "--plan", saved, failing=["test"], code=0)
    assert "no result" in gate("skipped", 1)
    jobs.run("alert", "--only", "--plan", saved)
    gate("success", 0)


def test_a_job_that_reads_the_result_of_one_that_it_waits_for_is_never_reused(project):
    project.matrix(
        """
        areas: {lint: lint, sum: sum}
        jobs:
          lint: {platforms: cpu, areas: lint, stages: [run: "true"]}
          sum:
            platforms: cpu
            areas: sum
            waits-for: lint
            if-needs: any
            stages: [run: "test ${{ needs.lint.result }} = success"]
        """
    )
    project.commit({"lint/a": "", "sum/a": ""})
    project.write({"lint/a": "1", "sum/a": "1"})
    project("run")
    project.git("restore", "lint")
    project("run", code=1)


def test_a_follower_gets_no_file_of_a_failure_that_is_allowed(project):
    project.matrix(
        """
        jobs:
          build: {platforms: cpu, allow-failure: true, outputs: out, stages: [run: touch out; false]}
          test: {platforms: cpu, needs: build, if-needs: any, stages: [run: test ! -e out]}
        """
    )
    project.commit()
    project("run", "all")
