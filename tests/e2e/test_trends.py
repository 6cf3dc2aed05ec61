"""`max-regression`, the steps of a metric, and Google Benchmark's JSON."""

import json

import pytest

from support.past import Workflow, history, tell

METRIC = "{from: output, regex: 'is (\\S+)', max-regression: 5%%, %s}"
STEADY = [100, 100.4, 99.7, 100.2, 99.9, 100.1]


def set_up(project, keys="unit: ms", job="platforms: cpu", top=""):
    stage = "- {name: bench, run: echo is $(cat ../value), metrics: {speed: %s}}" % (METRIC % keys)
    project.stages(stage, job, top)
    project.commit()


def measure(project, *values, code=0, arguments=()):
    for value in values:
        tell(project, value=value)
        done = project("run", "test", *arguments, code=code)
    return done.out


def test_with_too_few_measurements_it_says_so_and_holds(project):
    set_up(project)
    assert "too few measurements, 4 of 5" in measure(project, 100, 100, 100, 100, 200)
    assert "too few measurements" in project("report").out


def test_a_pass_that_was_not_judged_is_not_reused(project):
    set_up(project)
    project.write({"kernel": "new"})
    measure(project, *STEADY[:5])
    assert project.plan()["test@cpu"]["action"] == "run"
    measure(project, 100)
    assert project.plan()["test@cpu"]["action"] == "reuse"


def test_an_item_keeps_its_level_in_whichever_shard_it_runs(project):
    project.matrix(f"""
        jobs:
          build: {{platforms: cpu, areas: [all], outputs: out, stages: [run: cp -r items out]}}
          test:
            platforms: cpu
            areas: []
            shards: 2
            needs: build
            stages:
              - each: out/*
                run: cat ${{{{ each }}}}
                reuse-tests: {{covers: out}}
                metrics: {{speed: {METRIC % "unit: ms"}}}
        areas: {{all: items}}
    """)
    project.commit({".gitignore": "/out", "items/a": "is 100", "items/b": "is 100"})
    project.git("switch", "--create", "topic")
    project.write({"items/a": "is 101"})
    for _ in range(6):
        project("run", "test")
    project.write({"items/b": "is 200"})
    assert "100.0% above its level" in project("run", code=1).out
    assert {trend["cell"] for trend in history(project, "metrics")["metrics"]} == {"test@cpu"}


def test_a_regression_fails_until_it_has_lasted_and_is_then_the_level(project):
    set_up(project)
    measure(project, *STEADY, 104, 50, 100)
    culprit = project.commit({"kernel": "slow"})
    assert "speed is 120 ms, 20.0% above its level of 100 ms" in measure(project, 120, code=1)
    project.commit({"more": ""})
    measure(project, 120, 120, 120, 120, code=1)
    measure(project, 120)
    measure(project, 130, code=1)

    (trend,) = history(project, "metrics")["metrics"]
    assert (trend["name"], trend["level"], trend["latest"]) == ("speed", 120, 130)
    (step,) = trend["steps"]
    assert (step["commit"], step["worse"], round(step["percent"])) == (culprit, True, 20)
    assert f"{culprit[:10]}: 100 ms to 120 ms, +20.0%" in project("history", "metrics").out


def test_it_must_be_beyond_the_noise_too(project):
    set_up(project)
    measure(project, 100, 112, 90, 108, 93, 104)
    assert "within its noise" in (measure(project, 114), project("report").out)[1]
    measure(project, 160, code=1)


@pytest.mark.parametrize(
    ("keys", "low", "high"),
    [("better: higher", 1, 0), ("better: lower", 0, 1), ("min: 1", 1, 0), ("unit: apples", 1, 1)],
)
def test_which_way_is_worse(project, keys, low, high):
    set_up(project, keys)
    measure(project, *STEADY)
    measure(project, 80, code=low)
    measure(project, 120, code=high)
    assert ("which way is worse" in project("check").text) == (keys == "unit: apples")


def test_only_like_is_compared_with_like_and_the_driver_is_noted(project, gpus):
    top = """
        platforms: {amd: {runs-on: r, gpu: gfx9XX}}
        params: {size: {default: small, options: [small, large]}}
    """
    set_up(project, job="platforms: amd", top=top)
    node = gpus.add("gfx942")
    gpus.write("sys/module/amdgpu/version", "6.8")
    measure(project, *STEADY)
    assert "too few" in measure(project, 900, arguments=["--param", "size=large"])
    gpus.write("sys/module/amdgpu/version", "6.10")
    assert "the driver was amdgpu 6.8, and is amdgpu 6.10" in measure(project, 120, code=1)
    node.write_text(node.read_text().replace("90402", "90500"))
    assert "too few" in measure(project, 900)
    assert len(history(project, "metrics")["metrics"]) == 3


@pytest.mark.threads
@pytest.mark.parametrize("store", ["github", "folder"])
def test_a_pull_request_is_judged_against_main_and_never_moves_it(project, github, store):
    set_up(project, top=f"store: {project.outside}/shared" if store == "folder" else "")
    workflow = Workflow(project, github)
    for value in STEADY[:5]:
        tell(project, value=value)
        workflow()
    project.commit({"kernel": "slow"})
    tell(project, value=120)
    for _ in range(6):
        assert "20.0% above its level of 100 ms" in workflow(pull=7, code=1)


def row(name, time, unit="us", **keys):
    return {"name": name, "run_name": name, "real_time": time, "time_unit": unit} | keys


def benchmark(project, rows, keys="", code=0, run="cp ../out.json ."):
    text = json.dumps({"context": {}, "benchmarks": rows}, indent=2)
    tell(project, **{"out.json": text})
    project.stages("- {run: %s, metrics: {t: {from: benchmark, file: out.json, %s}}}" % (run, keys))
    project("run", "test", code=code)
    stage = project.result()["stages"][0]
    return stage["reason"] if code else {m["name"]: m["value"] for m in stage["metrics"]}


def test_google_benchmarks_json(project):
    aggregate = {"run_type": "aggregate", "aggregate_name": "cv", "misses": float("nan")}
    rows = [
        *(row("BM_a/8", time, items_per_second=7) for time in (1000, 9000, 2000)),
        row("BM_a/8", 0.5, **aggregate),
        row("BM_b", 3, "s", run_type="aggregate", aggregate_name="median"),
        row("BM_c", 0, skipped=True),
    ]
    assert benchmark(project, rows) == {"t/BM_a/8": pytest.approx(2), "t/BM_b": 3000}
    assert benchmark(project, rows, "benchmark: BM_b, unit: s") == {"t": 3}
    assert benchmark(project, rows, "benchmark: BM_a, field: items_per_second") == {"t": 7}
    assert "over its limit" in benchmark(project, rows, "max: 5", 1)
    assert "has no benchmark 'BM_c'" in benchmark(project, rows, "benchmark: BM_c", 1)
    assert "BM_b has no number" in benchmark(project, rows, "field: items_per_second", 1)
    broken = [row("BM_a", 0, error_occurred=True, error_message="no device")]
    assert "BM_a failed: no device" in benchmark(project, broken, code=1)
    assert "out.json" in benchmark(project, rows, code=1, run="'true'")  # It is an earlier run's.
