"""Tells ci-driver, in traces.jsonl, each test's key and what it ran of the traced files."""

from __future__ import annotations

import json
import os
from typing import Callable

import ci_driver_journal as journal
import pytest
from ci_driver_pytest_notes import Notes
from ci_driver_pytest_observer import Observation, Observer

TRACES_FILE = os.path.join(journal.PLUGINS_FOLDER, "traces.jsonl")


class RealRun(Observer):
    def __init__(
        self, config: pytest.Config, junit_name: Callable[[str], str], notes: Notes
    ) -> None:
        super().__init__(config, junit_name, notes)
        self.file = open(TRACES_FILE, "ab", buffering=0)  # noqa: SIM115

    def record(self, observation: Observation) -> None:
        line = {
            "test": observation.name,
            **({"key": observation.key.text} if observation.key else {}),
        }
        self.file.write(json.dumps(line).encode() + b"\n")
