"""What a definition names is an input: it selects the cell, and it is in its fingerprint."""

import json

import pytest

# Nothing reads `lib` unless it names it, so each job or cache here sees one way of naming.
STAGES = {
    "folder": "run: python3 -m unittest discover -s lib/folder",
    "dir": "{run: make, dir: lib/dir}",
    "variable": "{run: make, env: {SUITE: lib/variable}}",
    "recipe": "{recipe: pytest, with: {args: -q lib/recipe}}",
    "glob": "run: cat lib/gl?b/*",
    "loop": "run: for f in file; do cat lib/loop/$f; done",
    "beside-a-regex": r"run: grep -e 'a.*\(b\)' -e x{,.y} {,a.b} lib/beside-a-regex/file",
    "glob-after-cds": "run: (cd a); (cd b); (cd c); (cd d); cat lib/glob-after-cd?/*",
    "joined": "run: cc -Ilib/joined a.c",
    "extras": "run: pip install -e lib/extras[dev]",
    "formatted": "run: cat ${{ format('lib/{0}/file', workspace == '/x' && 'formatted' || 'none') }}",
    "module": "run: python3 -m lib.module",
    "substitution": 'run: cat "$(git rev-parse --show-toplevel)"/lib/substitution/file',
    "each": "{each: lib/each/*, run: 'cat ${{ each }}'}",
    "path-condition": """{if: "startsWith(workspace, '/')", run: sh lib/path-condition/file}""",
    "path-branch": "run: sh lib/${{ startsWith(workspace, '/') && 'path-branch' || 'none' }}/file",
    "link": "run: cat links/file",
    "absolute-link": "run: cat links/absolute",
    "link-chain": "run: cat links/first",
    "link-to-folder": "run: ls links/folder",
    "link-on-the-way": "run: cat links/way/file",
    "link-in-folder": "run: ls suite",
    "included": "run: pip install -r requirements/dev.txt",
    "included-twice": "run: pip install --requirement=requirements/all.txt",
    "local-package": "run: pip install -rrequirements/local.txt",
}
LINKS = {
    "links/file": "../lib/link/file",
    "links/first": "hop/second",
    "links/hop": "../hops",
    "hops/second": "../lib/link-chain/file",
    "links/folder": "../lib/link-to-folder",
    "links/way": "../lib/link-on-the-way",
    "links/circle": "circle",
    "links/up": "..",
    "suite/data": "../lib/link-in-folder",
}
FILES = {
    "requirements/dev.txt": "-r../lib/included/file",
    "requirements/all.txt": "--constraint=more.txt",
    "requirements/more.txt": "-r all.txt\n-c ../lib/included-twice/file",
    "requirements/local.txt": "-e lib/local-package",
}


def link(project, links):
    for path, target in links.items():
        (project.root / path).parent.mkdir(parents=True, exist_ok=True)
        (project.root / path).unlink(missing_ok=True)
        (project.root / path).symlink_to(target)


def altered(before, after):
    return {id for id, value in after.fingerprints.items() if value != before.fingerprints[id]}


def test_each_way_of_naming_makes_an_input_of_jobs_and_caches(project):
    stages = {name: f"    stages:\n      - {stage}\n" for name, stage in STAGES.items()}
    caches = "".join(f"  c-{n}:\n    path: {n}\n    platform: cpu\n{s}" for n, s in stages.items())
    jobs = "".join(f"  {n}:\n    platforms: cpu\n{s}" for n, s in stages.items())
    project.matrix(f"ignore: ['**']\ncaches:\n{caches}jobs:\n{jobs}")
    link(project, LINKS | {"links/absolute": project.root / "lib/absolute-link/file"})
    project.commit(FILES | {f"lib/{name}/file": "" for name in STAGES})
    before = project.plan()
    for name in STAGES:
        project.write({f"lib/{name}/file": "edited"})
        after = project.plan()
        assert altered(before, after) == {f"{name}@cpu", f"c-{name}@cpu"}
        assert after.running == {f"{name}@cpu"}
        project.write({f"lib/{name}/file": ""})


# For each command, the files of all these that it reads.
READS = {
    "make llvm": ["Makefile"],
    "cd llvm-project && make": [],
    "make -C llvm-project": [],
    "cmake --preset llvm": ["CMakePresets.json"],
    "python3 -m pip wheel .": ["pyproject.toml"],
    "docker build -o out .": ["Dockerfile"],
    "sh ${SCRIPT:-tools/build}": ["tools/build"],
    "patch -d llvm-project -i ../tools/build": ["tools/build"],
    "pip install -Ur all.txt": ["tools/build"],
    "python3 -c 'from tools.pin import commit'": ["tools/pin.py"],
    "command -v cmake && which cmake && sudo -E timeout 2h cmake --version": [],
    "cmake -DLLVM_EXTERNAL_X_SOURCE_DIR=cmake llvm-project": ["cmake/x"],
}


