"""`ci-driver refine`, between the jobs of a workflow run. test_act.py runs the real workflows."""

import json
import os
import shutil

import pytest

import yaml
from support.chain import COMMENT, COMPILE, FILES, LINK, MATRIX, MATRIX_FILE, SHARDS
from support.project import Plan

EVERYTHING = [COMPILE, LINK, *SHARDS]


class Run:
    """Does what the generated workflows do, with a folder for each artifact."""

    never_uploaded = ()

    def __init__(self, project, github, id, files=None):
        self.project, self.github, self.id = project, github, id
        self.folder = project.outside / f"run-{id}"
        self.plan_file = self.folder / "ci-plan/plan.json"
        project.git("switch", "main")
        if files is None:
            self.env = project.push(run=id)
            github.add_run(id)
        else:
            project.git("switch", "--create", f"topic-{id}")
            head = project.commit(files)
            self.env = project.pull(id, run=id, branch=f"topic-{id}")
            github.add_run(id, f"topic-{id}", "pull_request", commit=head)
        self.ran, self.endings, self.entered = [], {"plan": "success"}, set()
        self.outputs = self.step("plan", "--base", "main", "--out", self.plan_file)
        self.cells = json.loads(self.outputs["cells"])

    def step(self, *arguments, **options):
        """A step on a runner with an empty store."""
        shutil.rmtree(self.project.outside / "home", ignore_errors=True)
        return self.project.outputs(*arguments, env=self.env, **options)

    def upload(self, name, source, *patterns):
        for file in (file for pattern in patterns for file in source.glob(pattern)):
            if file.name in self.never_uploaded:
                continue
            target = self.folder / f"ci-{name}" / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target)

    def download(self, folder, *patterns):
        shutil.rmtree(folder, ignore_errors=True)
        for artifact in (one for pattern in patterns for one in self.folder.glob(f"ci-{pattern}")):
            shutil.copytree(artifact, folder / artifact.name)
        return folder

    @property
    def attempt(self):
        return self.env.get("GITHUB_RUN_ATTEMPT", 1)

    def refine_call(self, job):
        self.project.git("clean", "-xfd")
        needs = self.download(self.project.outside / "needs", "manifest-*", "result-refine-*")
        self.out = self.project.outside / "refined"
        shutil.rmtree(self.out, ignore_errors=True)
        return "refine", job, "--plan", self.plan_file, "--results", needs, "--out", self.out

    def refine(self, job, number):
        outputs = self.step(*self.refine_call(job))
        caller = job.replace("@", "-")
        self.upload(f"result-refine-{number}-{self.attempt}", self.out, "*/result.json")
        self.upload(f"result-refine-{number}-{self.attempt}", self.out, "*/outputs.json")
        self.upload(f"outputs-cut-off-{caller}", self.out, "*/result.json", "*/outputs.*")
        self.upload(f"outputs-{outputs['deals']}", self.out, "*/deal.json")
        self.cells[caller] = json.loads(outputs["cells"]).get(caller, [])

    def call(self, caller, code=0):
        self.endings[caller] = "skipped"
        for cell in self.cells.get(caller, []):
            self.project.git("clean", "-xfd")
            results = self.project.root / ".ci-driver/results"
            takes = cell.get("takes", "").strip("{}").split(",")
            self.download(results / "@needs", *(f"outputs-{name}" for name in takes))
            outputs = self.step("run", cell["id"], "--only", "--plan", self.plan_file, code=code)
            own = results / cell["slug"]
            self.upload(f"result-{cell['slug']}-{self.attempt}", own, "result.json")
            self.upload(f"outputs-{cell['slug']}", own, "result.json", "outputs.*")
            self.upload(f"manifest-{cell['slug']}", own, "result.json", "outputs.json")
            for output, files in {
                "record": ["result.json", "outputs.json"],
                "key-record": ["result.json", "outputs.json"],
                "tests-record": ["ledger.jsonl"],
            }.items():
                if name := outputs[f"ci-driver-{output}"]:
                    self.upload(name, own, *files)
            self.ran.append(cell["id"])
            self.endings[caller] = "failure" if code else "success"

    def play(self, refines=True, code=0):
        self.call("compile-cpu")
        for number, job in enumerate(["link@cpu", "e2e@mi325"], 1):
            caller = job.replace("@", "-")
            if refines and caller in json.loads(self.outputs.get("to-refine", "[]")):
                self.refine(job, number)
            self.call(caller, code if number == 2 else 0)
        # The planner compares the times of passes, so they are entered in the order of their upload.
        for artifact in sorted(set(self.folder.iterdir()) - self.entered, key=os.path.getmtime):
            files = {
                str(file.relative_to(artifact)): file.read_bytes()
                for file in artifact.rglob("*")
                if file.is_file()
            }
            self.github.add_artifact(self.id, artifact.name, files)
            self.entered.add(artifact)
        return self

    def gate(self, code=0):
        results = self.download(self.project.outside / "results", "result-*")
        needs = json.dumps({job: {"result": ending} for job, ending in self.endings.items()})
        call = "report", "--json", "--plan", self.plan_file, "--results", results
        report = json.loads(
            self.project(*call, env=self.env | {"CI_DRIVER_NEEDS": needs}, code=code).out
        )
        return report | {"states": [cell["state"] for cell in report["cells"]]}


