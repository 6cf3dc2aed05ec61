"""Folders that last between runs, with real ccache."""

import json
import os
import shutil
import time
import uuid

import pytest

from support.act import Act, in_a_network_of_its_own
from support.project import flip_a_byte, wait_until

MATRIX = """
folders:
  data: {%s}
jobs:
  test: &job
    platforms: cpu
    needs: data
    secrets: [TOKEN]
    stages:
      - run: eval "$SCRIPT"
      - run: eval "$LATER"
  other: *job
"""
CCACHE = """
folders:
  ccache: {env: CCACHE_DIR, size: 50M}
jobs:
  test:
    platforms: cpu
    needs: ccache
    secrets: [TOKEN]
    reuse: false
    matrix: {n: [1, 2]}
    stages:
      - run: |
          export CCACHE_STATSLOG=${{ scratch }}/log CCACHE_INODECACHE=1
          ccache gcc -DN=${{ matrix.n }} -DT="\\"$TOKEN\\"" -c a.c -o ${{ scratch }}/a.o
          test ! -e $CCACHE_DIR/tmp
          echo "n=${{ matrix.n }}: $(grep -q cache_hit $CCACHE_STATSLOG && echo hit || echo miss)"
"""
SOURCE = {"a.c": "int n = N; const char *t = T;\n"}
SECRET = "open-sesame-0123456789"
LIST = 'echo "holds:" $(cd $DATA && find . ! -type d -printf "%P\\n" | sort) >&2;'


def use(project, keys="env: DATA"):
    project.matrix(MATRIX % keys)
    project.commit()


def run(project, script="", cell="test", env=None, code=0):
    """`held` lists what the folder had before `script`."""
    done = project("run", cell, env={"SCRIPT": LIST + script} | (env or {}), code=code)
    (line,) = (line for line in done.text.splitlines() if line.startswith("holds:"))
    done.held = line.split()[1:]
    return done


def start(project, script, name, cell="test", env=None):
    """Runs `script`, and then waits for the file NAME.go."""
    ready, go = (project.outside / f"{name}.{end}" for end in ("ready", "go"))
    script += f"; touch {ready}; until test -e {go}; do sleep 0.02; done"
    process = project.start("run", cell, env={"SCRIPT": script} | (env or {}))
    wait_until(lambda: ready.exists() or process.poll() is not None)

    def finish():
        go.touch()
        text = "".join(process.communicate(timeout=60))
        assert process.returncode == 0, text
        return text

    process.finish = finish
    return process


def kill(process):
    process.kill()
    process.communicate()


@pytest.fixture
def remote(project):
    path = project.outside / "remote"
    (path / "v1").mkdir(parents=True)
    project.env["CI_DRIVER_STORE"] = str(path)
    return path


def new_machine(project):
    return {"CI_DRIVER_HOME": project.outside / f"machine-{time.monotonic_ns()}"}


def entries_in(remote):
    return {path: path.stat().st_mtime_ns for path in remote.glob("v1/*/entries/folder-*")}


def blobs_of(entry):
    folder = entry.parent if entry.name == "entry.json" else entry.parent.parent / "blobs"
    return [folder / digest for digest in json.loads(entry.read_text())["chunks"]]


def test_ccache_hits_here_and_on_a_new_machine(project, remote):
    project.matrix(CCACHE)
    project.commit(SOURCE)
    assert project("run", "test", "-j", "2").text.count(": miss") == 2
    for env in ({"CI_DRIVER_STORE": "github"}, new_machine(project)):
        assert project("run", "test", env=env).text.count(": hit") == 2
    assert project.git("status", "--porcelain") == ""


def test_an_object_with_a_secret_is_not_kept(project, remote):
    project.matrix(CCACHE)
    project.commit(SOURCE)
    for _ in range(2):
        text = project("run", "test@cpu/n=1", env={"TOKEN": SECRET}).text
        assert ": miss" in text and "for holding a secret" in text


