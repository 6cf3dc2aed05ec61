"""What a report says, on the terminal, in Markdown and on its page."""

import html
import json
import re

import pytest

from support import story
from support.rigs import chromium

HOSTILE = "<img src=x onerror=\"document.title='hacked'\"></script></details> @o #1 **b** [a](http://example.invalid) `` ``` | \\"


def summary(project, options, env):
    project(
        "report", *options, env=env | {"GITHUB_STEP_SUMMARY": project.outside / "summary"}, code=1
    )
    return project.read("../summary")


def test_it_says_what_broke_where_and_whose_fault_it_is(project, gpus):
    options, env = story.tell(project, gpus)
    report = json.loads(project("report", *options, "--json", env=env, code=1).out)

    def found(key):
        return [(failure["name"], failure["where"]) for failure in report[key]]

    assert found("failures") == [
        ("test_gemm.py::test_fp8[1024x5120x640]", "only on mi35x (gfx950)"),
        ("compile", "on cpu, mi325 (gfx942)"),
    ]
    assert found("known_failures") == [
        ("test_attention.py::test_paged_decode", "only on mi325 (gfx942)")
    ]
    assert found("faults") == [("", "on rdna4 (gfx1201)")]
    assert found("flaky") == [("test_conv.py::test_igemm", "on cpu")]
    assert report["never_run"] == [{"name": "test_gemm.py::test_mxfp4", "reason": "needs gfx1250"}]
    assert [(m["value"], m["min"], m["baseline"]) for m in report["metrics"]] == [(962, 900, 1010)]
    assert report["gpu"]["spared_cells"] == 1 and report["gpu"]["seconds"] > 0

    markdown, text = (
        summary(project, options, env),
        project("report", *options, env=env, code=1).out,
    )
    for fact in (
        "only on mi35x (gfx950)",
        "Tensor-likes are not close",
        "ci-driver run test@mi35x/shard=2",
        "test_paged_decode",
        "expected 1 gfx1201",
        "the runner is being moved",
        "test_igemm",
        "needs gfx1250",
        "-4.8%",
        "1 GPU cell spared",
        "7-8",
        "kernels/new.py",
    ):
        assert fact in markdown and fact in text
    assert markdown.count("undeclared identifier") == 1
    assert project.git("rev-parse", "--short=7", "HEAD") in markdown
    assert len(re.findall(r"^\| `test.*2&nbsp;shards", markdown, re.M)) == 1


def test_without_a_baseline_it_says_so(project, gpus):
    options, env = story.tell(project, gpus, on_main=False)
    markdown = summary(project, options, env)
    assert "There is no baseline" in markdown and "### Failures (3)" in markdown


def test_a_pull_request_never_stores_the_baseline(project, gpus):
    options, env = story.tell(project, gpus)
    for _ in range(2):
        assert (
            len(json.loads(project("report", *options, "--json", env=env, code=1).out)["failures"])
            == 2
        )


def test_a_user_can_override_a_template(project, gpus):
    options, env = story.tell(project, gpus)
    project.write(
        {
            ".github/ci-driver/summary.md": "Ours: {{totals}}{{#failures}}, {{count}} new{{/failures}}"
        }
    )
    assert re.match(r"Ours: \d+ passed.*, 2 new", summary(project, options, env))
    project.write({".github/ci-driver/summary.md": "{{#open}}"})
    assert "using the built-in one" in project("report", *options, env=env, code=1).err


def test_no_workflow_command_gets_through(project, gpus):
    options, env = story.tell(
        project,
        gpus,
        {
            "::error::a ##[error]b": {"all": "failure ::stop-commands::x"},
            "\u2003::add-mask::c": {"all": "skipped"},
        },
    )
    text = project("report", *options, env=env, code=1).text
    assert "error]b" in text and "add-mask" in text and not re.search(r"^\s*::|##\[", text, re.M)


@pytest.mark.rig
def test_on_gitea_both_comments_are_edited_in_place_and_hostile_text_stays_text(
    project, gpus, gitea
):
    hostile = {
        HOSTILE: {"cpu": f"failure ```\n{HOSTILE}\n~~~\n</pre>"},
        HOSTILE + "2": {"all": f"skipped {HOSTILE}"},
        "\\" + HOSTILE: {"cpu": "flakyFailure"},
    }
    options, env = story.tell(project, gpus, hostile, error=f"a.c:1:1: error: {HOSTILE}")
    for run in (11, 12):
        project("report", *options, "--post", env=env | gitea.env | {"GITHUB_RUN_ID": run}, code=1)
    comments = gitea.comments
    assert ["the gate is red" in c["body"] for c in comments] == [
        True,
        False,
    ] and "runs/12" in comments[1]["body"]
    page, unescaped = gitea.render(comments[0]["body"]), gitea.render(HOSTILE)
    assert html.unescape(re.sub("<.*?>", "", page)).count(HOSTILE) == 6
    for markup in ("<img", f'href="{gitea.url}/o"', "ref-issue", 'href="http://example'):
        assert markup in unescaped and markup not in page
    assert page.count("<details") == page.count("</details>") == 4 and page.count("<table") == 2


def browse(project, options, env, script=""):
    project("report", *options, "--html", project.outside / "page", env=env, code=1)
    page = project.outside / "page/index.html"
    assert [file.name for file in page.parent.iterdir()] == ["index.html"]
    page.write_text(page.read_text().replace("</body>", f"<script>{script}</script></body>"))
    dom = re.sub(r"<script.*?</script>", "", chromium(page.as_uri(), "--dump-dom"), flags=re.S)
    return dom, {
        id: html.unescape(re.sub("<.*?>", " ", body))
        for id, body in re.findall(r'<section[^>]* id="(.*?)">(.*?)</section>', dom, re.S)
    }


@pytest.mark.rig
def test_the_page_shows_it_all_and_its_tests_can_be_searched(project, gpus):
    options, env = story.tell(
        project, gpus, story.CHANGED | {HOSTILE: {"cpu": f"failure {HOSTILE}"}}
    )
    search = (
        "const box = document.querySelector('#tests input'); box.value = 'FP8 gemm'; box.oninput();"
    )
    dom, sections = browse(project, options, env, search)
    assert "<title>Wave GPU CI: the gate is red</title>" in dom and "<img" not in dom
    assert HOSTILE in sections["failures"] and "only on mi35x" in sections["failures"]
    assert "in 2 shards" in sections["grid"] and "Most GPU time went to: " in sections["timeline"]
    assert "undeclared identifier" in sections["logs"] and "kernels/gemm.py" in sections["coverage"]
    assert re.search(r"962 TFLOPS +≥ 900 +-4.8%", sections["metrics"])
    assert re.findall(r"(passed|failed) +test_gemm", sections["tests"]) == [
        "failed",
        "passed",
        "passed",
    ]
    assert "3 of 3 shown" in sections["tests"]


@pytest.mark.rig
def test_the_page_follows_the_colour_scheme(project, gpus):
    options, env = story.tell(project, gpus, on_main=False)
    browse(
        project, options, env, "document.title = getComputedStyle(document.body).backgroundColor"
    )
    page = (project.outside / "page/index.html").as_uri()
    titles = [
        re.search(
            "<title>(.*?)<",
            chromium(page, "--dump-dom", f"--blink-settings=preferredColorScheme={n}"),
        )[1]
        for n in (1, 0)
    ]
    assert titles == ["rgb(246, 247, 249)", "rgb(14, 17, 22)"]
