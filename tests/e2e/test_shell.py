"""`shell` gives a real terminal in a prepared cell, and holds the cell's GPU for just that long."""

import fcntl
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from support.dialogue import CTRL_BACKSLASH, CTRL_C, CTRL_Z, Dialogue
from support.project import is_alive, wait_until

# Once it has printed its id, keys reach it.
JOB = "sh -c 'echo job=$$.; exec sleep 300'"
PROMPT = "(test@mi325) "


@pytest.fixture(autouse=True)
def cell(project, gpus):
    gpus.add("gfx1036")
    gpus.add("gfx942")
    project.stages("- run: 'true'", "platforms: mi325")
    project.env |= {"SHELL": shutil.which("bash"), "DRIVER": str(project.binary)}
    # Without this folder, fish would start to parse all manual pages.
    Path(project.env["HOME"], ".local/share/fish/generated_completions").mkdir(parents=True)


def on_terminal(project, *arguments):
    return Dialogue(project, project.binary, "shell", *arguments)


def in_outer_shell(project, line):
    """A user's own shell, with job control, in which they have typed `line`."""
    user = Dialogue(project, "bash", "--norc", PS1="outer> ")
    user.expect("outer> ")
    user.enter(line)
    return user


def started_job(user):
    user.expect("\njob=")
    return int(user.expect("."))


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def gpu_is_leased(project):
    for path in Path(project.env["HOME"]).glob(".cache/ci-driver/leases/*renderD136*"):
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
    return False


def test_a_command_gets_its_arguments_and_the_callers_streams(project):
    words = ["--color", "--json", "-v", "--", "", "[a,b]", "a b", "$(x)", "--help"]
    script = 'cat; printf "<%s>" "$@"; echo $CI_DRIVER_CELL $ROCR_VISIBLE_DEVICES >&2; exit 7'
    done = project("shell", "test", "--", "sh", "-c", script, "sh", *words, input="in", code=7)
    assert done.out == "in" + "".join(f"<{word}>" for word in words)
    assert done.err.endswith("test@mi325 1\n")


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        (["sh", "-c", "kill -USR1 $$"], 138, "killed by SIGUSR1"),
        (["nowhere"], 127, "cannot start nowhere: No such file"),
        (["./plain"], 126, "cannot start ./plain: Permission denied"),
        (["./foreign"], 126, "cannot start ./foreign: Exec format error"),
        (["./bare", "5"], 5, ""),
    ],
)
def test_exit_codes_are_those_of_shells(project, command, code, message):
    project.write({"plain": "", "foreign": b"\x7fELF\0", "bare": "exit $1"})
    for name in ("foreign", "bare"):
        (project.root / name).chmod(0o755)
    assert message in project("shell", "test", "--", *command, code=code).err


def test_it_goes_on_from_the_last_run_and_leaves_its_result(project):
    project.write({"bin/tool": '#!/bin/sh\necho $FROM_ENV $OWN ${PWD##*/} $(cat "$KEPT")'})
    (project.root / "bin/tool").chmod(0o755)
    project.stages("""
        - name: install
          run: |
            echo ran >> installs
            echo FROM_ENV=yes >> $GITHUB_ENV
            echo KEPT=${{ scratch }}/kept >> $GITHUB_ENV
            echo $PWD/bin >> $GITHUB_PATH
            wc -l < installs > ${{ scratch }}/kept
        - {name: unit, run: exit 1, env: {OWN: own}, dir: bin}
    """)
    project.commit({".gitignore": "installs"})
    project("run", "test", code=1)
    results = {
        f: f.read_bytes() for f in project.root.glob(".ci-driver/results/**/*") if f.is_file()
    }
    assert project("shell", "test", "--", "tool").out == "yes project 1\n"
    assert project("shell", "test", "--stage", "unit", "--", "tool").out == "yes own bin 1\n"
    fresh = project("shell", "test", "--fresh", "--stage", "unit", "--", "tool")
    assert fresh.out == "yes own bin 2\n"
    assert {file: file.read_bytes() for file in results} == results


def test_after_a_failed_preparation_only_an_interactive_shell_starts(project):
    project.stages("- {name: install, run: echo broken; exit 4}\n- {name: unit, run: 'true'}")
    done = project("shell", "test", "--stage", "unit", "--", "touch", "ran", code=1)
    assert (done.out, project.has("ran"), "broken" in done.err) == ("", False, True)
    with on_terminal(project, "test", "--stage", "unit", "--fresh") as user:
        assert "only partly prepared: stage 'install'" in user.expect("(test@cpu) ")


def test_of_several_cells_it_takes_the_one_that_fits_and_the_shard_that_failed(project):
    def entered(selector):
        return project("shell", selector, "--", "printenv", "CI_DRIVER_CELL").out.strip()

    project.matrix("""
        jobs:
          test: {platforms: [rdna4, mi325], stages: [run: 'true']}
          split: {platforms: cpu, shards: 3, stages: [run: '[[ $CI_DRIVER_CELL != *2 ]]']}
    """)
    assert (entered("test"), entered("split")) == ("test@mi325", "split@cpu/shard=1")
    project("run", "split", code=1)
    assert entered("split") == "split@cpu/shard=2"
    assert "`shell` takes one: test@" in project("shell", "test", "--no-gpu-check", code=2).err
    assert "did you mean 'test'" in project("shell", "tset", code=2).err
    assert "write -- before ls" in project("shell", "test", "ls", code=2).err


