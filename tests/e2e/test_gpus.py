import json
import os
import re
import subprocess

import pytest

from support.gpus import GIB
from support.project import ROOT, wait_until

SHOW = "- run: echo ${ROCR_VISIBLE_DEVICES-unset}/${HIP_VISIBLE_DEVICES-unset}/${CUDA_VISIBLE_DEVICES-unset} > seen"
HOLD = '- run: echo "$NAME:$ROCR_VISIBLE_DEVICES" >> order; until test -e "go-$NAME"; do sleep 0.01; done'


def on_gpu(project, stages=SHOW, platform="gpu: gfx942", job=""):
    project.stages(stages, job, f"platforms: {{amd: {{runs-on: x, {platform}}}}}")


def doctor(project, **env):
    return json.loads(project("doctor", "--json", env=env).out)


@pytest.mark.parametrize(
    ("present", "platform", "message"),
    [
        ([], "gpu: gfx942", "expected 1 gfx942, found no GPU"),
        (["gfx1036"], "gpu: gfx1201", "expected 1 gfx1201, found 1 gfx1036"),
        (["gfx1201"], "gpu: gfx110X", "expected 1 gfx110X, found 1 gfx1201"),
        (["gfx942"], "gpu: gfx942, gpus: 2", "expected 2 gfx942, found 1 gfx942"),
        (
            ["gfx942"],
            "gpu: gfx942, gpu-memory: 128G",
            "with 128.0 GiB, found 1 gfx942 with 100.0 GiB",
        ),
        (
            ["gfx942"],
            "gpu: gfx942, gpu-memory: 102401M",
            "with 100.1 GiB, found 1 gfx942 with 100.0 GiB",
        ),
        (["gfx942"], "gpu: gfx942, arch: s390x", "expected the architecture s390x"),
    ],
)
def test_the_wrong_machine_is_a_fault(project, gpus, present, platform, message):
    for target in present:
        gpus.add(target)
    on_gpu(project, platform=platform, job="allow-failure: true")
    said = project("run", "test", code=3).out
    assert message in said and "add --no-gpu-check" in said and "to reproduce" not in said
    assert project.result("test@amd")["status"] == "fault"
    assert not project.has("seen")
    assert "The gate is red: 1 fault" in project("report", code=1).out


def test_a_family_takes_any_of_its_targets(project, gpus):
    gpus.add("gfx1036")
    gpus.add("gfx1101")
    on_gpu(project, platform="gpu: gfx110X")
    project("run", "test")
    assert [device["target"] for device in project.result("test@amd")["devices"]] == ["gfx1101"]


def test_a_test_can_be_tried_without_its_gpu_but_not_in_actions(project, gpus):
    on_gpu(project, "- {each: [a], run: 'true'}")
    project.commit()
    assert "did not run" not in project("run", "test", "--test=a", code=3).err
    assert "--no-gpu-check" not in project("run", "test", env=project.push(), code=3).text
    project("run", "test", "--test=a", "--no-gpu-check")
    gpus.add("gfx942")
    assert "only one of the two runs has --no-gpu-check" in project("run", "test", "--test=a").text


def test_without_selectors_it_runs_what_this_machine_can_and_names_the_rest(project, gpus):
    gpus.add("gfx1201")
    project.stages(
        "- run: echo ${{ platform.name }}:$ROCR_VISIBLE_DEVICES >> seen", "platforms: all"
    )
    assert "test@mi325 is not run here" in project("run").err
    assert project.read("seen") == "cpu:\nrdna4:0\n"
    assert "2 passed, 1 untested" in project("report").out


@pytest.mark.parametrize(
    ("inherited", "visible"),
    [
        ({}, "1"),
        ({"ROCR_VISIBLE_DEVICES": "0,3,2"}, "3"),
        ({"ROCR_VISIBLE_DEVICES": "gpu-E3AA140F9A5F9E33"}, "2"),
        ({"ROCR_VISIBLE_DEVICES": "3,2", "HIP_VISIBLE_DEVICES": "1"}, "2"),
        ({"CUDA_VISIBLE_DEVICES": "3"}, "3"),
        ({"HIP_VISIBLE_DEVICES": "2", "CUDA_VISIBLE_DEVICES": "3"}, "2"),
        ({"ROCR_VISIBLE_DEVICES": ""}, None),
        ({"ROCR_VISIBLE_DEVICES": "0,9,1"}, None),
        ({"ROCR_VISIBLE_DEVICES": "GPU-e3aa"}, None),
        ({"ROCR_VISIBLE_DEVICES": "3", "HIP_VISIBLE_DEVICES": "3"}, None),
    ],
)
def test_the_visible_devices_stay_within_what_was_inherited(project, gpus, inherited, visible):
    for target in ("gfx1036", "gfx942", "gfx942", "gfx942"):
        gpus.add(target)
    on_gpu(project)
    done = project("run", "test", env=inherited, code=0 if visible else 3)
    assert (
        project.read("seen") == f"{visible}/unset/unset\n"
        if visible
        else "_VISIBLE_DEVICES=" in done.out
    )