def test_a_cache_reads_what_its_programs_do_without_a_word_for_it(project):
    stages = {f"c{i}": json.dumps([{"run": run}]) for i, run in enumerate(READS)}
    caches = "".join(
        f"  {n}: {{path: {n}, platform: cpu, stages: {s}}}\n" for n, s in stages.items()
    )
    project.matrix(f"caches:\n{caches}jobs: {{test: {{platforms: cpu, stages: [run: x]}}}}")
    files = {file: "" for names in READS.values() for file in names}
    project.commit(files | {"all.txt": "-r tools/build"})
    before = project.plan()
    for file in files:
        project.write(files | {file: "edited"})
        readers = {f"c{i}@cpu" for i, names in enumerate(READS.values()) if file in names}
        assert altered(before, project.plan()) == readers | {"test@cpu"}


def test_a_key_and_an_area_reach_through_links_and_wheels_through_includes(project):
    project.matrix("""
        areas: {tests: "tests/data/*.mlir", rest: "**"}
        wheels: {deps: {requirements: requirements.txt}}
        caches: {llvm: {path: out, key: pin, needs: deps, platform: cpu, stages: [run: make]}}
        jobs:
          test: {platforms: cpu, areas: tests, stages: [run: make]}
          rest: {platforms: cpu, areas: rest, when: [], stages: [run: make]}
    """)
    link(project, {"pin": "pins/llvm", "tests/data": "../kernels"})
    files = {"pins/llvm": "llvm@cpu", "base.txt": "llvm@cpu", "kernels/a.mlir": "test@cpu"}
    project.commit(
        dict.fromkeys([*files, "other/a.mlir"], "") | {"requirements.txt": "-r base.txt"}
    )
    for path, cell in [*files.items(), ("kernels/notes", "rest@cpu")]:
        before = project.plan()
        project.commit({path: "edited"})
        after = project.plan("--base", "HEAD~")
        assert altered(before, after) == {cell, "rest@cpu"}
        assert after.running == {cell} & {"test@cpu"}
    link(project, {"tests/data": "../other"})
    assert project.plan().running == {"test@cpu"}


def test_actions_steps_containers_and_called_workflows_name_inputs(project):
    project.matrix("""
        ignore: [lib]
        platforms:
          cpu: {runs-on: x, vars: {script: lib/setup}, setup: [run: "sh ${{ platform.vars.script }}"]}
          boxed: {runs-on: x, container: {image: lib, options: --env-file lib/env}}
        jobs:
          test: {stages: [run: make]}
          called: {workflow: called.yml, with: {suite: lib/suite}}
    """)
    for path, cell in {"setup": "test@cpu", "env": "test@boxed", "suite/a": "called"}.items():
        assert project.plan(changed=[f"lib/{path}"]).running == {cell}


def test_a_stage_that_may_run_is_hashed_and_names_inputs(project):
    stages = """
        - {if: "startsWith(workspace, '/')", run: exit 0}
        - {if: changed.a && !changed.b, run: sh tools/check.sh}
        - {if: "tier == 'nightly' && startsWith(workspace, '/')", run: sh tools/never.sh}
        - {each: "${{ startsWith(scratch, '/') && 'one' || '' }}", run: exit 00}
    """
    top = "ignore: [tools]\nareas: {a: a, b: b}"
    project.stages(stages, top=top)
    project.commit()
    assert project.plan(changed=["tools/check.sh"]).running == {"test@cpu"}
    assert project.plan(changed=["tools/never.sh"]).running == set()
    before = project.plan()
    for old, new in [("exit 0}", "exit 1}"), ("'/')\", run: e", "'/opt')\", run: e"), ("00", "1")]:
        project.stages(stages.replace(old, new), top=top)
        assert altered(before, project.plan()) == {"test@cpu"}


def test_a_named_file_that_git_ignores_is_an_input_but_a_folder_is_not(project):
    project.matrix("""
        caches: {llvm: {path: out, key: local.cmake, platform: cpu, stages: [run: make]}}
        jobs:
          build: {platforms: cpu, outputs: build/made, stages: [run: touch build/made]}
          user: {platforms: cpu, needs: build, stages: [run: cat build/made]}
          test: {platforms: cpu, stages: [run: sh build/tests build]}
    """)
    project.commit({".gitignore": "build\nlocal.cmake"})
    for path, cells in [
        ("build/other", set()),
        ("build/made", set()),
        ("local.cmake", {"llvm@cpu"}),
        ("build/tests", {"test@cpu"}),
    ]:
        before = project.plan()
        project.write({path: "edited"})
        after = project.plan()
        assert altered(before, after) == cells
    assert after.running == {"test@cpu"}
    assert after["test@cpu"]["reason"] == "it reads build/tests, which git ignores"


