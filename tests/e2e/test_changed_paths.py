import json
import os
import random
import shutil
import subprocess
import time

import pytest

MATRIX = """
ignore: [docs, "**/*.md"]
areas: {kernels: kernels, llvm: third_party/llvm/mlir/**, tools: tools}
jobs:
  kernels: {platforms: cpu, areas: kernels, outputs: out, stages: [run: make]}
  llvm: {platforms: cpu, areas: llvm, stages: [run: make]}
  tools: {platforms: cpu, areas: tools, stages: [run: make]}
"""
EVERYTHING = {"kernels", "llvm", "tools"}
ACTIONS = {"GITHUB_ACTIONS": "true"}


@pytest.fixture(autouse=True)
def base(project):
    project.matrix(MATRIX)
    return project.commit({"kernels/a.py": "a", "tools/t.sh": "t", ".gitignore": "*.o"})


def branch(project, files):
    project.git("switch", "--create", "topic")
    return project.commit(files)


def merge_commit(project):
    """What GitHub checks out for a pull request, on the branch `merge`."""
    project.git("switch", "--create", "merge", "main")
    project.git("merge", "--no-ff", "topic")


def clone(project, *options):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", *options, f"file://{project.root}", project.outside / "clone")
    return project.outside / "clone"


def request(project, base, head):
    return project.pull_request(base={"sha": base, "ref": "main"}, head={"sha": head})


def assert_unknown(plan, why):
    assert plan["changed"] is None
    assert plan.jobs == EVERYTHING
    assert why in plan["change_origin"]


def test_a_local_plan_counts_commits_and_staged_unstaged_and_untracked_files(project):
    branch(project, {"kernels/committed.py": ""})
    project.write({"kernels/staged.py": "", "kernels/a.py": "b"})
    project.git("add", "kernels/staged.py")
    project.write(
        {"kernels/new/untracked.py": "", "tools/x.o": "", "out/x": "", ".ci-driver/x": ""}
    )
    plan = project.plan(cwd=project.root / "tools")
    assert plan["changed"] == [
        f"kernels/{n}.py" for n in ("a", "committed", "new/untracked", "staged")
    ]
    assert plan.jobs == {"kernels"}


@pytest.mark.parametrize(
    "edit",
    [
        "true",
        "touch kernels/a.py",
        "cp -p kernels/a.py ../old; printf b > kernels/a.py; touch -r ../old kernels/a.py",
        "chmod +x kernels/deep/er/b.py",
        "rm -r kernels/deep",
        "rm -r kernels/deep; echo > kernels/deep",
        "mv kernels/deep ../moved; ln -s ../../moved kernels/deep",
        "rm kernels/a.py; mkdir kernels/a.py; echo > kernels/a.py/x",
        "ln -sf deep kernels/link",
        "touch kernels/{x.o,deep/x.o,deep/kept.o,deep.py,'[a].py'}",
        "mkdir -p kernels/new/{empty,full}; touch kernels/new/full/{x,x.o}",
        "mkdir kernels/deep/made.o; touch kernels/deep/{made.o/{x,x.o},only.o,er/{only,kept,made}.o} tools/kept.o",
        "git rm --cached kernels/a.py",
        "echo > kernels/later.py; git add --intent-to-add kernels/later.py",
        "echo > kernels/a.py; git add kernels/a.py; printf a > kernels/a.py",
        # The files agree with the index, so only its comparison with HEAD shows these.
        "git rm kernels/deep-c.py tools/t.sh; echo > kernels/a.py; chmod +x kernels/deep/er/b.py;"
        "git add kernels; touch --date=tomorrow .git/index",
    ],
)
def test_edits_count_as_they_do_once_committed(project, edit):
    (project.root / "kernels/link").symlink_to("a.py")
    project.commit(
        {
            "kernels/deep/er/b.py": "b",
            "kernels/deep/.gitignore": "!kept.o\n!/er/only.o\n!made.o/",
            "kernels/deep-c.py": "c",
        }
    )
    project.git("switch", "--create", "topic")
    # Files as young as the index are always read, so only an older one is judged by its status.
    time.sleep(1.01)
    os.utime(project.root / ".git/index")
    subprocess.run(["bash", "-ec", edit], cwd=project.root, env=project.env, check=True)
    local = project.plan()
    project.commit()
    committed = project.plan("--base", "main", env=ACTIONS)
    assert local["changed"] == committed["changed"]
    assert local.fingerprints == committed.fingerprints