def test_a_secret_is_not_kept_and_the_rest_is(project, remote):
    use(project)
    script = "cd $DATA; echo $TOKEN > token; gzip -k token; mkdir $TOKEN; touch $TOKEN/a fine"
    assert SECRET not in run(project, script, env={"TOKEN": SECRET}).text
    for env in ({}, new_machine(project)):
        assert run(project, 'test "$(ls $DATA)" = fine', env=env).held == ["fine"]


def test_a_secret_of_a_job_that_only_passes_its_path_is_not_kept(project):
    project.matrix("""
        folders: {data: {path: kept}}
        jobs:
          test: {platforms: cpu, needs: data, stages: [run: eval "$SCRIPT"]}
          other: {platforms: cpu, secrets: [TOKEN], stages: [run: eval "$SCRIPT"]}
        """)
    project.commit()
    job = start(project, "true", "a", env={"TOKEN": SECRET})
    project("run", "other", env={"SCRIPT": "echo $TOKEN > kept/token", "TOKEN": SECRET})
    assert "for holding a secret: token" in job.finish()


def test_it_is_no_input(project):
    jobs = """
        caches:
          llvm: {path: llvm, platform: cpu, needs: [%s], stages: [run: mkdir llvm]}
        jobs:
          test:
            platforms: cpu
            needs: [llvm, %s]
            stages: [run: "mkdir -p kept; date +%%N >> kept/a; cat kept/a; ls"]
        """
    project.matrix(jobs % ("", ""))
    project.commit()
    before = project.plan("--select", "test").fingerprints
    for size in ("1M", "2M"):
        folders = f"folders: {{data: {{env: DATA, path: kept, size: {size}}}}}"
        project.matrix(jobs % ("data", "data") + folders)
        project.commit()
        assert project.plan("--select", "test").fingerprints == before
    for _ in range(2):
        text = project("run", "test").text
        assert "Undeclared" not in text and "changed" not in text
    assert not os.path.lexists(project.root / "kept")
    assert project.plan(changed=["a"])["test@cpu"]["action"] == "reuse"


def test_a_source_that_a_warm_folder_hides_is_not_forgotten(project):
    top = "ignore: lib\nfolders: {data: {env: DATA}}"
    project.stages("- run: sh build", job="platforms: cpu\nneeds: data", top=top)
    project.commit({"build": "test -e $DATA/copy || cp lib/table $DATA/copy", "lib/table": ""})
    project("run", "test")
    project.commit({"other": ""})
    project("run", "test")
    project.commit({"lib/table": "new"})
    assert project.plan(changed=["lib/table"]).running == {"test@cpu"}


@pytest.mark.parametrize("is_shared_runner", [True, False])
def test_only_main_writes_what_main_reads(project, remote, is_shared_runner):
    use(project)

    def play(event, script=""):
        return run(project, script, env=event | ({} if is_shared_runner else new_machine(project)))

    play(project.push(), "cd $DATA; echo main | tee a b > c")
    # The edit keeps the file's size and time.
    edit = "cd $DATA; cp -p a d; echo pull > a; touch -r d a; rm b"
    assert play(project.pull(7), edit).held == ["a", "b", "c"]
    assert play(project.push("topic"), "touch $DATA/topic").held == ["a", "b", "c"]
    play({}, "touch $DATA/local")
    assert play(project.push(), "grep main $DATA/a; touch $DATA/e").held == ["a", "b", "c"]
    assert play(project.pull(7), "grep pull $DATA/a").held == ["a", "c", "d", "e"]
    assert play(project.pull(8), "grep main $DATA/a").held == ["a", "b", "c", "e"]


def test_a_pull_requests_hard_links_do_not_reach_main(project):
    use(project)
    run(project, "cd $DATA; echo main | tee a b > c", env=project.push())
    run(project, f"cd $DATA; ln -f a b; ln c {project.outside}/c", env=project.pull(7))
    write = f"cd $DATA; echo new | tee a {project.outside}/c; grep main b; grep main c"
    run(project, write, env=project.push())


