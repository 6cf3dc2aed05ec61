"""A project whose tests and metrics do as they are told from outside the repository."""

import json

# `../fails` names the tests that fail now, and the committed `broken` those that always do.
SUITE = """
failures=0
for name in $(cat names); do
  problem=
  if grep -qsx "$name" ../fails broken; then problem='<failure message="off by one"/>' failures=1; fi
  echo "<testcase name='$name' time='1.5'>$problem</testcase>"
done | (echo '<testsuite>'; cat; echo '</testsuite>') > report.xml
if test -e ../hangs; then echo 'HW Exception by GPU node-1 (Agent handle: 0x5) reason :GPU Hang'; exit 1; fi
"""
STAGE = "- {name: unit, run: bash suite.sh, junit: report.xml}"
FILES = {"suite.sh": SUITE, "names": "steady shaky", "broken": "", ".gitignore": "report.xml"}


def tell(project, **files):
    """Writes files beside the repository, and removes those that are None."""
    for name, text in files.items():
        path = project.outside / name
        path.unlink(missing_ok=True) if text is None else path.write_text(str(text))


def history(project, question, *arguments, **options):
    return json.loads(project("history", question, "--json", *arguments, **options).out)


def files_of(folder):
    return {
        str(file.relative_to(folder)): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }


class Workflow:
    """Does what a run of the generated workflow does. Each job gets a machine with nothing on it."""

    def __init__(self, project, github):
        self.project, self.github, self.run = project, github, 0

    def __call__(self, pull=None, code=0, runner="one", jobs=()):
        """Gives the gate's summary. `jobs` are what GitHub's API says of the run's jobs."""
        project, github = self.project, self.github
        self.run += 1
        event = project.pull(pull, self.run) if pull else project.push("main", self.run)
        github.jobs += [job | {"run_id": self.run} for job in jobs]

        def on(machine):
            home = project.outside / f"{machine}-{self.run}"
            return event | {"CI_DRIVER_HOME": home, "RUNNER_NAME": runner}

        plan = project.save_plan(env=on("plan"))
        results = project.outside / f"results-{self.run}"
        outputs = {}
        if runner:
            arguments = ["run", "--plan", plan, "--results", results]
            outputs = project.outputs(*arguments, env=on("cell"), code=code)
        summary = project.outside / f"summary-{self.run}"
        gate = on("gate") | {"GITHUB_STEP_SUMMARY": summary}
        arguments = ["report", "--plan", plan, "--results", results]
        outputs |= project.outputs(*arguments, env=gate, code=min(code, 1))

        origin = {"branch": "topic", "event": "pull_request"} if pull else {}
        github.add_run(self.run, conclusion="failure" if code else "success", **origin)
        if name := outputs.get("history"):
            bundle = project.root / f".ci-driver/history/{self.run}"
            github.add_artifact(self.run, f"ci-{name}", files_of(bundle))
        if name := outputs.get("ci-driver-record"):
            result = next(results.glob("*/result.json")).read_bytes()
            github.add_artifact(self.run, f"ci-{name}", {"result.json": result})
        return summary.read_text()
