"""Nothing that is uploaded or stored holds a secret, or a name that cannot be uploaded."""

import base64
import html
import json
import os
import shlex
import urllib.parse

import pytest

SECRET = "made/up+key \"0123'<456789>&é" + "x" * 60


def uploaded(project):
    """The result's folder as upload-artifact reads it."""
    folder = project.result_file().parent
    return {
        os.path.relpath(f"{parent}/{name}", folder): (folder / parent / name).read_bytes()
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
    }


def test_a_secret_is_masked_in_the_encodings_that_tools_print(project):
    raw = SECRET.encode()
    forms = [
        *(base64.b64encode(start + raw + b"\n").decode() for start in (b"", b"a:", b"ann:")),
        base64.urlsafe_b64encode(raw).decode(),
        *base64.encodebytes(raw).decode().split(),
        urllib.parse.quote(SECRET),
        urllib.parse.quote(SECRET, safe=""),
        urllib.parse.quote_plus(SECRET),
        json.dumps(SECRET),
        json.dumps(SECRET, ensure_ascii=False),
        html.escape(SECRET),
        html.escape(SECRET, quote=False),
        html.escape(SECRET).replace("&#x27;", "&apos;"),
        SECRET.replace("'", "''"),
        shlex.quote(SECRET).replace("'\"'\"'", "'\\''"),
    ]
    project.write({"../forms": "\n".join(forms)})
    project.stages(
        '- {name: a, run: tee "$GITHUB_STEP_SUMMARY" < ../forms}', "platforms: cpu\nsecrets: KEY"
    )
    project("run", env={"KEY": SECRET})
    for name in ("01-a.log", "summary.md"):
        lines = uploaded(project)[name].decode().splitlines()
        assert len(lines) == len(forms)
        assert [line for line in lines if "***" not in line or len(line) > 16] == []


def test_a_secret_that_an_env_reads_reaches_only_those_variables(project):
    project.matrix("""
        platforms: {cpu: {runs-on: x}}
        recipes:
          login:
            inputs: {user: nobody}
            stages:
              - env: {LOGIN: "${{ format('{0}:{1}', inputs.user, secrets.hf_token) }}"}
                run: test "$LOGIN" = "ann:$(cat ../hf)"
        jobs:
          test:
            secrets: [GITHUB_TOKEN, HF_TOKEN, FOR_JOB, PLAIN, UNSET]
            env: {HEADER: "Bearer ${{ secrets.FOR_JOB }}", EMPTY: "${{ secrets.UNSET }}"}
            stages:
              - env: {GH_TOKEN: "${{ secrets.GITHUB_TOKEN }}", HF_TOKEN: "${{ secrets.HF_TOKEN }}"}
                run: echo "1 $GH_TOKEN ${GITHUB_TOKEN-no} $HF_TOKEN"; printf %s "$HF_TOKEN" > ../hf
              - run: echo "2 ${GH_TOKEN-no} ${HF_TOKEN-no} ${FOR_JOB-no} $PLAIN $HEADER [${EMPTY-no}]"
              - {recipe: login, with: {user: ann}}
              - {env: {HEADER: own}, run: echo "3 $HEADER"; echo HEADER=later >> "$GITHUB_ENV"}
              - run: echo "4 $HEADER"
    """)
    env = {name: f"sesame-{name}" for name in ("GITHUB_TOKEN", "HF_TOKEN", "FOR_JOB", "PLAIN")}
    out = project("run", "test", env=env).out
    for line in ("1 *** no ***", "2 no no no *** Bearer *** []", "3 own", "4 later"):
        assert line in out.splitlines()
    assert project.read("../hf") == env["HF_TOKEN"]


