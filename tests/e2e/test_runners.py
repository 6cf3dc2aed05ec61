"""The health of runners and GPUs, and the page of the history."""

import json
import re

import pytest

from support.past import FILES, STAGE, Workflow, history, tell
from support.rigs import chromium


def job(runner, minutes, conclusion="success"):
    return {
        "name": "test@mi325 / run",
        "conclusion": conclusion,
        "runner_name": runner,
        "created_at": "2026-01-01T10:00:00Z",
        "started_at": f"2026-01-01T10:{minutes:02}:00Z",
    }


@pytest.mark.threads
def test_a_runner_that_is_far_worse_than_its_peers_is_named(project, github, gpus):
    gpus.add("gfx942")
    project.stages(STAGE, "platforms: mi325")
    project.commit(FILES)
    workflow = Workflow(project, github)
    for runner, minutes in [("good", 1), ("good", 2), ("good", 9), ("fine", 0), ("fine", 0)]:
        workflow(runner=runner, jobs=[job(runner, minutes)])

    tell(project, fails="shaky")
    assert "look sick" not in workflow(runner="bad", code=1, jobs=[job("bad", 30)])
    workflow(runner=None, code=1, jobs=[job("bad", 30, "failure")])  # It lost its connection.
    tell(project, fails="", hangs="")
    summary = workflow(runner="bad", code=3, jobs=[job("bad", 30)])
    assert "- `bad`: 3 of its last 3 attempts ended in a fault" in summary

    found = history(project, "runners")
    keys = ("runner", "attempts", "faults", "passed_elsewhere", "queue_seconds", "sick")
    assert [tuple(runner[key] for key in keys) for runner in found["runners"]] == [
        ("bad", 3, 2, 1, pytest.approx(1800, abs=5), True),
        ("fine", 2, 0, 0, pytest.approx(0, abs=5), False),
        ("good", 3, 0, 0, pytest.approx(120, abs=5), False),
    ]
    (device,) = found["devices"]
    assert (device["device"], device["attempts"], device["faults"]) == ("renderD128", 7, 1)
    assert "bad looks sick: 3 of its last 3" in project("history", "runners").out
    assert len(history(project, "runs")["runs"]) == 7


def test_a_test_that_is_broken_everywhere_makes_no_runner_sick(project):
    project.stages(STAGE)
    project.commit(FILES)
    for _ in range(4):
        project("run", "test", env={"RUNNER_NAME": "lucky"})
    project.commit({"broken": "shaky"})
    for _ in range(4):
        project("run", "test", code=1, env={"RUNNER_NAME": "unlucky"})
    assert not any(runner["sick"] for runner in history(project, "runners")["runners"])


def page_of(project, *options):
    project("history", "--html", "../page")
    file = project.outside / "page/index.html"
    assert not re.search(r"(src|href)=|url\(|@import", file.read_text())
    return re.sub(
        r"<script.*?</script>", "", chromium(file.as_uri(), "--dump-dom", *options), flags=re.S
    )


@pytest.mark.rig
def test_the_page_shows_every_part_and_keeps_text_as_text(project, gpus):
    gpus.add("gfx942")
    evil = "</script><img/id=evil>"
    metrics = "{'%s': {from: output, regex: '(.+)', unit: ms}}" % evil
    stages = f"{STAGE}\n- {{if: always(), run: cat ../value, metrics: {metrics}}}"
    project.stages(stages, "platforms: mi325", f"name: '{evil}'")
    project.commit()
    empty = page_of(project)
    assert "No tests are recorded" in empty and "No cell has run on a GPU" in empty

    project.write(FILES)
    for number, value in enumerate([10] * 6 + [12] * 6):
        tell(project, value=value, fails="shaky" if number == 3 else "")
        project("run", "test", code=int(number == 3), env={"RUNNER_NAME": evil})
    assert "nothing to run" in project("run").err  # It spares the cell.

    dom = page_of(project)
    assert "<img" not in dom and dom.count("&lt;/script&gt;") >= 3
    assert "1 of its last 12" in dom and "- {tests: [" in dom and "Slowest tests" in dom
    assert dom.count('class="step bad"') == 1 and "+20.0%" in dom
    text = (project.outside / "page/index.html").read_text()
    (*_, week) = json.loads(re.search(r'application/json">(.*?)</script>', text)[1])["weeks"]
    assert week["spent"] > 0 and week["saved"] > 0


@pytest.mark.rig
def test_the_page_is_light_or_dark_as_the_reader_prefers(project):
    project.stages(STAGE)
    project("history", "--html", "../page")
    file = project.outside / "page/index.html"
    probe = "<script>document.body.id = getComputedStyle(document.body).backgroundColor</script>"
    file.write_text(file.read_text().replace("</body>", probe))
    dark, light = (
        re.search(r'<body id="rgb\((\d+)', chromium(file.as_uri(), "--dump-dom", setting))[1]
        for setting in (f"--blink-settings=preferredColorScheme={n}" for n in (0, 1))
    )
    assert int(dark) < 40 and int(light) > 220
