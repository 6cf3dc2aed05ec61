"""`ci-driver areas`: what it proposes, and that pasting it loses no job that a change needs."""

import json
import os
import random
import shutil
import subprocess

import pytest

import yaml

MATRIX = ".github/ci-driver.yaml"
JOBS = """
platforms:
  cpu: {runs-on: x}
  mi325: {runs-on: x, gpu: gfx942, cost: 10}
jobs:
  build:
    platforms: cpu
    outputs: out
    stages: [run: make]
  unit:
    platforms: cpu
    stages: [run: python3 -m tests.unit.test_add]
  kernels:
    platforms: mi325
    needs: build
    stages: [run: bash ci/kernels.sh]
"""
FILES = {
    ".gitignore": "out\n__pycache__\n",
    "Makefile": "out/table: native/table.txt\n\tmkdir -p out && cp $< $@\n",
    "README.md": "",
    "native/table.txt": "1\n",
    "calc/__init__.py": "",
    "calc/add.py": "",
    "tests/unit/test_add.py": "import calc.add\n",
    "tests/gpu/test_launch.py": "import calc.add\nopen('out/table')\n",
    "ci/kernels.sh": "python3 -m tests.gpu.test_launch\n",
    "docs/guide.md": "",
}


def paste(project, proposal):
    """Does what the proposal's first line says."""

    def merge(into, new):
        for key, value in new.items():
            if isinstance(value, dict) and key != "areas":
                merge(into[key], value)
            else:
                into[key] = value

    matrix = yaml.safe_load(project.read(MATRIX))
    merge(matrix, yaml.safe_load(proposal))
    project.write({MATRIX: yaml.safe_dump(matrix, sort_keys=False)})


def propose(project, *arguments, **options):
    return json.loads(project("areas", "--json", *arguments, **options).out)


def selected(project, path):
    """The jobs that a new file selects."""
    project.write({path: ""})
    jobs = project.plan("--no-reuse").jobs
    (project.root / path).unlink()
    return jobs


def reader(path):
    """A stage that opens a file which its text does not name."""
    return f"{{run: 'cat $(echo {path[::-1]} | rev)'}}"


def test_a_pasted_proposal_declares_all_that_the_jobs_open(project, gpus):
    gpus.add("gfx942")
    project.matrix(JOBS)
    project.commit(FILES)
    for path in ["docs/guide.md", "tests/unit/test_add.py", "native/table.txt", "README.md"]:
        project.commit({path: FILES[path] + "\n"})
    project("run", "all")  # From here on, make and Python open no source in this checkout.
    project.write({"../present.yaml": project.read(MATRIX)})

    done = project("areas")
    assert yaml.safe_load(done.out) == {
        "ignore": ["README.md", "docs"],
        "areas": {
            "calc": ["calc", "tests", "!tests/gpu", "!tests/unit"],
            "ci": ["ci", "tests/gpu"],
            "native": ["native", "Makefile"],
            "tests-unit": ["tests/unit"],
        },
        "jobs": {
            "build": {"areas": ["native"]},
            "unit": {"areas": ["calc", "tests-unit"]},
            "kernels": {"areas": ["calc", "ci"]},
        },
    }
    assert "mkdir -p out" in done.err
    assert not any((project.store.parent / "copies").glob("*/*"))
    figures = propose(project, "--results", ".ci-driver/areas")["replay"]

    paste(project, done.out)
    assert "warning" not in project("check").text.replace("0 warnings", "")
    replay = json.loads(project("replay", "HEAD", "--against", "../present.yaml", "--json").out)
    assert figures == {
        "range": "HEAD",
        "commits": 5,
        "present": replay["against"]["total"],
        "proposed": replay["total"],
    }
    assert replay["total"] == {"cells": 6, "gpu_cells": 2, "cost": 24}
    assert ["#", "proposed", "6", "2", "24"] in map(str.split, done.out.splitlines())

    project.commit()
    fresh = project.clone("fresh", same_host=False)
    fresh("run", "all")
    for cell in ["build@cpu", "unit@cpu", "kernels@mi325"]:
        assert fresh.result(cell)["undeclared"] == []
    for path, jobs in {
        "docs/new.md": set(),
        "tests/unit/test_new.py": {"unit"},
        "native/new.txt": {"build", "kernels"},
        "tests/conftest.py": {"unit", "build", "kernels"},
        "brand/new.txt": {"unit", "build", "kernels"},
    }.items():
        assert selected(fresh, path) == jobs, path