def test_repositories_on_one_runner_share_nothing(project):
    use(project)
    run(project, "touch $DATA/a", env=project.push())
    project.git("clean", "-ffdx")
    assert run(project, env=project.push()).held == ["a"]
    project.git("clean", "-ffdx")
    assert run(project, env=project.push() | {"GITHUB_REPOSITORY": "o/other"}).held == []


def test_a_pull_requests_size_takes_nothing_from_main(project):
    use(project)
    run(project, "cd $DATA; echo | tee a b", env=project.push())
    for keys, event, count in ((", size: 4K", project.pull(7), 1), ("", project.push(run=2), 2)):
        project.git("clean", "-ffdx")
        use(project, "env: DATA" + keys)
        assert len(run(project, env=event).held) == count


def test_the_least_recently_used_go_with_their_links(project):
    use(project, "env: DATA, size: 100K")
    get = "cd $DATA; mkdir -p blobs snap; head -c {1} /dev/urandom > blobs/{0};"
    get += "ln -s ../blobs/{0} snap/{0}"
    run(project, get.format("a", "40K"))
    run(project, get.format("b", "40K"))
    run(project, "cat $DATA/snap/a > /dev/null; touch -a $DATA/snap/a")  # Also for `noatime`.
    run(project, get.format("c", "40K"))
    done = run(project, get.format("huge", "200K"))
    assert done.held == ["blobs/a", "blobs/c", "snap/a", "snap/c"]
    assert "no room for 1 new file" in done.text
    assert run(project, "test $(cat $DATA/snap/* | wc -c) = 81920").held == done.held


def test_a_file_that_outgrows_it_does_not_come_back_as_it_was(project, remote):
    use(project, "env: DATA, size: 8K")
    run(project, "echo old > $DATA/a")
    run(project, "head -c 9K /dev/zero > $DATA/a")
    assert run(project).held == []


def test_files_arrive_as_they_were(project, remote):
    use(project)
    describe = "find . ! -type d -printf '%P %m %l\\n' -type f -printf '%T@\\n' -exec md5sum {} \\;"
    describe = f"cd $DATA; {describe} | sort"
    make = """cd $DATA; mkdir -p empty x/y; for n in 5 6 9; do head -c ${n}M /dev/urandom > $n; done
        touch x/y/nothing "a b"; chmod 500 5 x/y; ln -s /nowhere link;"""
    links = "ln -s $DATA/6 absolute; ln -s $DATA top; chmod 0 ."
    run(project, f"{make} {describe} > {project.outside}/list; {links}")
    check = f"cd $DATA; test -d empty; cmp absolute top/6; rm absolute top; {describe}"
    run(project, f"{check} | diff - {project.outside}/list", env=new_machine(project))


def test_a_failed_stage_keeps_its_files(project):
    use(project)
    run(project, "touch $DATA/a; false", code=1)
    assert run(project).held == ["a"]


@pytest.mark.parametrize("where", ["workspace", "workspace-with-path", "machine", "remote"])
def test_two_jobs_at_once_both_add(project, remote, where):
    use(project, "env: DATA, path: kept" if where == "workspace-with-path" else "env: DATA")
    run(project, "cd $DATA; touch old gone")
    second = project if "workspace" in where else project.clone("second", where == "machine")
    jobs = [
        start(project, "touch $DATA/a; rm $DATA/gone", "a"),
        start(second, "touch $DATA/b", "b", cell="other"),
    ]
    for job in jobs:
        job.finish()
    for env in ({}, new_machine(project)):
        assert run(project, env=env).held == ["a", "b", "old"]


def test_writers_that_miss_each_other_lose_nothing(project, remote):
    use(project)
    elsewhere = project.outside / "elsewhere"
    run(project, "echo a > $DATA/a", env=new_machine(project))
    run(project, "echo b > $DATA/b", env=new_machine(project) | {"CI_DRIVER_STORE": elsewhere})
    shutil.copytree(elsewhere, remote, dirs_exist_ok=True)
    assert run(project, "touch $DATA/c").held == ["a", "b"]
    assert len(entries_in(remote)) == 2


