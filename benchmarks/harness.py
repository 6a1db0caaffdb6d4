"""Runs cases, each measurement in a process of its own so that its peak memory is its own."""

import json
import math
import os
import pickle
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import report
from .data import Data
from .measure import Job, Result
from .report import Results

#: Past this many seconds a measurement is given up and listed as skipped.
TIME_LIMIT = 900
QUICK_SHRINK = 50


@dataclass(frozen=True)
class Case:
    """Some work on some data. Ratios compare the other learners with the first."""

    name: str
    #: Makes the data, or several splits of it whose results are averaged.
    data: Callable[[], Data | list[Data]]
    #: Parameters under fastcart's names. Unless they say otherwise, nothing is pruned.
    params: dict[str, Any] = field(default_factory=dict)
    learners: tuple[str, ...] = ("fastcart", "scikit-learn")
    work: str = "fit"
    #: A cap on the process's data segment, in bytes.
    memory_cap: int | None = None


@dataclass
class Bench:
    """One run: its command-line settings, and what it has found so far."""

    scratch: Path
    quick: bool
    data: Path | None
    cases: str
    no_peers: bool
    linear_tree: str
    json: Path | None
    targets: list[list[str]] = field(default_factory=list)
    skipped: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def rows(self, count: int) -> int:
        """Return the number of rows that stands for ``count`` in this run."""
        return max(count // QUICK_SHRINK, min(count, 1000)) if self.quick else count

    def run(self, title: str, cases: Iterable[Case], budget: float = 2.0) -> Results:
        """Measure the chosen cases, repeating each measurement for ``budget`` seconds."""
        budget = budget / 20 if self.quick else budget
        chosen = [case for case in cases if re.search(self.cases, case.name)]
        results = Results({case.name: self._run_case(case, budget) for case in chosen})
        if results:
            print(f"\n## {title}")
        if results and self.json:
            saved = json.loads(self.json.read_text()) if self.json.exists() else {}
            saved.setdefault(title, {}).update(results.to_json())
            self.json.parent.mkdir(parents=True, exist_ok=True)
            self.json.write_text(json.dumps(saved, indent=1))
        return results

    def target(self, work: str, measured: float, low: float = 0, high: float = math.inf) -> None:
        """Record a figure beside the range that it should be in, if there is one."""
        goal = f"at least {low:g}" if low else f"at most {high:g}" if high < math.inf else ""
        judged = goal and not (self.quick or self.cases or math.isnan(measured))
        verdict = "yes" if low <= measured <= high else "**no**"
        self.targets.append([work, report.number(measured), goal, verdict if judged else ""])

    def summarise(self) -> None:
        if self.targets:
            print("\n## Targets")
            report.table(["Figure", "Measured", "Target", "Met"], self.targets)
        if self.skipped:
            print("\n## Skipped\n")
        for (learner, reason), cases in self.skipped.items():
            print(f"- {learner}: {reason} ({'; '.join(cases)})")

    def _run_case(self, case: Case, budget: float) -> dict[str, Result]:
        splits, data_file = case.data(), self.scratch / "data.pickle"
        with data_file.open("wb") as file:
            pickle.dump(splits if isinstance(splits, list) else [splits], file, protocol=5)
        del splits
        return {
            learner: self._measure(
                case.name,
                Job(learner, case.params, case.work, str(data_file), budget, case.memory_cap),
            )
            for learner in case.learners
            if learner.startswith("fastcart") or not self.no_peers
        }

    def _measure(self, case: str, job: Job) -> Result:
        if sys.stderr.isatty():
            print(f"{case}: {job.learner}"[:78].ljust(78), end="\r", file=sys.stderr)
        python = self.linear_tree if job.learner == "linear-tree" else sys.executable
        result_file = self.scratch / "result.json"
        try:
            subprocess.run(
                [python, "-m", "benchmarks.measure", json.dumps(job._asdict()), result_file],
                cwd=Path(__file__).parents[1],
                # OpenMP's spinning threads would inflate the times of the peers that use it.
                env=os.environ | {"OMP_WAIT_POLICY": "passive"},
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT,
                check=True,
            )
            return Result(**json.loads(result_file.read_text()))
        except subprocess.TimeoutExpired:
            reason = f"not finished after {TIME_LIMIT} s"
        except subprocess.CalledProcessError as error:
            reason = (error.stderr.strip() or f"exit status {error.returncode}").splitlines()[-1]
        self.skipped[job.learner, reason].append(case)
        return Result()