@pytest.mark.parametrize(
    ("job", "why"),
    [
        ("platforms: [cpu, mi325], stages: [run: 'true']", "other@mi325 did not run: "),
        ("platforms: cpu, stages: [run: exit 1]", "other@cpu did not pass"),
        (
            "platforms: cpu, stages: [{name: a, run: exit 1, allow-failure: true}]",
            "failed in stage 'a'",
        ),
        (
            "platforms: cpu, shards: 2, stages: [run: 'test ${{ shard.index }} = 1']",
            "shard=2 did not",
        ),
        (
            "platforms: cpu, stages: [run: 'true', {name: a, if: tier == 'nightly', run: 'true'}]",
            "skipped stage 'a'",
        ),
        (
            "platforms: cpu, stages: [run: \"echo ${{ changed.lib && 'a' || 'b' }}\"]",
            "depend on 'changed'",
        ),
        ("platforms: cpu, setup: [run: bash tools/x], stages: [run: 'true']", "'setup'"),
        ("platforms: cpu, secrets: [PYPI_TOKEN], stages: [run: 'true']", "takes a selector"),
        (
            "platforms: cpu, permissions: {contents: write}, stages: [run: 'true']",
            "takes a selector",
        ),
        ("platforms: cpu, environment: pypi, stages: [run: 'true']", "takes a selector"),
        ("platforms: cpu, stages: [run: find . -name '*.sh']", "whole tree"),
        ("platforms: cpu, stages: [run: git ls-files]", "asks git"),
        ("platforms: cpu, stages: [run: git -C . --no-pager show HEAD:lib/a]", "git's objects"),
        ("platforms: cpu, stages: [run: 'true']", "opened nothing"),
        ("workflow: ./.github/workflows/other.yml", "only GitHub"),
    ],
)
def test_a_job_that_was_not_fully_seen_keeps_all_that_it_reads(project, job, why):
    project.matrix(f"""
        areas: {{lib: lib, old: old}}
        jobs:
          seen: {{platforms: cpu, areas: old, stages: [{reader("src/a")}]}}
          other: {{areas: lib, {job}}}
        """)
    project.commit(dict.fromkeys(["src/a", "lib/a", "old/a", "docs/a", "tools/x"], ""))
    proposal = project("areas").out
    assert why in proposal
    assert yaml.safe_load(proposal) == {
        "ignore": ["old"],
        "areas": {"lib": ["lib"], "src": ["src"]},
        "jobs": {"seen": {"areas": ["src"]}, "other": {"areas": ["lib", "src"]}},
    }


def test_overrides_and_expressions_keep_working(project):
    project.matrix(f"""
        areas: {{src: lib, gpu: gpu, asked: asked, unused: unused}}
        jobs:
          seen:
            platforms: {{cpu: {{areas: unused}}}}
            stages:
              - {{if: changed.asked, run: 'true'}}
              - {{if: platform.gpu, run: 'true'}}
              - {{if: failure(), run: 'true'}}
              - {reader("src/a")}
          other:
            platforms: {{cpu: , mi325: {{areas: [gpu, src]}}}}
            stages: [run: 'true']
        """)
    project.commit(dict.fromkeys(["src/a", "lib/a", "gpu/a", "asked/a", "unused/a"], ""))
    proposal = project("areas").out
    assert "other (give it no 'areas'): other@mi325 did not run" in proposal
    assert yaml.safe_load(proposal) == {
        "ignore": [],
        "areas": {"src": ["lib"], "gpu": ["gpu"], "asked": ["asked"], "src-2": ["src"]},
        "jobs": {
            "seen": {"areas": ["src-2"], "platforms": {"cpu": {"areas": ["src-2"]}}},
            "other": {"platforms": {"mi325": {"areas": ["gpu", "src", "src-2"]}}},
        },
    }