def test_a_killed_job_changes_nothing(project):
    use(project, "env: DATA, path: kept")
    run(project, "echo whole > kept/a")
    before = project.plan("--select", "test").fingerprints
    kill(start(project, "echo half | tee kept/a kept/b", "killed"))
    assert project.plan("--select", "test").fingerprints == before
    assert run(project, "grep whole kept/a").held == ["a"]

    # Nobody has looked for the killed cell's secrets.
    survivor = start(project, "true", "survivor", cell="other")
    kill(start(project, "echo $TOKEN > kept/token", "second", env={"TOKEN": SECRET}))
    assert "was killed" in survivor.finish()
    assert run(project).held == ["a"]


def test_a_kill_at_any_moment_leaves_whole_files(project, remote):
    use(project, "env: DATA, size: 3M")
    script = """cd $DATA; for f in $(ls); do test $(md5sum < $f | cut -c-32) = $f; done
        for n in 1 2 3; do head -c 300K /dev/urandom > .new; mv .new $(md5sum < .new | cut -c-32); done"""
    began = time.monotonic()
    run(project, script)
    took = time.monotonic() - began
    for step in range(1, 7):
        process = project.start("run", "test", env={"SCRIPT": script})
        time.sleep(took * step / 6)
        kill(process)
        done = run(project, script, env=new_machine(project) if step % 2 else {})
        assert done.held and "warning" not in done.text
    project("store", "verify")


def test_a_cancelled_job_keeps_its_files(project):
    use(project)
    process = start(project, "touch $DATA/a", "a")
    process.terminate()
    process.communicate()
    assert run(project).held == ["a"]


def test_it_survives_git_clean(project):
    use(project, "env: DATA, path: .cache/kept")
    run(project, "touch .cache/kept/a")
    clean = "git clean -fdxq; test -e $DATA/a; mkdir -p .cache/kept; touch .cache/kept/b"
    run(project, clean, env={"LATER": "ls .cache/kept/a .cache/kept/b"})
    assert run(project).held == ["a", "b"]


def test_the_last_cell_removes_a_link_that_it_could_not_make(project):
    use(project, "env: DATA, path: kept")
    first = start(project, "rm kept; mkdir kept; touch kept/a", "first")
    last = start(project, "true", "last", cell="other")
    first.finish()
    last.finish()
    assert not os.path.lexists(project.root / "kept")


def test_the_users_files_at_its_path_stay(project):
    use(project, "env: DATA, path: kept")
    project.write({"kept/mine": "mine"})
    assert "it is left alone" in run(project).text
    assert project.read("kept/mine") == "mine" and run(project).held == []


def test_only_news_is_uploaded(project, remote):
    use(project)
    run(project, "echo a > $DATA/a")
    before = entries_in(remote)
    for env in ({}, new_machine(project)):
        run(project, "cat $DATA/a; echo a > $DATA/a", env=env)
    assert entries_in(remote) == before
    first = blobs_of(min(before))[0]
    written = first.stat().st_mtime_ns
    run(project, "echo b > $DATA/b")
    assert first in blobs_of(min(entries_in(remote))) and first.stat().st_mtime_ns == written


def test_the_remote_stays_bounded(project, remote):
    use(project, "env: DATA, size: 200K")
    for turn in range(6):
        fill = f"for n in 1 2 3; do head -c 40K /dev/urandom > $DATA/{turn}$n; done"
        run(project, fill, env=new_machine(project))

    def collect_after(days):
        for path in remote.glob("v1/**/*"):
            os.utime(path, (time.time() - days * 86400,) * 2)
        project("store", "gc", "--remote")

    collect_after(2)
    assert sum(path.stat().st_size for path in remote.glob("v1/*/blobs/*")) < 280 * 1024
    assert len(run(project, env=new_machine(project)).held) == 5
    collect_after(100)
    assert not entries_in(remote)


def test_a_blob_that_is_mostly_unused_is_repacked(project, remote):
    use(project)
    run(project, "cd $DATA; head -c 1M /dev/urandom > large; echo small > small")
    run(project, "rm $DATA/large")
    assert sum(blob.stat().st_size for blob in blobs_of(min(entries_in(remote)))) < 1024
    assert run(project, "grep small $DATA/small", env=new_machine(project)).held == ["small"]