def test_nothing_that_is_kept_or_shown_depends_on_the_secret_of_an_env(project):
    project.stages(
        """
        - name: build
          env: {WORD: "${{ fromJSON(secrets.KEY).word }}"}
          run: test "$WORD" = "$OF_JOB"
        - {name: check, run: test -n "$OF_JOB"}
        """,
        'platforms: cpu\nsecrets: KEY\nenv: {OF_JOB: "${{ fromJSON(secrets.KEY).word }}"}',
    )
    project.commit()
    one, other = ({"KEY": json.dumps({"word": f"sesame-{n}"})} for n in (1, 2))
    assert project.plan(env=one).fingerprints == project.plan(env=other).fingerprints
    shown = project("run", "test", "--dry-run", env=one).text
    assert "export WORD='<fromJSON(secrets.KEY).word>'" in shown and "is passed on" not in shown
    shown += project("run", "test", env=one).text
    assert "continuing from" in project("run", "test", "--stage", "check", env=other).text
    shown += project("run", "test", env={"KEY": '{"word": "sesame'}, code=1).text
    assert "may quote a secret" in shown and "sesame" not in shown
    kept = [path for path in project.outside.rglob("*") if path.is_file()]
    assert [path for path in kept if b"sesame" in path.read_bytes()] == []


def test_a_fingerprint_covers_how_secrets_are_read(project):
    def fingerprint(value, condition="true", word="a"):
        project.stages(
            f'- run: make\n- {{if: "{condition}", run: make, env: {{X: "{value}"}}}}',
            "platforms: cpu\nsecrets: [A, B]",
            f"values: {{word: {word}}}",
        )
        return project.plan()["test@cpu"]["fingerprint"]

    project.commit({"README": ""})
    found = [
        fingerprint("${{ secrets.A || secrets.B }}"),
        fingerprint("${{ secrets.B || secrets.A }}"),
        fingerprint("${{ secrets.A || values.word }}"),
        fingerprint("${{ secrets.A || values.word }}", word="b"),
        fingerprint("${{ secrets.A }}", "false"),  # The first stage loses A.
        fingerprint("plain", "false"),
    ]
    assert len(set(found)) == len(found)


def test_an_output_cannot_hold_the_secret_of_an_env(project):
    project.stages(
        '- {env: {X: "${{ secrets.KEY }}"}, run: echo "$X" > out}',
        "platforms: cpu\nsecrets: KEY\noutputs: out",
    )
    assert "holds the secret KEY" in project("run", env={"KEY": SECRET}, code=1).text


def test_secrets_that_setup_steps_mention_are_masked_and_still_reach_the_stages(project):
    project.matrix("""
        platforms:
          cpu:
            runs-on: x
            container: {image: x, env: {IN_CONTAINER: "${{ secrets.A }}"}}
        jobs:
          test:
            setup:
              - run: echo "RENAMED=${{ secrets.B }}" >> "$GITHUB_ENV"
              - run: ./log-in
                env: {X: "${{ secrets.lower }}", SET: "${{ secrets.C != '' }}"}
            stages: [run: "env > seen; cat seen ../netrc"]
    """)
    project.write({"../netrc": "password hidden-4"})
    env = {"IN_CONTAINER": "hidden-1", "RENAMED": "hidden-2", "LOWER": "hidden-3", "SET": "true"}
    text = project("run", env=env | {"CI_DRIVER_SECRET_C": "hidden-4"}).text
    assert "hidden-" not in text and "SET=true" in text
    assert [n for n in "1234" if f"hidden-{n}" in project.read("seen")] == ["1", "2", "3"]


def test_a_steps_own_user_variable_makes_no_secret_of_the_runners_account(project):
    project.matrix("""
        jobs:
          test:
            platforms: cpu
            setup: [{run: ./log-in, env: {USER: "${{ secrets.REGISTRY_USER }}"}}]
            outputs: out
            stages: [run: echo /home/$USER | tee out]
    """)
    assert "/home/runner" in project("run", env={"USER": "runner"}).text


