"""Assets that are checkouts of another repository."""

import copy
import json
import shutil
import socket

import pytest

from support.project import wait_until

SUITE = "${{ needs.suite.path }}"
NO_SUCH_COMMIT = "1234567890" * 4


def repository(project, name, files, *options):
    """A repository beside the project. `head` is its first commit."""
    other = copy.copy(project)
    other.root = project.outside / name
    other.root.mkdir()
    other.git("init", "--initial-branch=main", *options)
    other.head = other.commit(files)
    return other


@pytest.fixture
def suite(project):
    project.env["GIT_ALLOW_PROTOCOL"] = "file"
    project.commit()
    return repository(project, "suite", {"a.txt": "one\n", "b.txt": "two\n"})


def asset(ref, git="../suite", more=""):
    return f"assets:\n  suite: {{git: {git}, ref: '{ref}', {more}}}\n"


def use(project, ref, git="../suite", more="", run="true"):
    project.stages(f"- run: {run}", "platforms: cpu\nneeds: suite", asset(ref, git, more))


def fetch(project, **options):
    return project.root / project("fetch", "suite", **options).out.strip()


def configure(project, text):
    project.write({"../home/.gitconfig": text})


def script(project, name, text):
    project.write({f"../{name}": f"#!/bin/sh\n{text}\n"})
    (project.outside / name).chmod(0o755)
    return project.outside / name


def test_each_run_gets_pristine_files_from_the_store(project, suite):
    suite.commit({"a.txt": "later\n"})
    look = "(git rev-parse HEAD; git status --short; ls; cat *) > ${{ workspace }}/seen"
    spoil = "echo edit >> a.txt; rm b.txt; touch c.txt; git add -A; git commit -qm Spoil"
    use(project, suite.head, run=f"cd {SUITE}; {look}; {spoil}")
    project.commit({".gitignore": "seen\n"})
    for workspace in (project, project, project.clone("other")):
        workspace("run", "test", env=project.pull(7))
        assert workspace.read("seen").split() == [suite.head, "a.txt", "b.txt", "one", "two"]
        assert workspace.git("status", "--short") == ""
        shutil.rmtree(suite.root, ignore_errors=True)


@pytest.mark.threads
def test_cells_that_run_at_once_share_the_download_but_no_files(project, suite):
    meet = "until [ -e $OUT/cpu -a -e $OUT/other ]; do sleep 0.02; done"
    project.matrix(
        "platforms: {cpu: {runs-on: x}, other: {runs-on: x}}\n"
        + asset(suite.head)
        + f"""jobs:
  test:
    platforms: [cpu, other]
    needs: suite
    timeout: 60s
    env: {{OUT: {project.outside}, ME: "${{{{ platform.name }}}}"}}
    stages:
      - run: echo $ME >> {SUITE}/a.txt; touch $OUT/$ME; {meet}; cp {SUITE}/a.txt $OUT/$ME.txt
"""
    )
    configure(project, f"[uploadpack]\npackObjectsHook = {counting_hook(project)}\n")
    project("run", "test", "--jobs", "2")
    assert [project.read(f"../{me}.txt") for me in ("cpu", "other")] == [
        "one\ncpu\n",
        "one\nother\n",
    ]
    assert project.read("../downloads") == "x\n"


def counting_hook(project):
    return script(project, "count", f'echo x >> {project.outside}/downloads; exec "$@"')


def test_a_killed_fetch_leaves_nothing_to_the_run_that_waited_for_it(project, suite):
    use(project, suite.head)
    stall = script(project, "stall", f"touch {project.outside}/stalled; sleep 60")
    project.write({"../stalling": f"[uploadpack]\npackObjectsHook = {stall}\n"})
    first = project.start("fetch", "suite", env={"GIT_CONFIG_GLOBAL": project.outside / "stalling"})
    wait_until(lambda: project.has("../stalled"))
    second = project.start("fetch", "suite")
    assert "waiting for a run" in second.stderr.readline()
    first.kill()
    first.communicate()
    folder = project.root / second.communicate()[0].strip()
    assert (second.returncode, (folder / "a.txt").read_text()) == (0, "one\n")
    assert list(folder.parent.iterdir()) == [folder]


def test_the_revision_is_in_fingerprints_and_keys_and_the_address_is_not(project, suite):
    def fingerprints(*arguments):
        project.matrix(
            asset(*arguments)
            + f"""caches:
  built: {{path: out, needs: suite, stages: [run: "cp -r {SUITE} out"]}}
jobs:
  test: {{platforms: cpu, needs: suite, stages: [run: "ls {SUITE}"]}}
  user: {{platforms: cpu, needs: built, stages: [run: ls out]}}
"""
        )
        return set(project.plan().fingerprints.values())

    first = fingerprints(suite.head)
    assert fingerprints(suite.head.upper(), "[o/r, 'git@example.invalid:r']") == first
    others = [fingerprints(NO_SUCH_COMMIT)] + [
        fingerprints(suite.head, "../suite", more)
        for more in ("lfs: true", "submodules: true", "submodules: recursive")
    ]
    assert len(first.union(*others)) == 5 * len(first) == 15


