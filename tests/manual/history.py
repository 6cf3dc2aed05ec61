"""What docs/history.md takes as given."""

from support.cutoff import Toy

# A test runner whose second test fails while `../failures` has lines, and takes one each time.
SUITE = """
    failure=
    if [ -s ../failures ]; then
      sed -i 1d ../failures
      failure='<failure message="3 of 4096 elements differ"/>'
    fi
    echo "<testsuite>
      <testcase classname='test_gemm' name='test_tile' time='0.1'/>
      <testcase classname='test_gemm' name='test_split_k' time='0.3'>$failure</testcase>
    </testsuite>" > report.xml
"""


def three_attempts(reader):
    project = reader.project
    project.stages("- {name: unit, run: sh suite.sh, junit: report.xml, retries: 1}")
    for failures, code in [(0, 0), (2, 1), (1, 0)]:
        project.commit({".gitignore": "/report.xml\n", "suite.sh": SUITE})
        project.write({"../failures": "fail\n" * failures})
        project("run", "test", code=code)


def a_miss(reader):
    reader.start_over()
    toy = Toy(
        reader.project,
        """
  e2e:
    platforms: cpu
    areas: [runtime]
    needs: [compile]
    stages:
      - each: build/modules/*.vmfb
        run: bash runtime/check ${{ each }}
        reuse-tests: {covers: build/modules}
""",
    )
    toy.run()
    toy.refactor()
    reader.project.commit()
    (toy.home / "broken-add").touch()
    toy.run("--event-name", "push", code=1)


def a_sick_runner(reader):
    reader.start_over()
    project = reader.project
    project.stages("- run: test ! -e ../overheats")
    project.commit()
    for runner in ["rack-1"] * 5 + ["rack-2"] * 4:
        project("run", "test", env={"RUNNER_NAME": runner})
    project.write({"../overheats": ""})
    for _ in range(3):
        project("run", "test", code=1, env={"RUNNER_NAME": "rack-3"})
