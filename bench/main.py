"""Prints each figure beside its peer's, measured in the same run. See docs/benchmarks.md."""

import sys
import tempfile
from pathlib import Path

import deciding
import observing
import planning
import recording
import reporting
import rerunning
import restoring
import running
import storing
import tracing
import trending

BENCHMARKS = {
    "plan": planning.against_git,
    "paths": planning.many_paths,
    "wave": planning.wave_history,
    "stages": running.trivial_stages,
    "one-test": rerunning.one_test,
    "traces": tracing.traces,
    "output": running.much_output,
    "junit": running.many_cases,
    "observing": observing.large_repository,
    "observed-build": observing.cmake_build,
    "records": storing.many_records,
    "history": recording.long_history,
    "analyses": recording.analyses,
    "regressions": trending.regressions,
    "shards": trending.shards,
    "output-files": running.many_outputs,
    "cutoff": deciding.many_tests,
    "llvm": restoring.llvm,
    "environment": restoring.environment,
    "report": reporting.many_tests,
    "junit-files": reporting.many_reports,
    "coverage": reporting.changed_lines,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            for line in BENCHMARKS[name](Path(folder)):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
