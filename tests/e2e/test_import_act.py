"""Hand-written workflows, and those generated from their import, run the same commands under act.

Each command of `import_project` calls `trace`, which notes its arguments, its folder and the
project's variables. act ignores the filters of `on`, so test_import.py checks those.
"""

import shutil

import pytest

from support.act import Act, in_a_network_of_its_own
from support.project import ROOT

pytestmark = pytest.mark.rig

TRACE = """\
#!/bin/sh
echo "$(printf '<%s>' "$@") in .${{PWD#"$GITHUB_WORKSPACE"}} with" $(env | grep ^X_ | sort) >> {}
"""


def test_an_import_runs_what_the_old_workflows_ran(request, project):
    if not in_a_network_of_its_own(request):
        return
    request.getfixturevalue("gpus").add("gfx942")
    shutil.copytree(ROOT / "tests/e2e/import_project", project.root, dirs_exist_ok=True)
    project.commit({"src/gemm.c": ""})
    project("import", "--no-binary")
    project("generate")
    main = project.commit()

    act = Act(project, request.getfixturevalue("github"))
    log = project.outside / "trace"
    project.write({act.store / "bin/trace": TRACE.format(log)})
    (act.store / "bin/trace").chmod(0o755)
    act.stand_in("actions/cache@v4", "true", ["path", "key"], ["cache-hit"])
    act.stand_in("acme/announce@v1", "trace announce '${{ inputs.text }}'", ["text"])
    act.stand_in(
        "acme/setup-compiler@v1",
        "trace setup ${{ inputs.version }} && echo home=/opt/cc >> $GITHUB_OUTPUT",
        ["version"],
        ["home"],
    )

    def commands(event, payload, *workflows):
        log.write_text("")
        shutil.rmtree(act.store / "caches", ignore_errors=True)
        act.github.caches = []
        for workflow in workflows:
            act(event, payload, workflow, env={"CI_DRIVER_HOME": project.outside / event})
        return sorted(log.read_text().splitlines())

    def compare(event, payload, *old):
        before = commands(event, payload, *old)
        assert commands(event, payload, "driver.yml") == before
        return "\n".join(before)

    inputs = {"depth": "full", "flags": "-j 2", "verbose": "true"}
    ran = compare("workflow_dispatch", {"ref": "refs/heads/main", "inputs": inputs}, "ci.yml")
    assert "<inputs><full><-j><2><true><full><7>" in ran and "<verbose>" in ran
    assert "<test><jit><-O2><-g><tile 64><linux-mi325>" in ran and "<never>" not in ran

    ran = compare("push", {"ref": "refs/heads/main"}, "ci.yml")
    assert (
        "<announce><410 success>" in ran and "<sign> in . with X_FORMAT=wheel X_TOKEN=sesame" in ran
    )

    project.git("switch", "--create", "topic")
    head = project.commit({"src/gemm.c": "int tile;", "README.md": ""})
    repository = {"full_name": "o/r"}
    pull = {
        "number": 1,
        "title": "Tile $(it)",
        "base": {"ref": "main", "sha": main, "repo": repository},
        "head": {"ref": "topic", "sha": head, "repo": repository},
    }
    act.github.pull_request = pull
    ran = compare(
        "pull_request",
        {"action": "opened", "number": 1, "pull_request": pull},
        "ci.yml",
        "docs.yml",
    )
    assert "<event><pull_request><topic><Tile $(it)><inputs>" in ran and "<pack><pdf><none>" in ran
    assert "<slow-test>" not in ran and "<sign>" not in ran