def test_unmanaged_gpus_are_neither_leased_nor_hidden(project, gpus):
    gpus.add("gfx942")
    stages = SHOW + "\n- run: test ${{ platform.gpus }}${{ platform.gpu }}$DRI_PRIME = 01"
    job = "env: {HIP_VISIBLE_DEVICES: 2}"
    on_gpu(project, stages, "", job)
    project.commit()
    hidden = project.plan().fingerprints
    on_gpu(project, stages, "gpus: unmanaged", job)
    assert project.plan().fingerprints != hidden
    project("run", "test", env={"CUDA_VISIBLE_DEVICES": "3", "DRI_PRIME": "1"})
    assert project.read("seen") == "unset/2/3\n"
    assert not project.result("test@amd").get("devices")


def test_a_cache_sees_no_unmanaged_gpu(project):
    project.matrix(f"""
        platforms: {{lab: {{runs-on: x, gpus: unmanaged}}}}
        caches:
          tool:
            path: tool
            key: version
            stages:
              {SHOW} && mkdir -p tool && mv seen tool
        jobs:
          test: {{needs: tool, stages: [run: cp tool/seen .]}}
    """)
    project.commit({"version": "1"})
    project("run", "test", env={"CUDA_VISIBLE_DEVICES": "3"})
    assert project.read("seen") == "/unset/\n"


def test_a_named_gpu_cannot_be_unmanaged(project):
    on_gpu(project, platform="gpu: gfx942, gpus: unmanaged")
    assert "'gpus: unmanaged' cannot go with 'gpu'" in project("check", code=2).text


def test_nodes_that_a_container_denies_are_not_counted(project, gpus):
    unreadable = gpus.add("gfx942")
    gpus.add("gfx942")
    gpus.add("gfx942")
    unreadable.unlink()
    unreadable.mkdir()  # Opens, and fails to read, as under a device cgroup.
    (gpus.sysroot / "dev/dri/renderD136").unlink()
    on_gpu(project)
    project("run", "test")
    result = project.result("test@amd")
    assert project.read("seen") == "0/unset/unset\n"
    assert (result["devices"][0]["id"], result["host"]) == ("renderD144", os.uname().nodename)
    assert result["devices"][0]["driver"].startswith("amdgpu")
    (gpus.sysroot / "dev/kfd").unlink()
    assert "dev/kfd" in project("run", "test", code=3).out


def test_a_probe_that_never_answers_is_a_fault(project, gpus):
    properties = gpus.add("gfx942")
    properties.unlink()
    os.mkfifo(properties)
    on_gpu(project)
    assert (
        "did not answer"
        in project("run", "test", env={"CI_DRIVER_PROBE_TIMEOUT": "0.3s"}, code=3).out
    )


def test_a_full_device_is_passed_over_or_waited_for(project, gpus):
    gpus.add("gfx942", used=92)
    gpus.write("sys/class/kfd/kfd/proc/4242/vram_1001", 92 * GIB)
    on_gpu(project)
    assert (
        "held by pid 4242 (92.0 GiB)"
        in project("run", "test", env={"CI_DRIVER_MEMORY_WAIT": "0s"}, code=3).out
    )

    with project.start("run", "test") as process:
        while "waiting for a GPU" not in process.stdout.readline():
            assert process.poll() is None
        gpus.write("sys/class/kfd/kfd/proc/4242/vram_1001", 0)
        gpus.use(128, 1)
        process.communicate()
    assert process.returncode == 0

    gpus.use(128, 92)
    gpus.add("gfx942")
    project("run", "test")
    assert project.read("seen").startswith("1/")