def test_an_edit_that_undoes_a_commit_is_no_change(project):
    branch(project, {"kernels/a.py": "b"})
    project.write({"kernels/a.py": "a"})
    assert project.plan()["changed"] == []


def test_unpushed_commits_on_main_count(project):
    project.root = clone(project)
    project.commit({"tools/new": ""})
    assert project.plan().jobs == {"tools"}


def test_renames_deletions_modes_and_odd_names(project):
    project.git("switch", "--create", "topic")
    (project.root / "docs").mkdir()
    project.git("mv", "kernels/a.py", "docs/a.py")
    (project.root / "tools/t.sh").chmod(0o755)
    project.write({os.fsdecode(b"docs/\xff \xc3\xa9\n"): ""})
    expected = ["docs/a.py", "docs/\\xff é\n", "kernels/a.py", "tools/t.sh"]
    assert project.plan()["changed"] == expected
    project.commit()
    assert project.plan()["changed"] == expected


def test_a_submodule_is_in_every_area_that_could_be_below_it(project, base):
    project.git("update-index", "--add", "--cacheinfo", f"160000,{base},third_party/llvm")
    project.git("commit", "--message", "Add it")
    (project.root / "third_party/llvm").mkdir(parents=True)
    assert project.plan()["changed"] == []
    project.git("update-index", "--cacheinfo", f"160000,{'1' * 40},third_party/llvm")
    for plan in (project.plan(), project.plan(changed=["third_party/llvm"])):
        assert plan["llvm@cpu"]["reason"] == "third_party/llvm is in area llvm"
        # `**/*.md` does not ignore it, and the area does not claim all of it.
        assert "no job's areas" in plan["tools@cpu"]["reason"]


def test_an_edit_inside_a_submodule_counts(project):
    project.git("submodule", "add", clone(project), "third_party/llvm")
    project.commit()
    clean = project.plan()
    project.write({"third_party/llvm/kernels/a.py": "edited"})
    edited = project.plan()
    assert (clean["changed"], edited["changed"]) == ([], ["third_party/llvm"])
    assert clean["llvm@cpu"]["fingerprint"] != edited["llvm@cpu"]["fingerprint"]


@pytest.mark.parametrize(
    "options",
    [["--depth=2"], ["--filter=blob:none", "--sparse"], ["--depth=2", "--filter=blob:none"]],
)
def test_a_merge_commit_is_compared_with_its_real_first_parent(project, base, options):
    branch(project, {"kernels/b.py": ""})
    head = project.commit({"kernels/c.py": ""})
    project.git("switch", "main")
    project.commit({"tools/other.c": ""})
    merge_commit(project)
    folder = clone(project, *options)
    project.git("sparse-checkout", "set", ".github", cwd=folder)
    event = request(project, base, head)
    whole = project.plan(*event)
    for env in (ACTIONS, {}):
        plan = project.plan(*event, cwd=folder, env=env)
        assert plan["changed"] == ["kernels/b.py", "kernels/c.py"]
        assert plan.fingerprints == whole.fingerprints


def test_a_merge_commit_without_its_parents_runs_everything(project, base):
    head = branch(project, {"docs/a": ""})
    merge_commit(project)
    plan = project.plan(*request(project, base, head), cwd=clone(project, "--depth=1"))
    assert_unknown(plan, "the clone lacks the merge commit's first parent")


def test_a_head_that_is_itself_a_merge_is_not_taken_for_githubs(project):
    branch(project, {"kernels/b.py": ""})
    project.git("switch", "main")
    main = project.commit({"docs/a": ""})
    project.git("switch", "topic")
    project.git("merge", "main")
    head = project.git("rev-parse", "HEAD")
    for event in (request(project, main, head), project.pull_request()):
        assert project.plan(*event, env={"GITHUB_SHA": "0" * 40})["changed"] == ["kernels/b.py"]


def test_a_shallow_head_without_the_merge_base_runs_everything(project, base):
    branch(project, {"kernels/b.py": ""})
    head = project.commit({"docs/a": ""})
    folder = clone(project, "--depth=1", "--no-single-branch")
    assert_unknown(project.plan(*request(project, base, head), cwd=folder), "too shallow")