@pytest.fixture
def store():
    return "github"


@pytest.fixture
def pull(project, github, gpus, store):
    """Opens a pull request, after a push to main that ran everything."""
    gpus.add("gfx942")
    project.commit(FILES | {MATRIX_FILE: f"{MATRIX}store: {store.format(project.outside)}"})
    push = Run(project, github, 1).play()
    assert push.ran == EVERYTHING and "to-refine" not in push.outputs
    return lambda id, files: Run(project, github, id, files)


@pytest.mark.parametrize("store", ["github", "{}/shared"])
def test_only_what_other_bytes_reach_is_left_to_run(pull):
    same = pull(2, COMMENT).play()
    report = same.gate()
    assert same.ran == [COMPILE] and report["states"] == ["passed", "reused", "reused", "reused"]
    assert (report["tests"]["passed"], report["tests"]["reused"]) == (0, 4)

    one = pull(3, {"kernels/mul": "a faster mul\n"}).play()
    report = one.gate()
    assert one.ran == EVERYTHING[:3] and report["states"] == ["passed"] * 3 + ["reused"]
    assert (report["tests"]["passed"], report["tests"]["reused"]) == (1, 3)

    # The shards run on the outputs of a cell that was cut off.
    launch = pull(4, COMMENT | {"runtime/launch": "new"}).play()
    assert launch.ran == [COMPILE, *SHARDS] and launch.gate()["tests"]["passed"] == 4


def test_it_says_what_is_left(project, pull):
    run = pull(2, {"kernels/mul": "a faster mul\n"})
    run.call("compile-cpu")
    run.call("link-cpu")
    summary = project.outside / "summary"
    call = run.refine_call("e2e")
    lines = project(*call, env=run.env | {"GITHUB_STEP_SUMMARY": summary}).out.splitlines()
    assert lines[1].split()[:3] == [SHARDS[0], "run", "1"] and "cut off" in lines[2]
    assert "1 of 2 cells left to run" in lines[-1]
    assert "1 of 2 cells left to run" in summary.read_text()
    assert sorted(str(file.relative_to(run.out)) for file in run.out.glob("*/*")) == [
        "e2e.mi325.shard.1/deal.json",
        "e2e.mi325.shard.2/result.json",
    ]

    plan = Plan(json.loads(project(*call, "--json", env=run.env).out))
    assert plan.running == set(EVERYTHING[:3])
    assert sum(plan[shard]["forecast"]["tests_reused"] for shard in SHARDS) == 3

    assert "selects no cell" in project(*run.refine_call("e3e"), env=run.env, code=2).err
    same_folder = project(*call[:-1], call[-3], env=run.env, code=2)
    assert "a folder of its own" in same_folder.err


def test_every_cell_is_left_where_it_cannot_decide(project, github, pull):
    run = pull(2, COMMENT)
    run.call("compile-cpu")
    planned = {"link-cpu": run.cells["link-cpu"]}

    call = run.refine_call("link@cpu")
    (call[-3] / "ci-manifest-compile.cpu/result.json").write_text("{")
    assert json.loads(run.step(*call)["cells"]) == planned

    call = run.refine_call("link@cpu")
    github.refusals = [(403, {})] * 2
    run.env["GITHUB_RUN_ATTEMPT"] = 2
    said = project(*call, env=run.env).err
    assert "::warning::no cell is cut off" in said and said.count("no cell is cut off") == 1
    assert json.loads(run.step(*call)["cells"]) == planned and not run.out.exists()
    github.refusals = []
    assert json.loads(run.step(*call)["cells"]) == {}