def test_runners_never_share_a_device_and_wait_in_turn(project, gpus):
    gpus.add("gfx942")
    on_gpu(project, HOLD, job="matrix: {n: [a, b, c, d]}")
    runs = {}
    for name in "abcd":
        runs[name] = project.start("run", f"test@amd/n={name}", env={"NAME": name})
        while not re.search("waiting for a GPU|^> ", runs[name].stdout.readline()):
            assert runs[name].poll() is None
    assert "leased by test@amd/n=a" in doctor(project)["devices"][0]["holders"][0]
    wait_until(lambda: project.has("order") and project.read("order"))

    runs["c"].kill()  # A dead waiter holds nobody up,
    runs["a"].kill()  # and neither does a dead holder.
    wait_until(lambda: project.read("order") == "a:0\nb:0\n")
    project.write({"go-b": "", "go-d": ""})
    for run in runs.values():
        run.communicate(timeout=60)
    assert project.read("order") == "a:0\nb:0\nd:0\n"


def test_runners_with_different_homes_do_not_share_either(project, gpus):
    gpus.add("gfx942")
    gpus.add("gfx942")
    on_gpu(project, HOLD, job="matrix: {n: [a, b]}")
    runs = [
        project.start(
            "run", f"test@amd/n={n}", env={"NAME": n, "CI_DRIVER_HOME": project.outside / n}
        )
        for n in "ab"
    ]
    wait_until(lambda: project.has("order") and len(project.read("order").split()) == 2)
    project.write({"go-a": "", "go-b": ""})
    for run in runs:
        run.communicate(timeout=60)
    assert {line[-1] for line in project.read("order").split()} == {"0", "1"}


def test_cells_side_by_side_get_devices_of_their_own(project, gpus):
    for _ in range(5):
        gpus.add("gfx942", unique_id=7)  # Partitions of one card.
    stage = "- run: for d in ${ROCR_VISIBLE_DEVICES/,/ }; do mkdir $d; done; sleep 0.2; rmdir ${ROCR_VISIBLE_DEVICES/,/ }"
    on_gpu(project, stage, "gpu: gfx942, gpus: 2", "shards: 6")
    project("run", "-j", 6)
    assert len(project.result("test@amd/shard=6")["devices"]) == 2


@pytest.mark.parametrize(
    ("line", "gpu_error", "status"),
    [
        ("HW Exception by GPU node-2 (Agent handle: 0x1) reason :GPU Hang", "GPU hang", "fault"),
        (
            "Memory access fault by GPU node-2 (Agent handle: 0x1) on address 0x7f",
            "GPU memory fault",
            "failed",
        ),
        ("assert 1 == 2", None, "failed"),
    ],
)
def test_a_gpu_error_is_told_from_a_failed_test(project, gpus, line, gpu_error, status):
    gpus.add("gfx942")
    on_gpu(project, f"- run: \"echo '{line}'; exit 134\"\n- {{if: always(), run: 'true'}}")
    project("run", code=3 if status == "fault" else 1)
    assert project.statuses("test@amd") == [status, "passed"]
    assert project.result("test@amd")["stages"][0].get("gpu_trouble") == gpu_error


def test_nothing_more_runs_on_a_device_that_a_hang_took_away(project, gpus):
    properties = gpus.add("gfx942")
    on_gpu(
        project,
        f"- {{retries: 3, run: echo GPU Hang; rm {properties}; exit 134}}\n- {{if: always(), run: 'true'}}",
    )
    assert "on probing again, renderD128 is gone" in project("run", code=3).out
    assert project.statuses("test@amd") == ["fault", "skipped"]
    assert project.result("test@amd")["stages"][0]["attempts"] == 1


def test_a_compile_stage_runs_without_the_card_but_is_no_pass(project):
    on_gpu(
        project,
        "- {name: compile, run: touch module}\n- {name: e2e, run: exit 1}",
        job="outputs: other",
    )
    project("run", "test@amd", "--no-gpu-check", "--stage", "compile")
    assert project.has("module") and project.statuses("test@amd") == ["passed", "skipped"]
    assert "no pass for the gate" in project("report", code=1).out
    assert (
        "did you mean 'compile'"
        in project("run", "test", "--no-gpu-check", "--stage", "compiel", code=2).err
    )


def test_nvidia_through_nvml(project):
    subprocess.run(
        [
            "gcc",
            "-shared",
            "-fPIC",
            ROOT / "tests/support/nvml.c",
            "-o",
            project.outside / "libnvidia-ml.so.1",
        ],
        check=True,
    )
    project.env["LD_LIBRARY_PATH"] = str(project.outside)
    on_gpu(project, f"{SHOW}; echo $DRI_PRIME > vulkan", "gpu: sm_90")
    report = doctor(project)
    assert [(d["target"], d["memory_free"]) for d in report["devices"]] == [
        ("sm_90", 5 * GIB),
        ("sm_90", 79 * GIB),
    ]
    assert "NVIDIA GPU 2 is left out" in report["notes"][0]
    project("run")
    assert project.read("seen") == "/unset/GPU-00000002-1111-2222-3333-444444444444\n"
    assert project.read("vulkan") == "pci-0000_42_00_0!\n"
    assert len(doctor(project, CUDA_VISIBLE_DEVICES="GPU-00000001")["devices"]) == 1