def test_a_merge_queue_compares_the_two_commits_that_it_names(project):
    ahead = project.commit({"tools/someone-elses": ""})
    head = project.commit({"kernels/b.py": ""})
    plan = project.plan(
        *project.event("merge_group", {"merge_group": {"base_sha": ahead, "head_sha": head}})
    )
    assert (plan["tier"], plan.jobs) == ("presubmit", {"kernels"})


def test_pushes(project, base):
    def push(before, **more):
        return project.plan(*project.event("push", {"before": before, **more}))

    assert_unknown(push("0" * 40), "no earlier commit")
    first = branch(project, {"a": ""})
    project.commit({"b": ""})
    project.commit({"c": ""})
    assert push("0" * 40)["changed"] == ["a", "b", "c"]
    assert push(first)["changed"] == ["b", "c"]
    assert (push(first)["tier"], push(first).jobs) == ("postsubmit", EVERYTHING)
    assert_unknown(push(first, forced=True), "forced")
    assert_unknown(push("1" * 40), "the clone lacks")


def test_a_linked_work_tree_with_packed_refs(project):
    branch(project, {"kernels/b.py": ""})
    project.git("gc", "--quiet")
    project.git("worktree", "add", "--detach", project.outside / "linked", "topic")
    assert project.plan(cwd=project.outside / "linked")["changed"] == ["kernels/b.py"]


@pytest.mark.parametrize("is_link", [False, True])
def test_a_git_folder_outside_the_work_tree(project, is_link):
    branch(project, {"kernels/b.py": ""})
    dot_git, moved = project.root / ".git", project.outside / "repositories/project.git"
    moved.parent.mkdir()
    dot_git.rename(moved)
    if is_link:
        dot_git.symlink_to(moved)
    else:
        dot_git.write_text(f"gitdir: {moved}\n")
    before = project.plan()
    assert before["changed"] == ["kernels/b.py"]
    project.write({"kernels/b.py": "edited"})
    assert project.plan().fingerprints != before.fingerprints


def test_a_repository_marked_as_bare_has_an_unknown_change(project):
    branch(project, {"kernels/b.py": ""})
    project.git("config", "core.bare", "true")
    assert_unknown(project.plan(), "no work tree")


@pytest.mark.rig
def test_a_checkout_that_another_user_owns(project):
    branch(project, {"kernels/b.py": ""})
    for path in [project.root, *project.root.rglob("*")]:
        os.chown(path, 65534, 65534)
    assert project.plan().jobs == {"kernels"}


def test_a_project_in_a_subfolder_sees_its_own_files(project):
    project.commit({"sub/.github/ci-driver.yaml": project.read(".github/ci-driver.yaml")})
    branch(project, {"sub/kernels/b.py": "", "tools/x": ""})
    project.write({"sub/kernels/c.py": "", "subtle": ""})
    assert project.plan("-C", "sub")["changed"] == ["kernels/b.py", "kernels/c.py"]


def test_with_no_base_or_no_repository_everything_runs(project):
    assert_unknown(project.plan("--base", "nowhere"), "no commit 'nowhere'")
    project.git("switch", "--orphan", "unrelated")
    project.matrix(MATRIX)
    project.commit()
    assert_unknown(project.plan(), "no common ancestor")
    shutil.rmtree(project.root / ".git")
    assert_unknown(project.plan(), "no git repository")
    assert set(project.plan().fingerprints.values()) == {None}