def test_no_file_of_a_result_holds_a_secret(project):
    project.write({"a.c": ""})
    project.stages(
        r"""
        - name: a
          coverage: c.info
          run: |
            printf 'TN:%s\nSF:a.c\nDA:1,1\nend_of_record\n' "$KEY" > c.info
            echo "late=$(echo etalpmet | rev)" | tee -a "$GITHUB_OUTPUT"
            mkdir -p own "$CI_DRIVER_ARTIFACTS"
            echo "$KEY" > own/file
            own=$PWD/own
            cd "$CI_DRIVER_ARTIFACTS"
            ln -s "$own" linked; ln "$own/file" hard; ln -s . loop
            printf '\0%s\0' "$KEY" > core
            { head -c 65530 /dev/zero | tr '\0' .; echo "$KEY"; } > long
            gzip < hard > packed.gz; echo harmless | gzip > harmless.gz
            tar cf nested.tar packed.gz; tar czf nested.tgz nested.tar; tar cf plain.tar hard
            touch "of-$KEY.txt"
        - run: echo "::add-mask::$(echo etalpmet | rev)"; exit 1
        """,
        "platforms: cpu\nsecrets: KEY",
    )
    text = project("run", env={"KEY": "open-sesame"}, code=1).text
    files = uploaded(project)
    assert "sesame" not in repr(files) and "template" not in repr(files)
    assert files["artifacts/hard"] == files["artifacts/linked/file"] == b"***\n"
    assert files["artifacts/core"] == b"\0***********\0"
    assert files["artifacts/long"] == b"." * 65530 + b"***\n"
    assert "artifacts/harmless.gz" in files and "artifacts/packed.gz" not in files
    assert [name for name in files if name.endswith((".tar", ".tgz"))] == ["artifacts/plain.tar"]
    assert "artifacts/packed.gz is left out of the result: it holds a secret" in text
    assert project.read("own/file") == "open-sesame\n"


@pytest.mark.parametrize(
    ("maker", "command", "file"),
    [
        ("jobs:\n  made: {outputs: out", "echo $KEY | base64 > out/settings", "out/settings"),
        (
            "jobs:\n  made: {outputs: out",
            "echo $KEY > k; python3 -m zipfile -c out/a.whl k",
            "a.whl",
        ),
        (
            "jobs:\n  made: {outputs: out",
            "echo $KEY > k; python3 -m zipfile -c ../a.whl k; tar czf out/a.tgz -C .. a.whl",
            "a.tgz",
        ),
        ("caches:\n  made: {path: out, key: pin", "ln -s $KEY out/link", "out/link"),
    ],
)
def test_an_output_or_a_cache_that_holds_a_secret_is_refused(project, maker, command, file):
    jobs = "jobs:\n" * maker.startswith("caches")
    project.matrix(
        f"platforms: {{cpu: {{runs-on: x, setup: [run: 'log-in ${{{{ secrets.KEY }}}}']}}}}\n"
        f"{maker}, stages: [run: 'mkdir out; {command}']}}\n"
        f"{jobs}  test: {{needs: made, stages: [run: 'true']}}"
    )
    project.commit({"pin": "1", ".gitignore": "out\nk"})
    text = project("run", "test", env={"KEY": "open-sesame"}, code=1).text
    assert f"{file} holds the secret KEY" in text and "sesame" not in text
    assert not list(project.root.glob(".ci-driver/results/*/outputs*"))
    assert not [entry for entry in project.entries() if "made" in entry["key"]]


def test_an_earlier_try_is_masked_for_a_secret_that_is_announced_later(project):
    case = "<testcase name='t'><flakyFailure message='open-sesame'/></testcase>"
    project.write({"given": f"<testsuite>{case}</testsuite>"})
    project.stages("""
        - {run: cp given report.xml, junit: report.xml}
        - run: echo "::add-mask::$(echo emases-nepo | rev)"
    """)
    project("run")
    assert project.result()["stages"][0]["cases"][0]["earlier_tries"][0]["message"] == "***"


def test_an_items_last_lines_are_masked_for_a_secret_that_is_announced_later(project):
    project.write({"leak": "echo open-sesame; echo ::add-mask::open-sesame; exit 1"})
    project.stages("- {each: [a], run: sh leak}")
    project("run", code=1)
    assert project.result()["stages"][0]["cases"][0]["message"].startswith("exit code 1\n***")
    assert "sesame" not in project.result_file().read_text()