def test_ignore_and_keys_are_mended(project):
    project.matrix(f"""
        ignore: ["**/*.md", cases]
        caches:
          tool:
            path: tool
            key: pins/tool
            platform: cpu
            stages: [run: mkdir tool && touch tool/a, {reader("patches/fix")}]
        jobs:
          test:
            platforms: cpu
            needs: tool
            not-inputs: notes
            stages: [{reader("docs/usage.md")}, {reader("notes/a")}, run: ls $(echo sesac | rev)]
          idle: {{platforms: cpu, stages: [{reader("idle/a")}]}}
        rules: [{{name: r, paths: bench, add: idle}}]
        """)
    names = ["pins/tool", "patches/fix", "docs/usage.md", "cases/a", "notes/a", "bench/a"]
    project.commit(dict.fromkeys([*names, "idle/a"], ""))
    proposal = project("areas").out
    assert yaml.safe_load(proposal) == {
        "ignore": ["**/*.md", "cases", "notes", "!docs/usage.md", "!cases/"],
        "areas": {"cases": ["cases", "docs", "patches", "pins"], "idle": ["idle"]},
        "caches": {"tool": {"key": ["pins/tool", "patches/fix"]}},
        "jobs": {"test": {"areas": ["cases"]}, "idle": {"areas": ["idle"]}},
    }
    paste(project, proposal)
    project.commit()
    assert "test" in selected(project.clone("fresh", same_host=False), "cases/new")


def test_a_cache_gets_a_folder_that_it_reads_whole(project):
    project.matrix(f"""
        caches:
          tool:
            path: tool
            key: pins
            platform: cpu
            stages: [run: mkdir tool && touch tool/a, run: sh pins/build.sh]
        jobs:
          test: {{platforms: cpu, needs: tool, stages: [{reader("src/a")}]}}
          other: {{platforms: cpu, stages: [{reader("lib/a.c")}]}}
        """)
    project.write({"pins/build.sh": "cat inc/* lib/*.h"})
    project.commit(dict.fromkeys(["inc/a.h", "lib/a.h", "lib/a.c", "src/a"], ""))
    proposal = project("areas").out
    assert yaml.safe_load(proposal)["caches"]["tool"]["key"] == ["pins", "lib/a.h", "inc/"]
    paste(project, proposal)
    project.commit()
    assert selected(project.clone("fresh", same_host=False), "inc/b.h") - {"tool"} == {"test"}


def test_a_link_that_leads_out_stays_with_its_readers(project):
    project.matrix(f"""
        jobs:
          lists: {{platforms: cpu, stages: [{reader("tools/a")}]}}
          links: {{platforms: cpu, stages: [{reader("src/a tools/null opt/null")}]}}
        """)
    project.write(dict.fromkeys(["src/a", "tools/a", "opt/a", "docs/a"], ""))
    for link, target in {"tools/null": "/dev/null", "opt/null": "/dev/null", "docs/b": "a"}.items():
        (project.root / link).symlink_to(target)
    project.commit()
    proposal = propose(project)
    assert proposal["ignore"] == ["docs"]
    assert proposal["areas"] == {"opt": ["opt", "tools"], "src": ["src"]}
    assert proposal["jobs"]["links"] == {"areas": ["opt", "src"]}


def test_git_works_on_the_copy_alone_and_trusts_its_index(project):
    project.stages("- run: sh src/test.sh")
    project.commit({"src/test.sh": "git status -s && git rm -q --cached docs/a", "docs/a": ""})
    in_hook = {"GIT_DIR": project.root / ".git", "GIT_INDEX_FILE": project.root / ".git/index"}
    proposal = propose(project, env=in_hook)
    assert (proposal["kept"], proposal["ignore"]) == ({}, ["docs"])
    assert not project.git("status", "--short", "--untracked-files=no")


def test_a_costlier_proposal_says_so_first(project):
    project.matrix(f"""
        areas: {{one: src/a, rest: src/c}}
        jobs:
          narrow: {{platforms: cpu, areas: one, stages: [{reader("src/a")}]}}
          wide: {{platforms: cpu, areas: rest, stages: [{reader("src/c")}]}}
        """)
    project.commit(dict.fromkeys(["src/a", "src/c"], ""))
    project.commit({"src/c": "1"})
    first = "# This proposal saves nothing: it would have cost 4, and the present matrix 3.\n"
    assert project("areas").out.startswith(first)


def test_a_job_that_reads_one_of_many_subfolders_gets_just_that(project):
    project.matrix(f"""
        jobs:
          wide: {{platforms: cpu, stages: [{reader("tests/*/a")}]}}
          narrow: {{platforms: cpu, stages: [{reader("tests/7/a")}]}}
        """)
    project.commit({f"tests/{number}/a": "" for number in range(9)} | {"docs/a": ""})
    proposal = project("areas").out
    assert yaml.safe_load(proposal)["areas"] == {
        "tests": ["tests/*/"],
        "tests-7": ["tests", "!tests/*/", "tests/7"],
    }
    paste(project, proposal)
    project.commit()
    fresh = project.clone("fresh", same_host=False)
    assert selected(fresh, "tests/new/a") == selected(fresh, "tests/1/b") == {"wide"}
    assert (
        selected(fresh, "tests/conftest.py") == selected(fresh, "tests/7/b") == {"wide", "narrow"}
    )


