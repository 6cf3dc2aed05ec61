"""The record of every attempt, on this machine and in remotes."""

import json
import os
import shutil
import signal
import threading
import time
import uuid

import pytest

from support.file_server import Quiet, Server
from support.project import flip_a_byte, wait_until

pytestmark = pytest.mark.threads

MATRIX = """
%s
jobs:
  test: {platforms: cpu, stages: [run: test "$(cat verdict)" = good]}
  lint: {platforms: cpu, stages: [run: "true"]}
"""
# The first try fails `shaky`.
RETRIED = """
- name: unit
  retries: 1
  junit: report.xml
  metrics: {size: {from: output, regex: 'size=(\\d+)'}}
  run: |
    test -e ../tried || problem='<failure message="off by one"/>'
    touch ../tried
    echo size=12
    echo "<testsuite><testcase name='steady' time='0.25'/>
      <testcase name='shaky' time='2'>${problem:-}</testcase>
      <testcase name='absent'><skipped message='no GPU'/></testcase></testsuite>" > report.xml
"""


def set_up(project, top=""):
    project.matrix(MATRIX % top)
    return project.commit({"verdict": "good", ".gitignore": "report.xml"})


def runs(project, *arguments, **options):
    return json.loads(project("history", "runs", "--json", *arguments, **options).out)["runs"]


def outline(project, *arguments, **options):
    return [f"{run['cell']} {run['status']}" for run in runs(project, *arguments, **options)]


def history_files(project, pattern):
    return sorted((project.store.parents[1] / "history").glob(f"v1/*/*/{pattern}"))


def records(project):
    return history_files(project, "attempts/*/*")


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.rig)])
def remote(request, project):
    if request.param == "folder":
        return f"store: '{project.outside / 'shared'}'"
    project.env |= request.getfixturevalue("s3")
    return f"store: 's3://bucket/a b+c/{uuid.uuid4()}'"


def test_a_record_from_before_early_cutoff_counts_no_reuse(project):
    """Its keys are still all that a record has, unless something was or would have been reused."""
    set_up(project)
    project("run", "test")
    header = json.loads(records(project)[0].read_bytes().split(b"\n")[0])
    assert (list(header)[-1], header["tests"]) == ("tests", [0, 0, 0, 0])
    (run,) = runs(project)
    assert (run["tests"]["reused"], run["miss_rate"]["tests"]["would_reuse"]) == (0, 0)


def test_every_attempt_is_listed_newest_first(project):
    commit = set_up(project)
    assert runs(project) == [] and "No attempts" in project("history", "runs").out
    project("run", "test", env={"RUNNER_NAME": "rack-7"})
    project.write({"verdict": "bad"})
    project("run", "test", code=1)
    project("run", "lint", "--event-name", "push")
    project("run", "test", code=1)

    assert outline(project) == [
        "test@cpu failed",
        "lint@cpu passed",
        "test@cpu failed",
        "test@cpu passed",
    ]
    newest, lint, failure, first = runs(project)
    assert (first["commit"], first["runner"], first["scope"]) == (commit, "rack-7", "local")
    assert (first["tier"], lint["tier"]) == ("presubmit", "postsubmit")
    assert newest["runner"] == project.result()["host"]
    assert newest["fingerprint"] == failure["fingerprint"] != first["fingerprint"]
    assert outline(project, "lint") == ["lint@cpu passed"]
    limited = json.loads(project("history", "test", "--limit", "2", "--json").out)
    assert (limited["runs"], limited["more"]) == ([newest, failure], True)
    assert f"{first['id']}  " in project("history", "runs").out
    assert "did you mean 'lint'" in project("history", "runs", "lnit", code=2).err

    project.matrix("platforms: {arm: {runs-on: arm}}\njobs: {renamed: {stages: [run: 'true']}}")
    assert outline(project, "lint") == ["lint@cpu passed"] and len(runs(project, "cpu")) == 4


def test_a_record_has_every_try_of_every_test_and_the_metrics(project):
    project.stages(RETRIED)
    project.commit({".gitignore": "report.xml"})
    project("run", "test")
    (run,) = runs(project)
    assert run["tests"] == {
        "passed": 1,
        "failed": 0,
        "skipped": 1,
        "flaky": 1,
        "reused": 0,
        "quarantined": 0,
    }

    (stage,) = json.loads(project("history", "show", run["id"], "--json").out)["result"]["stages"]
    absent, shaky, steady = stage["cases"]
    assert (absent["outcome"], absent["message"]) == ("skipped", "no GPU")
    passed = {"outcome": "passed", "seconds": 0.25}
    assert steady == {"name": "steady", **passed, "earlier_tries": [passed]}
    assert shaky["earlier_tries"] == [{"outcome": "failed", "seconds": 2, "message": "off by one"}]
    assert [(metric["name"], metric["value"]) for metric in stage["metrics"]] == [("size", 12)]
    shown = project("history", "show", run["id"][:6]).out
    assert "shaky: failed 2s, passed 2s\n    off by one\n" in shown
    assert "no attempt" in project("history", "show", "xyz", code=2).err