@pytest.mark.parametrize(
    "content",
    [
        "kernels/é b.py\n".encode(),
        "\r\n./kernels/é b.py  \r\n\r\n".encode("utf-8-sig"),
        "kernels/é b.py\r\n".encode("utf-16"),
        b'"kernels/\\303\\251 b.py"\n',
        "kernels/é b.py\0".encode(),
    ],
)
def test_a_list_of_changed_files_as_tools_write_it(project, content):
    project.write({"list": content})
    assert project.plan("--changed-files", "list")["changed"] == ["kernels/é b.py"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_list_in_utf16_without_a_byte_order_mark_is_refused(project, encoding):
    project.write({"list": "a.py\n".encode(encoding)})
    assert "UTF-16" in project("plan", "--changed-files", "list", code=2).err


def random_commit(project, dice):
    for _ in range(dice.randint(1, 4)):
        # These names sort differently as files and as folders.
        path = project.root.joinpath(
            "x", *dice.choices(["a", "a.b", "a-", "a0", "é"], k=dice.randint(1, 3))
        )
        for part in [*reversed(path.parents), path]:
            if part.is_symlink() or part.is_file():
                part.unlink()
        shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        kind = dice.choice(["file", "file", "program", "link", "gone"])
        if kind == "link":
            path.symlink_to(dice.choice("pq"))
        elif kind != "gone":
            path.write_text(dice.choice("pq"))
            path.chmod(0o755 if kind == "program" else 0o644)


@pytest.mark.parametrize("seed", range(12))
def test_the_change_is_gits_on_random_histories(project, seed):
    dice = random.Random(seed)
    project.git("branch", "topic")
    for _ in range(12):
        project.git("switch", dice.choice(["main", "topic"]))
        if dice.random() < 0.3:
            project.git("merge", "--strategy=ours", "--no-ff", "main")
        random_commit(project, dice)
        project.commit()
    project.git("switch", "topic")
    random_commit(project, dice)
    local = project.plan()
    project.commit()
    expected = project.git("diff", "--name-only", "--no-renames", "-z", "main...topic").split("\0")[
        :-1
    ]

    committed = project.plan()
    assert local["changed"] == committed["changed"] == sorted(expected, key=os.fsencode)
    assert local.fingerprints == committed.fingerprints
    for depth in (1, 2, 4, 30):
        folder = clone(project, f"--depth={depth}", "--no-single-branch")
        shallow = project.plan(cwd=folder)["changed"]
        assert shallow == committed["changed"] or (shallow is None and depth < 30)
        shutil.rmtree(folder)


@pytest.mark.conformance
def test_githubs_own_payloads(project, data):
    tiers = {"pull_request": "presubmit", "merge_group": "presubmit"}
    files = sorted((data / "github/events").glob("*.json"))
    assert files
    for file in files:
        name = file.name.partition(".")[0]
        plan = project.plan(env={"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": file})
        assert plan["tier"] == tiers.get(name, "postsubmit")
        assert plan.jobs == EVERYTHING, json.dumps(plan)


def test_pull_request_target_does_not_take_mains_last_merge_for_the_change(project, base):
    branch(project, {"docs/a": ""})
    merge_commit(project)
    payload = {"pull_request": {"base": {"sha": base}, "head": {"sha": "1" * 40}}}
    env = {"GITHUB_SHA": project.git("rev-parse", "HEAD")}
    assert_unknown(
        project.plan(*project.event("pull_request_target", payload), env=env),
        "not the pull request's code",
    )


@pytest.mark.parametrize(
    ("before", "edit", "changed"),
    [
        ("touch tools.py tools.o", "rm -r tools", ["tools/t.sh"]),
        ("touch tools.py tools.o", "rm -r tools; touch tools", ["tools", "tools/t.sh"]),
        ("", "git update-index --assume-unchanged tools/t.sh; echo >tools/t.sh", ["tools/t.sh"]),
        ("", "git update-index --assume-unchanged tools/t.sh; rm -r tools", ["tools/t.sh"]),
        (
            "git config core.trustctime false; echo a >tools/t.sh; touch -d 2020-01-01 tools/t.sh",
            "echo b >tools/t.sh; touch -d 2020-01-01 tools/t.sh",
            ["tools/t.sh"],
        ),
        ("touch -d 2020-01-01 tools/t.sh", "touch -d 2020-01-01 tools/t.sh", []),
        ("", "git sparse-checkout set .github; mkdir tools; echo >tools/t.sh", ["tools/t.sh"]),
        ("", "echo '!k.o' >tools/.gitignore; touch tools/k.o", ["tools/.gitignore", "tools/k.o"]),
        (r"echo '!k\[1\].o' >tools/.gitignore", "touch 'tools/k[1].o'", ["tools/k[1].o"]),
        (
            "echo '*.log' >../ignored; git config core.excludesFile $PWD/../ignored",
            "echo '!k.log' >.git/info/exclude; touch k.log j.log",
            ["k.log"],
        ),
        (
            "git init s; touch s/f; git -C s add f; git -C s commit -m f; git submodule add ./s s;"
            "git config -f .gitmodules submodule.s.ignore all",
            "echo >s/f",
            ["s"],
        ),
    ],
)
def test_edits_that_libgit2_would_overlook(project, before, edit, changed):
    def shell(script):
        subprocess.run(["bash", "-ec", script], cwd=project.root, env=project.env, check=True)

    shell(before)
    project.commit()
    assert project.plan()["changed"] == []
    shell(edit)
    assert project.plan()["changed"] == changed