def test_damage_and_outages_only_cost_files(project, remote):
    use(project)
    run(project, "echo a > $DATA/a")
    (blob,) = blobs_of(min(entries_in(remote)))
    run(project, "echo b > $DATA/b")

    for copy in project.store.glob("*/unpacked/*/tree/a"):
        flip_a_byte(copy)
    flip_a_byte(next(project.store.glob(f"*/{blob.name}")))
    assert run(project, "grep a $DATA/a").held == ["a", "b"]

    flip_a_byte(blob)
    done = run(project, "echo a > $DATA/a", env=new_machine(project))
    assert done.held == ["b"] and "lacks 1 file" in done.text
    assert run(project, env=new_machine(project)).held == ["a", "b"]

    for entry in entries_in(remote):
        flip_a_byte(entry)
    assert run(project, env=new_machine(project)).held == []
    down = {"CI_DRIVER_STORE": project.outside / "not/mounted"}
    assert run(project, "touch $DATA/c", env=down).held == ["a", "b"]
    run(project)
    assert run(project, env=new_machine(project)).held == ["a", "b", "c"]


def test_shell_dry_run_and_store_commands(project):
    project.stages(
        '- run: test "$A $B" = "${{ needs.data.path }} $A"; echo "place $A"',
        job="platforms: cpu\nneeds: data",
        top="folders: {data: {env: [A, B]}}",
    )
    project.commit()
    (cell,) = json.loads(project("run", "test", "--dry-run", "--json").out)["cells"]
    assert not os.path.exists(cell["env"]["A"])
    assert f"place {cell['env']['A']}\n" in project("run", "test").text
    project("shell", "test", "--", "sh", "-c", "head -c 1M /dev/zero > $A/a")
    project("shell", "test", "--", "sh", "-c", "test -s $A/a")
    (entry,) = (entry for entry in project.entries() if entry["key"].startswith("folder-data-"))
    assert entry["size"] == 2**20 < entry["disk"]
    project("store", "gc", "--size", "0")
    project("shell", "test", "--", "sh", "-c", "test ! -e $A/a")


def test_githubs_cache_is_asked_to_save_only_news(project):
    use(project)
    request = project.root / ".ci-driver/folders-to-save/data"
    run(project, "head -c 1M /dev/urandom > $DATA/a", env=project.push() | new_machine(project))
    assert request.exists()
    done = run(project, "echo 1 > $DATA/counter", env=project.push() | new_machine(project))
    assert done.held == ["a"] and not request.exists()


@pytest.mark.rig
def test_a_bucket_carries_it_for_those_who_may_not_write_or_list(project, s3):
    use(project)
    project.env |= s3 | {"CI_DRIVER_STORE": f"s3://bucket/{uuid.uuid4()}"}
    run(project, "echo a > $DATA/a", env=new_machine(project))
    reader, blind = ({"AWS_ACCESS_KEY_ID": key} for key in ("reader", "blind"))
    done = run(project, "echo lost > $DATA/lost", env=new_machine(project) | reader)
    assert done.held == ["a"] and "folder 'data' was not saved in" in done.text
    assert run(project, "echo b > $DATA/b", env=new_machine(project) | blind).held == ["a"]
    assert run(project, env=new_machine(project)).held == ["a", "b"]


@pytest.mark.rig
def test_ccache_through_githubs_cache(request, project):
    if not in_a_network_of_its_own(request):
        return
    project.matrix("platforms: {cpu: {runs-on: ubuntu-24.04}}" + CCACHE)
    project("generate")
    project.commit(SOURCE)
    act = Act(project, request.getfixturevalue("github"))
    log = act("push", {"ref": "refs/heads/main"}, env=new_machine(project))
    assert log.count(": miss") == 2 and len(list(act.store.glob("caches/*/ci-folder-*"))) == 2
    project.commit({"b": ""})
    log = act("push", {"ref": "refs/heads/main"}, env=new_machine(project))
    assert log.count(": hit") == 2 and log.count("downloaded a cache") == 2