@pytest.mark.parametrize(
    ("says", "devices", "note"),
    [
        (
            "echo 'GPU-1a, 9.0, 81559, 1000, 550.1, NVIDIA H100, PCIe'; echo 'GPU-2b, 12.0, [N/A], [N/A], 550.1, GB10'",
            [("sm_90", 80559 << 20), ("sm_120", None)],
            "driver",
        ),
        ("echo 'NVIDIA-SMI has failed'; exit 9", [], "exit code 9"),
    ],
)
def test_without_nvml_it_asks_nvidia_smi(project, says, devices, note):
    project.write({"../bin/nvidia-smi": f"#!/bin/sh\n{says}"})
    (project.outside / "bin/nvidia-smi").chmod(0o755)
    project.env["PATH"] = f"{project.outside}/bin:{project.env['PATH']}"
    assert [(d["target"], d["memory_free"]) for d in doctor(project)["devices"]] == devices
    assert note in project("doctor").out


def test_doctor_says_which_platforms_fit(project, gpus):
    gpus.add("gfx942", used=25)
    assert (
        "renderD128  gfx942  AMD 0000, 304 CUs  0000:01:00.0  100.0 GiB  75.0 GiB"
        in project("doctor").out
    )
    project.stages("- run: make")
    assert [p["fits"] for p in doctor(project)["platforms"]] == [True, True, False]


def test_doctor_shows_the_store_and_zstd(project):
    home, zstd = project.outside / "not/made/yet", project.outside / "bin/zstd"
    env = {"CI_DRIVER_HOME": home, "CI_DRIVER_STORE_SIZE": "2G", "PATH": zstd.parent}
    assert "zstd: not on PATH" in project("doctor", env=env).out
    project.write({"../bin/zstd": ""})
    zstd.chmod(0o755)
    found = doctor(project, **env)
    assert found["store"] == {"home": str(home), "budget": 2 * GIB, "hard_links": True}
    assert found["zstd"] == str(zstd) and not home.exists()


@pytest.mark.conformance
@pytest.mark.parametrize(
    ("name", "target", "count", "units"),
    [
        ("mi210-8gpu", "gfx90a", 8, 104),
        ("mi300x-cpx", "gfx942", 63, 38),
        ("mi308x-cpx", "gfx942", 32, 20),
    ],
)
def test_real_topologies(project, gpus, data, name, target, count, units):
    gpus.write("dev/kfd")
    minors = {}
    for path, text in json.loads((data / f"gpu/{name}.json").read_text())["files"].items():
        gpus.write(f"sys/class/kfd/kfd/topology/{path}", text)
        if minor := re.search(r"drm_render_minor ([1-9]\d*)", text):
            minors[int(path.split("/")[1])] = gpus.write(f"dev/dri/renderD{minor[1]}").name
    devices = doctor(project)["devices"]
    assert [device["id"] for device in devices] == [minors[node] for node in sorted(minors)]
    assert [(d["target"], d["name"].split()[2]) for d in devices] == [(target, str(units))] * count
    on_gpu(project, platform=f"gpu: {target}, gpus: 3")
    project("run")
    assert project.read("seen") == "0,1,2/unset/unset\n"


@pytest.mark.conformance
def test_other_real_gpus(project, gpus, data):
    gpus.write("dev/kfd")
    for node, entry in enumerate(json.loads((data / "gpu/other-gpus.json").read_text())):
        values = entry["values"] | {"drm_render_minor": 128 + node}
        gpus.node(node, "properties", "".join(f"{key} {value}\n" for key, value in values.items()))
        gpus.write(f"dev/dri/renderD{128 + node}")
    assert {device["target"] for device in doctor(project)["devices"]} >= {
        "gfx950",
        "gfx1100",
        "gfx1201",
    }


def test_a_killed_runs_lease_lasts_until_its_stage_has_gone(project, gpus):
    gpus.add("gfx942")
    stage = "- run: if mkdir first; then trap '' TERM; echo $$ > pid; sleep 300; else ! kill -0 $(cat pid); fi"
    on_gpu(project, stage, job="shards: 2")
    with project.start("run", "test@amd/shard=1") as first:
        wait_until(lambda: project.has("pid") and project.read("pid"))
        first.kill()
    project("run", "test@amd/shard=2")
    assert project.statuses("test@amd/shard=2") == ["passed"]