def test_odd_names_are_escaped(project):
    folders = ["!a", "[b]*", "{c,d}", "e: #f", "né", "true", "back\\slash", "- x"]
    project.matrix("""
        jobs:
          test: {platforms: cpu, stages: [run: xargs -0 cat < "$LIST"]}
          idle: {platforms: cpu, stages: [run: cat idle/x]}
        """)
    project.commit({f"{name}/x": "" for name in [*folders, "idle", "b?", "new\nline"]})
    listed = project.outside / "list"
    listed.write_text("".join(f"./{name}/x\0" for name in folders))
    paste(project, project("areas", env={"LIST": listed}).out)
    project.commit()
    for name in folders:
        project.commit({f"{name}/new": ""})
    project.commit({"b?/new": ""})
    project.commit({"bb/new": ""})
    commits = json.loads(project("replay", f"HEAD~{len(folders) + 2}..", "--json").out)["commits"]
    assert [c["run"] for c in commits] == [
        *[["test@cpu"]] * len(folders),
        [],
        ["test@cpu", "idle@cpu"],
    ]

    project.commit({os.fsdecode(b"\xff/x"): ""})
    listed.write_bytes(b"\xff/x")
    assert "no pattern can name" in propose(project, env={"LIST": listed})["kept"]["test"]


def test_the_copy_has_edits_submodules_and_links_but_no_untracked_file(project):
    inner = project.outside / "inner"
    inner.mkdir()
    (inner / "lib.h").write_text("")
    for command in [["init"], ["add", "."], ["commit", "-m", "Start"]]:
        project.git(*command, cwd=inner)
    project.commit({"run.sh": "exit 1", "real/a": "", "docs/a": ""})
    project.git("submodule", "add", inner, "vendor/inner")
    (project.root / "links").mkdir()
    (project.root / "links/a").symlink_to("../real/a")
    project.commit()
    script = "cat vendor/inner/lib.h links/a && git -C vendor/inner log && test ! -e stray"
    project.write({"run.sh": script, "stray": ""})
    project.stages("- run: sh run.sh")
    proposal = propose(project)
    assert list(proposal["areas"].values()) == [["links", "real", "vendor", "run.sh"]]
    assert proposal["ignore"] == ["docs"]


def test_files_that_are_opened_in_the_original_count(project):
    """As after `pip install -e .`, with the bytecode of an earlier run."""
    project.stages("- run: python3 -c 'import calc.add'")
    project.commit({"src/calc/add.py": "", "docs/a": "", ".gitignore": "__pycache__"})
    env = {"PYTHONPATH": project.root / "src"}
    project("run", "all", env=env)
    assert propose(project, env=env)["areas"] == {"src": ["src"]}


def test_a_run_in_a_copy_forgets_nothing_and_leaves_no_pass(project):
    project.matrix("""
        ignore: [src]
        jobs:
          test: {platforms: cpu, stages: [run: python3 -Bc 'import calc.add']}
        """)
    project.commit({"src/calc/add.py": ""})
    env = {"PYTHONPATH": project.root / "src"}
    project("run", "test", env=env)
    propose(project, env=env)
    project.write({"src/calc/add.py": "raise SystemExit(1)"})
    project("run", env=env, code=1)


def test_selectors_one_commit_and_shallow_clones(project):
    project.matrix(f"""
        jobs:
          late: {{platforms: cpu, when: postsubmit, stages: [{reader("src/a")}]}}
          other: {{platforms: cpu, stages: [run: cp src/a "$MARK"]}}
        """)
    project.commit({"src/a": "", "docs/a": ""})
    env = {"MARK": project.outside / "mark"}
    proposal = propose(project, "late", env=env)
    assert not env["MARK"].exists()
    assert proposal["jobs"] == {"late": {"areas": ["src"]}}
    assert (proposal["ignore"], list(proposal["kept"])) == ([], ["other"])
    assert proposal["replay"]["commits"] == 1
    assert "no commit 'nowhere'" in project("areas", "--range", "nowhere..", env=env, code=2).err
    assert "selects no cell" in project("areas", "nothing", code=2).err
    assert not env["MARK"].exists()

    project.commit({"docs/b": ""})
    project.commit({"docs/c": ""})
    project.git("clone", "--depth=2", f"file://{project.root}", project.outside / "shallow")
    proposal = propose(project, cwd=project.outside / "shallow", env=env)
    assert (proposal["kept"], proposal["replay"]["commits"]) == ({}, 2)
    assert proposal["replay"]["proposed"]["cells"] == 1