def test_a_cache_is_built_from_it(project, suite):
    cache = f"caches: {{built: {{path: out, needs: suite, stages: [run: 'cp -r {SUITE} out']}}}}"
    project.stages(
        "- run: cat out/b.txt", "platforms: cpu\nneeds: built", asset(suite.head) + cache
    )
    assert "\ntwo\n" in project("run", "test").out


def test_a_rerun_keeps_the_stages_edits_until_the_commit_changes(project, suite):
    def define(ref):
        stages = f"""\
        - {{name: patch, run: "echo patched >> {SUITE}/a.txt"}}
        - {{name: show, run: "cat {SUITE}/a.txt"}}
        """
        project.stages(stages, "platforms: cpu\nneeds: suite", asset(ref))

    define(suite.head)
    project("run", "test")
    assert "one\npatched\n" in project("run", "test", "--stage", "show").out
    folder = next(project.root.glob(".ci-driver/work/*/checkouts/suite"))
    assert project("shell", "test", "--", "cat", folder / "a.txt").out == "one\npatched\n"
    define(suite.commit({"a.txt": "new\n"}))
    assert "assets.suite" in project("why", "test").out
    text = project("run", "test", "--stage", "show").text
    assert "its assets have changed" in text and "new\npatched\n" in text


def test_a_dry_run_fetches_nothing_and_gc_evicts_it(project, suite):
    use(project, suite.head, run=f"ls {SUITE}")
    assert "checkouts/suite" in project("run", "test", "--dry-run").out
    assert project.entries() == []
    assert json.loads(project("fetch", "suite", "--json").out)["commit"] == suite.head
    assert len(project.entries()) == 1
    project("store", "gc", "--size", "0")
    assert project.entries() == []
    assert "a.txt" in project("run", "test").out


def test_the_users_settings_reach_the_server_but_change_no_file(project, suite):
    suite.write({"run.sh": "true\n", ".gitattributes": "b.txt filter=shout\n"})
    (suite.root / "run.sh").chmod(0o755)
    (suite.root / "link").symlink_to("a.txt")
    use(project, suite.commit(), "owner/suite")
    for name in ("post-checkout", "reference-transaction"):
        script(project, f"template/hooks/{name}", f"touch {project.outside}/hooked")
    project.write({"../home/.config/git/attributes": "* text eol=crlf\n"})
    configure(
        project,
        f"""
        [url "{project.outside}/"]
        insteadOf = https://github.com/owner/
        [core]
        autocrlf = true
        symlinks = false
        hooksPath = {project.outside}/template/hooks
        [init]
        templateDir = {project.outside}/template
        [filter "shout"]
        smudge = tr a-z A-Z
        """,
    )
    own = project.root / ".git"
    before = {path: path.stat().st_mtime_ns for path in own.rglob("*")}
    env = {"GIT_DIR": own, "GIT_INDEX_FILE": own / "index", "GIT_OBJECT_DIRECTORY": own / "objects"}
    env |= {"GIT_CONFIG_PARAMETERS": "'core.eol=crlf'", "GIT_WORK_TREE": project.root}
    folder = fetch(project, env=env, umask=0o077)
    assert [(folder / name).read_bytes() for name in ("a.txt", "b.txt")] == [b"one\n", b"two\n"]
    assert [(folder / name).stat().st_mode & 0o777 for name in ("a.txt", "run.sh")] == [
        0o644,
        0o755,
    ]
    assert (folder / "link").is_symlink() and not project.has("../hooked")
    assert {path: path.stat().st_mtime_ns for path in own.rglob("*")} == before


@pytest.mark.parametrize("protocol", [0, 2])
def test_it_has_one_commit_even_if_the_server_refuses_a_fetch_by_id(project, suite, protocol):
    wanted = suite.commit({"a.txt": "wanted\n"})
    later = suite.commit({"a.txt": "later\n"})
    configure(project, f"[protocol]\nversion = {protocol}\n")
    use(project, wanted, f"'file://{suite.root}'")
    done = project("fetch", "suite", "--verbose")
    assert ("asking for its branches" in done.err) == (protocol == 0)
    folder = done.out.strip()
    assert project.git("log", "--all", "--format=%H", cwd=folder) == wanted
    assert later not in project.git("cat-file", "--batch-all-objects", "--batch-check", cwd=folder)
    assert project.git("remote", cwd=folder) == ""


def test_a_repository_with_sha256_ids(project, suite):
    other = repository(project, "other", {"a.txt": "long\n"}, "--object-format=sha256")
    use(project, other.head, "../other")
    assert (fetch(project) / "a.txt").read_text() == "long\n"


