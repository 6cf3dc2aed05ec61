"""Benchmarks of `report`."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRIVER, Job, commit, compare, describe, medians, write

FILES, LINES = 2000, 2700


def matrix(folder: Path, job: dict[str, object]) -> None:
    whole = {"version": 1, "platforms": {"cpu": {"runs-on": "x"}}, "jobs": {"test": job}}
    write(folder / ".github/ci-driver.yaml", json.dumps(whole))


def many_tests(scratch: Path) -> Iterator[str]:
    endings = {
        0: '<failure message="AssertionError: not close"/>',
        1: '<skipped message="no GPU"/>',
    }
    cases = "".join(
        f'<testcase classname="tests.kernel.test_{n // 100}" name="test_gemm[{n}]" time="0.{n}">'
        f"{endings.get(n % 200, '')}</testcase>"
        for n in range(20_000)
    )
    write(scratch / "made.xml", f"<testsuite>{cases}</testsuite>")
    stage = {"run": "cp made.xml report.xml", "junit": "report.xml"}
    matrix(scratch, {"matrix": {"n": list(range(50))}, "allow-failure": True, "stages": stage})
    Job([[DRIVER, "run"]], scratch).seconds()
    ours = Job([[DRIVER, "report", "--html", "page"]], scratch, {"GITHUB_STEP_SUMMARY": "summary"})
    files = "glob.glob('.ci-driver/results/*/result.json')"
    load = f"import glob, json\nfor f in {files}: json.load(open(f))"
    peer = Job([[sys.executable, "-c", load]], scratch)
    yield f"50 cells of 20,000 tests, with the page: {compare(ours, peer, 'json.load', 3)}"

    page = scratch / "page/index.html"
    search = "const b = document.querySelector('#tests input'); b.value = '[1999'; b.oninput();"
    write(page, page.read_text().replace("</body>", f"<script>{search}</script></body>"))
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
    browser += ["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]
    ours, peer = (
        Job([[*browser, page.as_uri()]], scratch),
        Job([[*browser, "about:blank"]], scratch),
    )
    assert "100 of 550 shown" in ours.output()
    opening = compare(ours, peer, "a blank page", 3)
    yield f"opening and searching that {page.stat().st_size / 1e6:.0f} MB page: {opening}"


def many_reports(scratch: Path) -> Iterator[str]:
    def with_reports(count: int) -> Job:
        folder = scratch / str(count)
        for n in range(count):
            ending = "<failure/>" if n % 100 == 0 else ""
            cases = f'<testcase name="test_{n}">{ending}</testcase><testcase name="smoke"/>'
            write(folder / f"reports/{n}.xml", f'<testsuite name="ops">{cases}</testsuite>')
        stage = {"run": "find reports -type f -exec touch {} +", "junit": "reports/*.xml"}
        matrix(folder, {"allow-failure": True, "stages": stage})
        return Job([[DRIVER, "run", "--quiet"], [DRIVER, "report"]], folder)

    many, few = with_reports(50_000), with_reports(5_000)
    yield f"50,000 JUnit reports: {compare(many, few, '5,000', 3)}"


def lcov() -> str:
    lines = "".join(f"DA:{n},{n % 3}\n" for n in range(1, LINES))
    return "".join(f"SF:src/{n}.c\n{lines}end_of_record\n" for n in range(FILES))


def cobertura() -> str:
    lines = "".join(f'<line number="{n}" hits="{n % 3}"/>\n' for n in range(1, LINES // 3))
    files = (f'<class filename="src/{n}.c"><lines>{lines}</lines></class>' for n in range(FILES))
    package = f"<package><classes>{''.join(files)}</classes></package>"
    return f"<coverage><packages>{package}</packages></coverage>"


def changed_lines(scratch: Path) -> Iterator[str]:
    for name, text in [("report.info", lcov()), ("report.xml", cobertura())]:
        folder = scratch / name / "project"
        report = write(folder.parent / name, text)
        matrix(
            folder, {"reuse": False, "stages": {"run": f"touch {report}", "coverage": str(report)}}
        )
        for n in range(FILES):
            write(folder / f"src/{n}.c", "x;\n" * 100)
        commit(folder)
        Job([["git", "switch", "--create", "topic"]], folder).seconds()
        for n in range(0, FILES, 40):
            write(folder / f"src/{n}.c", "x;\n" * 100 + "y;\n" * 30)
        commit(folder)
        ours = Job([[DRIVER, "run", "--quiet"], [DRIVER, "report"]], folder)
        diff_cover = str(Path(sys.executable).with_name("diff-cover"))
        peer = Job([[diff_cover, str(report), "--compare-branch=main"]], folder)
        assert "(1000 of 1500)" in ours.output()
        start = time.perf_counter()  # It is too slow to be run in rounds.
        assert "Missing: 500 lines" in peer.output()
        theirs, (mine,) = time.perf_counter() - start, medians([ours], 5)
        yield f"{name}, {len(text) / 1e6:.0f} MB: {describe(ours, mine, 'diff-cover', theirs)}"