def test_results_from_other_machines(project, gpus):
    project.matrix(f"jobs: {{test: {{platforms: [cpu, mi325], stages: [{reader('src/a')}]}}}}")
    project.commit({"src/a": "", "docs/a": "", ".gitignore": "build"})
    gpus.add("gfx942")
    results = project.outside / "results"

    def doubt():
        return propose(project, "--results", results)["kept"].get("test", "")

    project("run", "all", "--results", results / "cpu")
    assert "--watch-all" in project("areas", "--results", results, code=2).err
    shutil.rmtree(results)
    project("run", "test@cpu", "--watch-all", "--results", results / "cpu")
    assert doubt() == "test@mi325 has no result"

    runner = project.clone("runner", same_host=False)
    on_gpu = ["run", "test@mi325", "--results", results / "gpu"]
    runner(*on_gpu)
    assert doubt() == "test@mi325 ran without --watch-all"
    runner(*on_gpu, env={"CI_DRIVER_WATCH_ALL": "true"})
    assert propose(project, "--results", results)["ignore"] == ["docs"]

    runner.write({"build/a.o": ""})
    runner(*on_gpu, "--watch-all")
    assert "not clean" in doubt()
    project.commit()
    assert "test@cpu ran on commit" in doubt()


@pytest.mark.parametrize("seed", range(3))
def test_no_job_loses_a_file_that_it_needs(project, seed):
    """Job `c` fails, and so needs all that it read before. The others need what they open."""
    rng = random.Random(seed)
    folders = ["", *(f"{a}/{b}" for a in "pqrst" for b in ["", "x/", "y/", "y/z/"])]
    folders += [f"q/{number}/" for number in range(8)]
    files = [f"{folder}f.md" for folder in folders]
    probes = files + [f"{folder}new" for folder in folders]
    patterns = ["p", "q/x", "q", "r/y", "s/**/*.md", "t", "**/z/*", "*.md"]
    opened = {job: rng.sample(files, 4) for job in "abd"}
    opened["a"] += rng.sample(files[-8:], 5)
    areas = {job: rng.sample(patterns, 2) for job in "abcd"}
    jobs = {
        job: {"platforms": "cpu", "areas": job, "stages": [{"run": f'xargs cat < "$LISTS"-{job}'}]}
        for job in "abcd"
    }
    project.matrix(yaml.safe_dump({"ignore": rng.choice(patterns), "areas": areas, "jobs": jobs}))
    project.commit(dict.fromkeys(files, ""))
    for job, paths in opened.items():
        (project.outside / f"lists-{job}").write_text("\n".join(paths))
    proposal = project("areas", env={"LISTS": project.outside / "lists"}).out

    commit = "commit refs/heads/probes\ncommitter t <t@t> 0 +0000\ndata 0\n"
    stream = commit + "".join(f"{commit}M 644 inline {path}\ndata 0\n" for path in probes)
    subprocess.run(
        ["git", "fast-import", "--quiet"], input=stream.encode(), cwd=project.root, check=True
    )
    project.write({"../present.yaml": project.read(MATRIX)})
    paste(project, proposal)
    arguments = [f"probes~{len(probes)}..probes", "--against", "../present.yaml", "--json"]
    unlearnt = {"CI_DRIVER_HOME": project.outside / "other-home"}
    replay = json.loads(project("replay", *arguments, env=unlearnt).out)
    after, before = (
        {path: commit["run"] for path, commit in zip(probes, side["commits"], strict=True)}
        for side in (replay, replay["against"])
    )
    for path in probes:
        assert "c@cpu" in after[path] or "c@cpu" not in before[path], path
    for job, paths in opened.items():
        for path in paths:
            beside = path.replace("f.md", "new")
            assert f"{job}@cpu" in after[path], path
            assert f"{job}@cpu" in after[beside] or not before[beside], beside


def test_a_cache_that_lists_its_own_folder_reaches_its_dependants(project):
    project.matrix(f"""
        caches:
          tool: {{path: tool, key: pin, platform: cpu, stages: [run: ls > tool]}}
        jobs:
          test: {{platforms: cpu, needs: tool, stages: [{reader("src/a")}]}}
        """)
    project.commit({"pin": "", "src/a": "", "docs/a": ""})
    assert propose(project)["areas"]["src"] == ["src"]