def test_a_killed_run_is_recorded_once_it_is_dead(project):
    project.stages("- run: touch ../started; sleep 60")
    project.commit()
    running = project.start("run", "test")
    wait_until(lambda: project.has("../started"))
    assert runs(project) == []
    running.send_signal(signal.SIGKILL)
    running.communicate()
    wait_until(lambda: runs(project))
    (run,) = runs(project)
    assert (run["status"], "killed" in run["reason"]) == ("fault", True)


class StallsOnHistory(Quiet):
    """An empty bucket that forgets what it is given, and never answers an upload of history."""

    def answer(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.command == "PUT" and "/history/" in self.path:
            self.server.stalled.set()
            self.server.released.wait()
        else:
            self.reply(200 if self.command == "PUT" else 404, {"Content-Length": 0})

    do_GET = do_PUT = do_DELETE = answer


def stop_during_the_upload(project, how):
    with Server(StallsOnHistory) as bucket:
        bucket.stalled, bucket.released = threading.Event(), threading.Event()
        set_up(project)
        store = {
            "CI_DRIVER_STORE": f"s3://bucket/ci?endpoint={bucket.url}",
            "AWS_ACCESS_KEY_ID": "id",
            "AWS_SECRET_ACCESS_KEY": "secret",
        }
        running = project.start("run", "test", env=project.push() | store)
        try:
            wait_until(bucket.stalled.is_set)
            running.send_signal(how)
            running.communicate()
        finally:
            bucket.released.set()


def test_a_record_whose_upload_is_cut_short_is_left_for_the_gate(project):
    stop_during_the_upload(project, signal.SIGTERM)
    assert len(list(project.result_file().parent.glob("history/v1/attempts/*/*"))) == 1


def test_a_kill_during_the_upload_adds_no_second_record(project):
    stop_during_the_upload(project, signal.SIGKILL)
    assert outline(project, env=project.push()) == ["test@cpu passed"]


@pytest.mark.rig
def test_users_who_share_a_home_each_have_a_history(project):
    set_up(project)
    project("run", "test")
    theirs = records(project)
    os.chown(project.store.parent, 65534, 65534)
    project("run", "lint")
    assert records(project) == theirs
    assert outline(project) == ["lint@cpu passed"]


def test_projects_on_one_machine_have_their_own_history_and_clones_share_it(project):
    set_up(project)
    project("run", "test")
    project.git("commit", "--amend", "--message", "Another first commit")
    assert outline(project) == ["test@cpu passed"]

    shutil.rmtree(project.root / ".git")
    project.commit(message="Another project in the same folder")
    assert outline(project) == []
    project.clone("clone")("run", "lint")
    assert outline(project) == ["lint@cpu passed"]


def test_processes_that_write_and_read_at_once_lose_nothing(project):
    project.matrix("jobs: {test: {platforms: cpu, shards: 5, stages: [run: 'true']}}")
    project.commit()
    clones = [project.clone(f"clone-{number}") for number in range(5)]
    calls = [clone.start("run", "test", "-j", "5") for clone in clones]
    calls += [clone.start("history", "runs") for clone in clones]
    for call in calls:
        assert "warning" not in call.communicate()[1] and call.returncode == 0
    assert len({run["id"] for run in runs(project)}) == 25


def ruin_a_page(index):
    content = index.read_bytes()
    index.write_bytes(content[:4096] + b"\xff" * (len(content) - 4096))


@pytest.mark.parametrize(
    "ruin", [lambda index: index.unlink(), lambda index: index.write_text("junk" * 99), ruin_a_page]
)
def test_a_deleted_or_ruined_index_is_rebuilt(project, ruin):
    set_up(project)
    project("run", "all")
    before = runs(project)
    (index,) = history_files(project, "*.sqlite")
    ruin(index)
    done = project.on_a_terminal("stderr", "history", "runs", "--json")
    assert json.loads(done.out)["runs"] == before and "2/2 attempts indexed" in done.shown


def from_a_later_version(record):
    record.write_bytes(record.read_bytes().replace(b'"schema":1', b'"schema":2'))


@pytest.mark.parametrize("is_indexed", [True, False])
@pytest.mark.parametrize(
    ("spoil", "why"), [(flip_a_byte, "is damaged"), (from_a_later_version, "a later version")]
)
def test_a_record_that_cannot_be_read_is_passed_over(project, spoil, why, is_indexed):
    set_up(project)
    project("run", "test")
    project("run", "lint")
    if is_indexed:
        runs(project)
    record = records(project)[0]
    whole = record.read_bytes()
    spoil(record)
    done = project("history", "runs", "--json")
    assert [run["cell"] for run in json.loads(done.out)["runs"]] == ["lint@cpu"]
    assert "warning" in done.err and why in done.err and record.name in done.err
    assert project.plan().running == set()

    record.write_bytes(whole)
    assert len(runs(project)) == 2


def test_old_records_go_by_themselves(project, remote):
    set_up(project, remote)
    project("run", "test")
    (old,) = records(project)
    project.matrix(MATRIX % f"{remote}\nkeep-history: 0.5s")
    time.sleep(1.6)  # A server's clock may count whole seconds.
    assert runs(project) == []
    project("run", "lint")
    assert old not in records(project)

    set_up(project, remote)
    assert "test@cpu passed" not in outline(project.clone("other", same_host=False))


def test_collecting_spares_a_scope_whose_first_file_is_being_written(project):
    set_up(project)
    project("run", "test")
    half_written = records(project)[0].parents[3] / "branch.main/blobs/2026-01-31/.ab.1.tmp"
    half_written.parent.mkdir(parents=True)
    half_written.touch()
    project("store", "gc")
    assert half_written.exists()


def test_what_a_killed_writer_left_goes_with_its_day(project):
    set_up(project)
    project("run", "test")
    (record,) = records(project)
    days = [record.parent, record.parent.with_name("2001-01-01")]
    project.write({day / f".{record.name}.1f.tmp": "half" for day in days})
    os.utime(next(days[1].iterdir()), (0, 0))
    project("store", "gc")
    assert len(list(days[0].iterdir())) == 2 and not days[1].exists()


def test_a_reader_sees_its_own_scope_and_the_default_branch(project, remote):
    set_up(project, remote)
    writers = {1: project.push("main", 1), 2: project.pull(7, 2), 3: project.pull(8, 3), None: {}}
    for number, env in writers.items():
        project.clone(f"runner-{number}", same_host=False)("run", "test", env=env)
    for number, env in writers.items():
        assert {run["run"] for run in runs(project, env=env)} == {1, number}

    project.clone("later", same_host=False)("run", "lint", env=project.push("main", 4))
    newest = runs(project)[0]
    assert (newest["run"], newest["scope"]) == (4, "branch/main")


def test_test_names_come_from_the_remote_when_they_are_asked_for(project, remote):
    project.stages(RETRIED, top=remote)
    project.commit({".gitignore": "report.xml"})
    project("run", "test")
    other = project.clone("other", same_host=False)
    (run,) = runs(other)
    assert history_files(other, "blobs/*/*") == []
    assert "steady: passed" in other("history", "show", run["id"], "-v").out


def test_a_copy_that_a_power_cut_left_empty_is_downloaded_again(project):
    set_up(project, f"store: '{project.outside / 'shared'}'")
    project("run", "test")
    records(project)[0].write_bytes(b"")
    assert outline(project) == ["test@cpu passed"]


def test_copies_from_the_default_branch_are_kept_as_long_as_the_reader_asks(project):
    set_up(project, f"store: '{project.outside / 'shared'}'\nkeep-history: 365d")
    project.clone("runner", same_host=False)("run", "test", env=project.push())
    runs(project)
    (copy,) = records(project)
    day = time.strftime("%F", time.gmtime(time.time() - 100 * 24 * 60 * 60))
    old = copy.parents[1] / day / copy.name
    old.parent.mkdir()
    copy.rename(old)
    project("run", "lint")
    assert old.exists()


def test_a_pull_request_cannot_shorten_what_others_keep(project, remote):
    set_up(project, remote)
    project("run", "test", env=project.push())
    project.matrix(MATRIX % f"{remote}\nkeep-history: 0.001s")
    project.commit()
    project("run", "test", env=project.pull(7, 2))
    assert any("branch.main" in str(record) for record in records(project))

    set_up(project, remote)
    assert [run["run"] for run in runs(project.clone("other", same_host=False))] == [1]


def test_a_passing_test_takes_a_few_bytes(project):
    cases = "".join(
        f"<testcase classname='tests.{uuid.uuid4().hex}' name='test_{n}' time='{n * 37 % 9000 / 1000}'/>"
        for n in range(2000)
    )
    project.stages("- {run: cp made.xml report.xml, junit: report.xml}")
    project.commit({"made.xml": f"<testsuite>{cases}</testsuite>", ".gitignore": "report.xml"})
    for _ in range(4):
        project("run", "test")
    assert sum(run["tests"]["passed"] for run in runs(project)) == 8000
    stored = history_files(project, "*/*/*") + history_files(project, "*.sqlite")
    assert sum(file.stat().st_size for file in stored) <= 20 * 8000