def test_a_rerun_cuts_off_nothing_that_has_run_and_the_gate_goes_by_the_newest(project, pull):
    run = pull(2, COMMENT).play()
    assert run.gate()["gate"] == "green"

    def again(**options):
        run.env["GITHUB_RUN_ATTEMPT"] = run.attempt + 1
        run.cells, run.ran = json.loads(run.outputs["cells"]), []
        return run.play(**options)

    # The compiler is run again and makes other bytes, and then the run is cancelled.
    (made,) = run.folder.glob("ci-result-compile*/result.json")
    original = made.read_text()
    made.write_text(json.dumps(json.loads(original) | {"outputs_digest": "0" * 64}))
    link = run.gate(code=1)["cells"][1]
    assert link["state"] == "stale" and "cut off for other outputs" in link["detail"]
    made.write_text(original)

    assert again(refines=False).ran == EVERYTHING
    assert again().ran == EVERYTHING and run.gate()["states"] == ["passed"] * 4


def test_workflows_without_the_step_still_fit_and_run_every_cell(project, pull):
    # The header that the first release wrote for this matrix, which then had no `reuse-tests`.
    header = (
        "# ci.yml is generated by ci-driver from .github/ci-driver.yaml\n"
        "# Edit that file, then run `ci-driver generate`. It fits bfab7111c774.\n"
    )
    run = pull(2, {".github/workflows/ci.yml": header, "kernels/mul": "a faster mul\n"})
    run.never_uploaded = ("outputs.json", "ledger.jsonl")
    report = run.play(refines=False).gate()
    assert run.ran == EVERYTHING and report["states"] == ["passed"] * 4
    assert report["tests"]["passed"] >= 4 and report["tests"]["reused"] == 0
    assert "+  _refine-1:" in project("generate", "--check", code=1).out


def test_the_failures_of_a_run_are_found_beside_its_cut_off_cells(project, pull):
    pull(2, COMMENT).play()
    done = project("run", "--from-run", 2)
    assert "nothing failed" in done.err and "warning" not in done.err

    run = pull(3, {"kernels/mul": "wrong\n"}).play(code=1)
    assert run.gate(code=1)["states"] == ["passed", "passed", "failed", "reused"]
    for source in (["--from-run", 3], ["--results", run.folder]):
        done = project("run", "--failed", "--dry-run", *source)
        assert SHARDS[0] in done.out and SHARDS[1] not in done.text and "warning" not in done.err


def test_a_local_gate_checks_a_cut_off_cell_against_a_reused_need(project, gpus):
    gpus.add("gfx942")
    project.commit(FILES)

    def states(*command):
        return [cell["state"] for cell in json.loads(project(*command, "--json").out)["cells"]]

    project("run", "all")
    project.write(COMMENT)
    project("run", "compile")
    assert states("run") == ["reused"] * 3
    assert states("report") == ["reused"] * 4


def test_refine_jobs_stand_between_a_caller_and_its_needs(project):
    project.matrix(
        """
        caches:
          tools: {path: tools, key: pin, platform: cpu, stages: [run: make]}
        jobs:
          lint: {platforms: cpu, stages: [run: make]}
          build: {platforms: cpu, needs: tools, outputs: a, stages: [run: make]}
          link: {platforms: cpu, needs: build, outputs: b, stages: [run: make]}
          test: {platforms: [cpu, mi325], needs: link, stages: [run: make]}
          bench: {platforms: rdna4, needs: link, reuse: false, stages: [run: make]}
          docs: {workflow: docs.yml, needs: link, when: nightly}
        """
    )
    project("generate")
    jobs = yaml.safe_load(project.read(".github/workflows/ci.yml"))["jobs"]
    refiners = {id: job["name"] for id, job in jobs.items() if id.startswith("_")}
    assert refiners == {"_refine-1": "refine link@cpu", "_refine-2": "refine test@cpu, test@mi325"}
    before = ["plan", "tools-cpu", "build-cpu", "_refine-1", "link-cpu"]
    assert jobs["_refine-2"]["needs"] == jobs["bench-rdna4"]["needs"] == before
    assert jobs["docs"]["needs"] == before
    assert jobs["test-mi325"]["needs"] == [*before, "_refine-2"]
    assert set(jobs["gate"]["needs"]) == set(jobs) - {"gate"}
    assert "key-record" not in project.read(".github/workflows/ci-rdna4.yml")

    # A cell that is not refined still gets the outputs of a need that was cut off.
    project.commit({"pin": ""})
    outputs = project.outputs("plan", "--changed-files", "-", input="pin", env=project.pull(1))
    cells = json.loads(outputs["cells"])
    assert cells["bench-rdna4"][0]["takes"] == "{link.cpu,cut-off-link-cpu}"