POSIX_RC = """
    export PATH=/from-rc:$PATH MINE=rc HIP_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=0 FROM_RC=yes
    unset FROM_ENV
    cd /
    PS1='own> '
"""
RC_FILES = {
    "bash": {".bashrc": POSIX_RC + "PROMPT_COMMAND=\"PS1='own> '\""},
    "sh": {".shrc": POSIX_RC},
    "zsh": {
        ".zshenv": "ZDOTDIR=~/zsh\n" + POSIX_RC,
        "zsh/.zshrc": POSIX_RC + "setopt prompt_subst; precmd() { PS1='own> ' }",
    },
    "fish": {
        ".config/fish/config.fish": """
            set -gx PATH /from-rc $PATH; set -gx MINE rc; set -gx FROM_RC yes; set -e FROM_ENV
            set -gx ROCR_VISIBLE_DEVICES 0; set -gx HIP_VISIBLE_DEVICES 0; set -Ux CUDA_VISIBLE_DEVICES 1
            cd /
            function fish_prompt; printf 'own> '; end
        """,
    },
}


@pytest.mark.parametrize("shell", RC_FILES)
def test_rc_files_are_read_but_the_cell_wins_and_its_id_stays_text(project, shell):
    value = "$(touch a)`touch b`%d\\w!'"
    for name, text in RC_FILES[shell].items():
        project.write({f"../home/{name}": text})
    project.stages(
        "- run: echo 'FROM_ENV=a  $b' >> $GITHUB_ENV; echo /from-cell >> $GITHUB_PATH",
        f"platforms: mi325\nenv: {{MINE: cell}}\nmatrix: {{v: [{json.dumps(value)}]}}",
    )
    project.env |= {"SHELL": shutil.which(shell), "ENV": "$HOME/.shrc", "MINE": "cell"}
    project("run", "test")
    expected = {"MINE": "cell", "FROM_ENV": "a  $b", "ROCR_VISIBLE_DEVICES": "1"}

    def check(listing):
        env = dict(line.split("=", 1) for line in listing.splitlines())
        assert expected.items() <= env.items()
        assert env["PATH"].startswith(f"/from-cell:{project.env['PATH']}")
        assert "HIP_VISIBLE_DEVICES" not in env and env.get("CUDA_VISIBLE_DEVICES", "0") == "0"
        assert not [name for name in env if name.startswith("CI_DRIVER_RC")]
        return env

    check(project("shell", "test", input="env").out)
    with on_terminal(project, "test") as user:
        user.expect(f"(test@mi325/v={value}) own> ")
        user.enter("env > listing")
        user.expect(f"(test@mi325/v={value}) own> ")
        user.enter("exit 9")
        user.finish(9)
    env = check(project.read("listing"))
    assert (env["FROM_RC"], env["PATH"].split(":")[-1]) == ("yes", "/from-rc")
    assert not project.has("a") and not project.has("b")


@pytest.mark.parametrize("shell", ["bash", "sh"])
def test_a_shell_has_env_and_a_variable_that_the_job_overrides(project, shell):
    project.matrix("""
        env: {MODE: general, ENV: staging}
        jobs:
          test: {platforms: mi325, env: {MODE: own}, stages: [run: 'true']}
    """)
    project.env["SHELL"] = shutil.which(shell)
    with on_terminal(project, "test") as user:
        user.expect(PROMPT)
        user.enter("printenv MODE ENV > listing; exit 0")
        user.finish(0)
    assert project.read("listing").split() == ["own", "staging"]


def test_a_shell_has_job_control_and_the_windows_size(project):
    with on_terminal(project, "test") as user:
        user.expect(PROMPT)
        user.enter(JOB)
        job = started_job(user)
        user.type(CTRL_Z)
        assert "Stopped" in user.expect(PROMPT)
        user.enter("bg; jobs")
        assert "Running" in user.expect(PROMPT)
        user.enter("fg")
        wait_until(lambda: user.foreground == job)
        user.type(CTRL_C)
        user.expect(PROMPT)
        assert not is_alive(job)
        user.resize(31, 97)
        user.enter("stty size; exit 5")
        user.expect("31 97")
        user.finish(5)