def test_a_missing_commit_is_the_users_error_unless_a_mirror_is_down(project, suite):
    use(project, NO_SUCH_COMMIT)
    assert f"there is no commit {NO_SUCH_COMMIT}" in project("run", "test", code=1).out
    suite.git("tag", "--annotate", "--message=One", "v1")
    use(project, suite.git("rev-parse", "v1"))
    assert f"is a tag, whose commit is {suite.head}" in project("fetch", "suite", code=2).err
    repository(project, "stale", {"c.txt": ""})
    use(project, suite.head, "[../gone, ../stale]")
    assert "does not appear to be a git repository" in project("run", "test", code=3).out
    use(project, suite.head, "[../gone, ../stale, ../suite]")
    project("run", "test")


def test_credentials_are_used_but_never_asked_for_or_shown(project, suite, server):
    project.env["GIT_ALLOW_PROTOCOL"] = "file:http"
    project.git("clone", "--bare", suite.root, server.root / "suite")
    project.git("update-server-info", cwd=server.root / "suite")
    server.refuse = lambda path: 401
    use(project, suite.head, f"'{server.url}/suite'")
    assert "terminal prompts disabled" in project("fetch", "suite", code=3).err
    use(project, suite.head, f"'{server.url.replace('//', '//me:hunter2@')}/suite'")
    assert "hunter2" not in project("fetch", "suite", "--verbose", code=3).text

    server.refuse = lambda path: server.requests[-1].headers["Authorization"] != "Bearer t" and 401
    configure(project, "[http]\nextraHeader = Authorization: Bearer t\n")
    use(project, suite.head, f"'{server.url}/suite'")
    assert (fetch(project) / "a.txt").read_text() == "one\n"


def test_ssh_is_the_users_own_and_cannot_prompt(project, suite):
    project.env["GIT_ALLOW_PROTOCOL"] = "ssh"
    refuse_prompts = '[ -z "$SSH_ASKPASS" ] && ! (: < /dev/tty) 2> /dev/null || exit 1'
    ssh = script(project, "ssh", f'{refuse_prompts}\nfor last; do :; done; exec sh -c "$last"')
    use(project, suite.head, f"'git@example.invalid:{suite.root}'")
    folder = fetch(project, env={"GIT_SSH_COMMAND": ssh, "SSH_ASKPASS": "ask"})
    assert (folder / "a.txt").read_text() == "one\n"


def test_a_silent_server_is_left_when_the_job_times_out(project, suite):
    project.env["GIT_ALLOW_PROTOCOL"] = "git"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"'git://127.0.0.1:{silent.getsockname()[1]}/suite'"
        job = "platforms: cpu\nneeds: suite\ntimeout: 1s"
        project.stages("- run: 'true'", job, asset(suite.head, url))
        assert "timed out after 1s" in project("run", "test", code=1).out


def test_submodules(project, suite):
    inner = repository(project, "inner", {"inner.txt": ""})
    middle = repository(project, "middle", {"middle.txt": ""})
    middle.git("submodule", "add", inner.root, "inner")
    pinned = middle.commit()
    suite.git("submodule", "add", "../middle", "third party/middle")
    head = suite.commit()
    middle.commit({"later.txt": ""})
    expected = {"false": [], "true": ["middle.txt"], "recursive": ["inner.txt", "middle.txt"]}
    for choice, files in expected.items():
        use(project, head, more=f"submodules: {choice}")
        folder = fetch(project)
        assert sorted(path.name for path in (folder / "third party").rglob("*.txt")) == files
        assert project.git("status", "--short", cwd=folder) == ""
    assert project.git("rev-parse", "HEAD", cwd=folder / "third party/middle") == pinned

    for url in ("ext::true", "--version"):
        suite.git("config", "-f", ".gitmodules", "--", "submodule.third party/middle.url", url)
        use(project, suite.commit(), more="submodules: true")
        assert "which is not allowed" in project("fetch", "suite", code=2).err


def test_large_files(project, suite):
    suite.git("lfs", "install", "--local")
    suite.git("lfs", "track", "*.bin")
    head = suite.commit({"model.bin": "weights", ".lfsconfig": "[lfs]\nfetchexclude = *\n"})
    configure(project, "[lfs]\nfetchinclude = nothing\n")
    use(project, head)
    assert "oid sha256:" in (fetch(project) / "model.bin").read_text()

    use(project, head, more="lfs: true")
    (project.outside / "bin").mkdir()
    (project.outside / "bin/git").symlink_to(shutil.which("git"))
    without = {"PATH": project.outside / "bin"}
    assert "needs git-lfs" in project("fetch", "suite", env=without, code=3).err
    objects = suite.root / ".git/lfs/objects"
    away = objects.rename(project.outside / "away")
    project("fetch", "suite", code=3)
    shutil.rmtree(objects, ignore_errors=True)
    away.rename(objects)

    folder = fetch(project, env={"GIT_LFS_SKIP_SMUDGE": 1})
    assert (folder / "model.bin").read_text() == "weights"
    assert not any(path.is_file() for path in (folder / ".git/lfs").rglob("*"))
    assert project.git("status", "--short", cwd=folder) == ""
