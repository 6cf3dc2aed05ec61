"""Executes generated workflows, unchanged, under act."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys

from support.github_api import TOKEN, timestamp
from support.project import RIGS, ROOT

ACTIONS = {
    "upload-artifact": "upload",
    "download-artifact": "download",
    "cache/save": "save",
    "cache/restore": "restore",
}
INPUTS = {
    "name": "NAME",
    "path": "PATH",
    "pattern": "PATTERN",
    "key": "KEY",
    "restore-keys": "PREFIX",
    "run-id": "RUN",
    "lookup-only": "LOOKUP",
    "fail-on-cache-miss": "REQUIRED",
}


class Act:
    """After each run, what it uploaded and cached is entered in the stand-in for GitHub's API."""

    def __init__(self, project, github):
        assert [
            name
            for _, name in socket.if_nameindex()
            if not name.startswith(("tunl", "sit", "ip6", "gre", "erspan", "ip_"))
        ] == ["lo"], "act must reach no network"
        self.project, self.github, self.run_id = project, github, 100
        self.store = project.outside / "rig"
        for action, verb in ACTIONS.items():
            step = {
                "shell": "bash",
                "run": f"{sys.executable} {ROOT}/tests/support/actions/stand_in.py {verb}",
            }
            step["env"] = {
                f"INPUT_{variable}": "${{ inputs." + name + " }}"
                for name, variable in INPUTS.items()
            }
            definition = {
                "name": action,
                "inputs": {name: {} for name in INPUTS},
                "runs": {"using": "composite", "steps": [step]},
            }
            project.write({self.store / "actions" / action / "action.yml": json.dumps(definition)})
        (self.store / "bin").mkdir()
        shutil.copy(project.binary, self.store / "bin")
        self.others = {}

    def stand_in(self, action, script, inputs=(), outputs=()):
        """Has `action`, with its version, run a script in place of its own code."""
        step = {"id": "only", "shell": "bash", "run": script}
        definition = {
            "name": action,
            "inputs": {name: {} for name in inputs},
            "outputs": {name: {"value": "${{ steps.only.outputs.%s }}" % name} for name in outputs},
            "runs": {"using": "composite", "steps": [step]},
        }
        folder = self.store / "actions" / action.partition("@")[0].partition("/")[2]
        self.project.write({folder / "action.yml": json.dumps(definition)})
        self.others[action] = folder

    @property
    def artifacts(self):
        return self.store / "runs" / str(self.run_id)

    def __call__(self, event, payload, workflow="ci.yml", code=0, env=None):
        """Gives the log. Unless `env` says otherwise, it runs on a machine with an empty store."""
        project = self.project
        self.run_id += 1
        self.event = project.outside / "event.json"
        self.event.write_text(
            json.dumps({"repository": {"full_name": "o/r", "default_branch": "main"}} | payload)
        )
        command = [
            RIGS / "act",
            event,
            "-e",
            self.event,
            "-W",
            f".github/workflows/{workflow}",
            "--container-daemon-socket",
            "-",
        ]
        command += [
            "--action-offline-mode",
            "--no-cache-server",
            "--cache-server-addr",
            "127.0.0.1",
            "--artifact-server-addr",
            "127.0.0.1",
        ]
        command += ["-s", f"GITHUB_TOKEN={TOKEN}", "-s", "MODEL_TOKEN=sesame"]
        variables = {
            "RIG_STORE": self.store,
            "GITHUB_RUN_ID": self.run_id,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_API_URL": self.github.url,
            "GITHUB_SERVER_URL": "http://127.0.0.1:9",
        }
        for name, value in (variables | (env or {})).items():
            command += ["--env", f"{name}={value}"]
        for label in ("ubuntu-24.04", "linux-mi325", "linux-mi35x", "rdna4"):
            command += ["-P", f"{label}=-self-hosted"]
        workflows = "".join(path.read_text() for path in project.root.glob(".github/workflows/*"))
        for action, pin in set(re.findall(r"actions/(cache|\w+-artifact)[/\w]*@(\w+)", workflows)):
            command += [
                "--local-repository",
                f"actions/{action}@{pin}={self.store}/actions/{action}",
            ]
        for action, folder in self.others.items():
            command += ["--local-repository", f"{action}={folder}"]
        own = {
            "PATH": f"{self.store}/bin:{project.env['PATH']}",
            "ACT_DISABLE_VERSION_CHECK": "1",
            "NO_COLOR": "1",
        }
        inherited = {
            name: value for name, value in project.env.items() if not name.startswith("GITHUB_")
        }
        done = subprocess.run(
            command,
            cwd=project.root,
            env=inherited | own,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert done.returncode == code and "Skipping unsupported platform" not in done.stdout, (
            done.stdout
        )
        self.enter(event, payload, workflow, code)
        return done.stdout

    def enter(self, event, payload, workflow, code):
        pushed = {"ref": "main", "sha": "0" * 40, "repo": {"full_name": "o/r"}}
        head = payload.get("pull_request", {}).get("head", pushed)
        ending = "failure" if code else "success"
        self.github.add_run(
            self.run_id,
            head["ref"],
            event,
            head["repo"]["full_name"],
            head["sha"],
            workflow=workflow,
            conclusion=ending,
        )
        self.github.jobs.append({"run_id": self.run_id, "name": "ci-gate", "conclusion": ending})
        # The planner compares the times of passes, so each keeps the time of its upload.
        for folder in sorted(self.artifacts.glob("*"), key=os.path.getmtime):
            files = {
                str(file.relative_to(folder)): file.read_bytes()
                for file in folder.rglob("*")
                if file.is_file()
            }
            artifact = self.github.add_artifact(self.run_id, folder.name, files)
            artifact["created_at"] = timestamp(now=os.path.getmtime(folder))
        self.github.caches = [
            {
                "key": path.name,
                "ref": path.parent.name.replace("+", "/"),
                "last_accessed_at": timestamp(),
            }
            for path in self.store.glob("caches/*/*")
        ]

    @property
    def ran(self):
        """The cells that took a runner in the last run."""
        return {
            json.loads(file.read_text())["cell"]
            for file in self.artifacts.glob("ci-result-*/result.json")
        }


def in_a_network_of_its_own(request):
    """True in the process that is to go on. The first one runs the test again, with loopback alone."""
    if os.environ.get("ISOLATED"):
        return True
    unshare = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "--quiet",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        f"--binary={request.config.getoption('--binary')}",
        *["--update-golden"] * request.config.getoption("--update-golden"),
        request.node.nodeid,
    ]
    done = subprocess.run(
        [*unshare, *pytest],
        cwd=ROOT,
        env=os.environ | {"ISOLATED": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout[-30000:] + done.stderr
    return False