def test_a_secret_with_colour_codes_inside_is_masked(project):
    leak = 'mkdir -p "$CI_DRIVER_ARTIFACTS"; cd "$_"; echo "$KEY" | grep --color=always ses | tee found; exit 1'
    project.commit({"leak": leak})
    project.stages("- {each: [a], run: bash leak}", "platforms: cpu\nsecrets: KEY")
    printed = project("run", code=1, env=project.push() | {"KEY": "open-sesame-42"}).text
    assert "exit code 1%0A***" in printed and "ame-42" not in printed
    assert uploaded(project)["artifacts/found"] == b"***\n"
    assert not any(b"ame-42" in content for content in uploaded(project).values())


def test_an_output_that_has_a_secret_with_colour_codes_inside_is_refused(project):
    settings = "platforms: cpu\nsecrets: KEY\noutputs: found"
    project.stages("- run: echo $KEY | grep --color=always ses > found", settings)
    assert "holds the secret KEY" in project("run", code=1, env={"KEY": "open-sesame-42"}).out


def test_a_secret_that_was_cut_short_before_it_was_announced_is_masked(project):
    secret = "open-sesame-" + "0123456789" * 10
    project.write(
        {"leak": f"printf '%0450d{secret}\\n' 0; exit 1", "tell": f"echo ::add-mask::{secret}"}
    )
    project.stages("- {each: [a], run: sh leak}\n- {if: always(), run: sh tell}")
    project("run", code=1)
    assert project.result()["stages"][0]["cases"][0]["message"].endswith("00***...")
    assert "sesame" not in project.result_file().read_text()


def test_the_drivers_own_switch_is_no_secret(project):
    project.stages("- run: echo it is true")
    assert "it is true" in project("run", env={"CI_DRIVER_EXTENDS_KEYS": "true"}).out


def test_a_secret_is_masked_as_bash_escapes_it(project):
    project.stages(
        """- run: 'export -p | grep KEY; printf %q "$KEY"'""", "platforms: cpu\nsecrets: KEY"
    )
    assert "sesame" not in project("run", env={"KEY": "open$ sesame"}).text


def test_a_short_secret_and_the_stores_key_id_break_nothing(project):
    project.write({"a.c": ""})
    project.stages(
        r"""- {run: 'printf "SF:a.c\nDA:1,1\nend_of_record\n" > c; echo 1 ci-driver > out', coverage: c}""",
        "platforms: cpu\nsecrets: KEY\noutputs: out",
    )
    project("run", env={"KEY": "1", "AWS_ACCESS_KEY_ID": "ci-driver"})
    assert "lines: 100%" in project("report").out


def test_names_that_upload_artifact_refuses_are_changed(project):
    project.stages(r"""
        - run: |
            mkdir -p "$CI_DRIVER_ARTIFACTS/t[a|b]"; cd "$CI_DRIVER_ARTIFACTS"
            for name in gfx942:xnack-.s gfx942_xnack-.s 'gfx942?xnack-.s' $'t[a|b]/"<\n>*' $'\xff'; do
              printf %s "$name" > "$name"
            done
            ln -s gfx942:xnack-.s latest; chmod a-w 't[a|b]'
    """)
    assert "artifacts/gfx942:xnack-.s to gfx942_xnack--2.s" in project("run").text
    assert {name: data for name, data in uploaded(project).items() if "/" in name} == {
        "artifacts/gfx942_xnack-.s": b"gfx942_xnack-.s",
        "artifacts/gfx942_xnack--2.s": b"gfx942:xnack-.s",
        "artifacts/gfx942_xnack--3.s": b"gfx942?xnack-.s",
        "artifacts/t[a_b]/_____": b't[a|b]/"<\n>*',
        "artifacts/_": b"\xff",
        "artifacts/latest": b"gfx942:xnack-.s",
    }