def test_a_suspended_command_keeps_its_gpu_and_fg_resumes_it(project):
    with in_outer_shell(project, f"$DRIVER shell test -- {JOB} | cat") as user:
        job = started_job(user)
        user.type(CTRL_Z)
        assert "Stopped" in user.expect("outer> ")
        wait_until(lambda: is_stopped(job))
        assert gpu_is_leased(project)
        user.enter("fg")
        wait_until(lambda: not is_stopped(job))
        user.type(CTRL_C)
        user.expect("outer> ")
        assert not is_alive(job) and not gpu_is_leased(project)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_that_suspends_itself_suspends_the_job(project, shell):
    project.env["SHELL"] = shutil.which(shell)
    with in_outer_shell(project, "$DRIVER shell test") as user:
        user.expect(PROMPT)
        user.enter("suspend")
        user.expect("Stopped")
        user.expect("outer> ")
        user.enter("fg; echo code=$?")
        user.expect(PROMPT)
        user.enter("exit 6")
        user.expect("code=6")


def test_a_command_that_handles_the_keys_lives_on(project):
    script = (
        "trap 'echo caught' INT QUIT; echo ready; until read -r code; do :; done; exit $((code))"
    )
    with on_terminal(project, "test", "--", "sh", "-c", script) as user:
        user.expect("ready")
        for key in (CTRL_C, CTRL_BACKSLASH):
            user.type(key)
            user.expect("caught")
        user.enter("8")
        user.finish(8)


def test_the_keys_reach_a_command_in_a_group_of_its_own(project):
    with in_outer_shell(project, f"$DRIVER shell test -- timeout 300 {JOB}") as user:
        job = started_job(user)
        user.type(CTRL_Z)
        user.expect("outer> ")
        wait_until(lambda: is_stopped(job))
        user.enter("fg; echo code=$?")
        wait_until(lambda: not is_stopped(job))
        user.type(CTRL_C)
        user.expect("code=130")


def test_such_a_command_is_given_the_terminal_when_it_asks_for_it(project):
    script = "import os; os.setpgid(0, 0); print('read', input())"
    with in_outer_shell(project, f'$DRIVER shell test -- python3 -c "{script}"') as user:
        user.enter("this")
        user.expect("read this")


def test_ctrl_z_stops_nothing_where_no_shell_could_resume_it(project):
    with on_terminal(project, "test", "--", "sh", "-c", "echo ready; read n; exit $n") as user:
        user.expect("ready")
        user.type(CTRL_Z)
        user.enter("3")
        user.finish(3)


def test_the_callers_shell_keeps_the_terminal_when_ci_driver_is_killed(project):
    project.env["SHELL"] = shutil.which("zsh")
    # Given the chance, this shell takes the terminal for one program after another.
    project.write({"../home/.zshrc": "trap 'while :; do sleep 0.01; done' HUP"})
    with in_outer_shell(project, "sh -c 'echo job=$$.; exec $DRIVER shell test'") as user:
        driver = started_job(user)
        user.expect(PROMPT)
        os.kill(driver, signal.SIGKILL)
        wait_until(lambda: not gpu_is_leased(project))
        user.enter("exit 4")
        user.finish(4)


def test_the_terminal_is_restored_after_a_shell_is_killed(project):
    script = "stty -g > before; $DRIVER shell test; code=$?; stty -g > after; echo code=$code; read -r line"
    with Dialogue(project, "sh", "-c", script) as user:
        user.expect(PROMPT)
        assert user.foreground != user.process.pid
        user.enter("stty raw -echo; kill -KILL $$")
        user.expect("code=137")
        assert user.foreground == user.process.pid
    assert project.read("after") == project.read("before")


@pytest.mark.parametrize("ending", ["exit", "hang-up", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_however_it_ends_nothing_stays_on_the_gpu(project, ending):
    with on_terminal(project, "test") as user:
        user.expect(PROMPT)
        user.enter(f"echo job=$$.; setsid {JOB} > detached & {JOB} > /dev/null & echo job=$!.")
        family = [started_job(user), started_job(user)]
        wait_until(lambda: project.has("detached") and project.read("detached"))
        family.append(project.read("detached").strip("job=.\n"))
        assert gpu_is_leased(project)
        if ending == "exit":
            user.enter("exit 0")
        elif ending == "hang-up":
            user.hang_up()
        else:
            user.process.send_signal(signal.Signals[ending])
        code = {"exit": 0, "SIGTERM": 143, "SIGKILL": -9}.get(ending, 129)
        assert user.process.wait(timeout=60) == code
        wait_until(lambda: not gpu_is_leased(project))
        assert not any(map(is_alive, family))
    assert ending == "SIGKILL" or "setsid" in project.read("../home/.bash_history")


@pytest.mark.parametrize("start", ["{}", "set -m; {} & wait"])
def test_a_hang_up_ends_it_even_if_nobody_passes_the_signal_on(project, start):
    script = "trap : HUP; " + start.format(f"$DRIVER shell test -- {JOB}") + "; exit $?"
    with Dialogue(project, "sh", "-c", script) as user:
        job = started_job(user)
        user.hang_up()
        wait_until(lambda: not is_alive(job) and not gpu_is_leased(project))


def test_the_jobs_timeout_does_not_apply(project):
    project.stages("- run: 'true'", "platforms: cpu\ntimeout: 1s")
    project("shell", "test", "--", "sleep", "1.2")