def test_what_a_cell_makes_for_itself_is_no_input_until_it_is_edited(project):
    project.matrix("""
        caches:
          llvm: {path: out, stages: [run: mkdir -p work && echo $$ > work/x && cp -r work out]}
        jobs:
          test: {platforms: cpu, needs: llvm, stages: [run: echo true $$ > built && sh built]}
    """)
    project.commit({".gitignore": "built"})
    before = project.plan("--event-name", "push")
    assert "not stored" not in project("run", "test").text
    (project.root / "work/x").rename(project.outside / "x")
    assert altered(before, project.plan()) == set()
    (project.outside / "x").rename(project.root / "work/x")
    assert "llvm@cpu" not in altered(before, project.plan())
    project.write({"built": "edited", "work/x": "edited"})
    assert altered(before, project.plan()) == {"llvm@cpu", "test@cpu"}


def test_an_ignored_input_that_is_edited_under_its_cell_is_tried_before_any_reuse(project):
    project.stages("- run: sh settings; sh ../editor")
    project.commit(
        {".gitignore": "settings", "settings": "true", "../editor": "echo false > settings"}
    )
    assert "settings was written while it ran" in project("run", "test").err
    assert project.plan(changed=["x"]).running == {"test@cpu"}


@pytest.mark.parametrize(
    ("keys", "submodules"),
    [("key: third_party/llvm", "recursive"), ("key: third_party, checkout: {depth: 0}", "false")],
)
def test_a_cache_that_reads_a_submodule_has_it_checked_out(project, keys, submodules):
    project.matrix(f"""
        caches:
          llvm: {{path: out, {keys}, stages: [run: make]}}
          other: {{path: other, key: pin, stages: [run: make]}}
        jobs: {{test: {{platforms: cpu, needs: [llvm, other], stages: [run: make]}}}}
    """)
    head = project.commit()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{head},third_party/llvm")
    project.git("commit", "--message", "Add LLVM")
    cells = json.loads(project.outputs("plan", env=project.push())["cells"])
    assert cells["llvm-cpu"][0]["submodules"] == submodules
    assert cells["other-cpu"][0]["submodules"] == "false"


def test_a_link_that_a_partial_clone_lacks_may_lead_anywhere(project):
    project.stages("- run: cat links/file", top="ignore: ['**']")
    link(project, {"links/file": "../docs/a"})
    project.commit({"docs/a": ""})
    project.git("config", "uploadpack.allowFilter", "true")
    clone = project.outside / "clone"
    project.git("clone", "--filter=blob:none", "--sparse", f"file://{project.root}", clone)
    project.git("sparse-checkout", "set", ".github", cwd=clone)
    assert project.plan(changed=["docs/a"], cwd=clone).running == {"test@cpu"}


NAME = "a b'c\"$(touch ran)`touch ran`\\*;.mlir"


def test_a_matched_files_name_is_one_word_in_quotes_or_not(project):
    project.write({NAME: "found"})
    project.matrix("""
        recipes:
          show: {inputs: {text: "", list: []}, stages: [run: 'cat ${{ inputs.text }} ${{ inputs.list }}']}
        jobs:
          test:
            platforms: cpu
            stages:
              - each: "*.mlir"
                run: |
                  # Don't trust ${{ each }}
                  cat ${{ each }} "${{ each }}" '${{ each }}' $'${{ each }}' ${{ format('./{0}', each) }}
                  test "$(cat ${{ each }})" = "`cat "${{ each }}"`"
                  read -r name <<END
                  ${{ each }}
                  END
                  read -r same <<'END'
                  ${{ each }}
                  END
                  cat "$name" "$same" ${{ each }}
              - {each: "*.mlir", recipe: show, with: {text: "${{ each }}", list: ["${{ each }}"]}}
              - {each: "*.mlir", shell: python, run: "open(f'${{ each }}')"}
              - {each: {file: "*.mlir", flags: ["-n -s"]}, run: "cat ${{ each.flags }} ${{ each.file }}"}
    """)
    project("run")
    assert project.statuses() == ["passed"] * 4
    assert not project.has("ran")


def test_a_matched_files_name_is_no_code_to_an_inner_program_and_no_option(project):
    project.write({NAME: "", "-z.mlir": ""})
    project.stages(r"""
        - each: "*.mlir"
          run: |
            bash -eo pipefail -c "cat ${{ each }} '${{ each }}' \"${{ each }}\""
            env sh -ec 'cat "${{ each }}" "$0"' ${{ each }}
            eval "cat ${{ each }}"
            python3 -c "open('${{ each }}')"
            python3 - <<'END'
            open("${{ each }}")
            END
            sh -e <<END
            cat ${{ each }}
            END
            wc -c ${{ each }}
    """)
    project("run")
    assert not project.has("ran")


def test_a_name_that_cannot_be_quoted_fails_its_stage(project):
    project.write({NAME: ""})
    project.stages("""- {each: "*.mlir", shell: "perl {0}", run: 'print "${{ each }}"'}""")
    assert "pass it to the script in 'env'" in project("run", code=1).out
