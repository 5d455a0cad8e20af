"""Before any timing, each own engine answers awkward cases at several worker counts."""

import itertools
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from montbench.base.console import err, warn
from montbench.base.files import write_whole
from montbench.base.lists import grouped
from montbench.base.process import Outcome, Runner
from montbench.base.wording import counted, listed
from montbench.launch.cases import Case, awkward_cases
from montbench.launch.verify import Verdict
from montbench.machine.launcher import mpi_environment, run_insisting
from montbench.machine.site import Site
from montbench.slurm.steps import stop_if_job_is_ending
from montbench.store.engines import compiled_path
from montbench.store.folder import RunFolder
from montbench.vocabulary.engines import MPI, SEQ
from montbench.vocabulary.point import Point
from montbench.vocabulary.settings import Settings

WORKER_COUNTS = (1, 2, 3, 5)
_CASE_SECONDS = 15  # with no answer in this time, a case has hung
_LONGEST_SHOWN = 2000  # characters of a case, which allows for 2,048 bits


class Ruling(NamedTuple):
    """This says why some points get no time."""

    points: list[Point]
    verdict: Verdict
    command: str
    """This repeats the fault."""


class _Fault(NamedTuple):
    case: Case
    workers: int
    answer: str | None
    """This is the wrong answer, or None if the launch crashed or hung."""
    problem: str = ""


@dataclass(frozen=True)
class _Trial:
    """A trial is of one engine in one build and environment. `point` stands for all its points."""

    runner: Runner
    site: Site
    folder: RunFolder
    point: Point
    limit: float

    @property
    def compiled(self) -> Path:
        return compiled_path(self.folder.path, self.point.engine.alg.name, self.point.settings.build)

    @property
    def loading(self) -> list[str]:
        return ["--load", str(self.compiled), *Settings(parameters=self.point.settings.parameters).flags]

    def command(self, workers: int, engine: Sequence[str], cases: Path) -> list[str]:
        """A simulated engine is tried on threads."""
        build, arguments = self.point.settings.build.real, ["eval", *engine, "--input", str(cases)]
        launcher = self.site.launcher_for(1, build).launcher
        if self.point.engine.runtime is MPI and launcher:
            if self.point.has_window:
                arguments += ["--transport", "window"]
            return [*launcher.command(workers), str(self.site.binaries.path(MPI.binary, build)), *arguments]
        return [str(self.site.binaries.path(SEQ.binary, build)), *arguments, "--threads", str(workers)]

    def ask(self, workers: int, engine: Sequence[str], cases: Sequence[Case]) -> tuple[list[str], Outcome]:
        """The answers go to a file, apart from whatever the engine or the launcher prints."""
        asked, answered = self.compiled.with_name("cases.txt"), self.compiled.with_name("answers.txt")
        write_whole(asked, "".join(f"{case}\n" for case in cases).encode())
        answered.unlink(missing_ok=True)
        command = [*self.command(workers, engine, asked), "--answers", str(answered)]
        outcome = run_insisting(self.runner, command, mpi_environment(self.point.settings.env), self.limit)
        stop_if_job_is_ending(outcome)
        answers = answered.read_text(errors="replace").split("\n")[:-1] if answered.exists() else []
        for path in (asked, answered):
            path.unlink(missing_ok=True)
        return answers, outcome

    def can_start(self, workers: int, case: Case) -> bool:
        """If montbench's own engine fails too, the launcher is at fault, as when it has too few slots."""
        answers, outcome = self.ask(workers, ["--alg", "pshs"], [case])
        return answers == [case.answer] and not outcome.problem

    def first_fault(self, workers: int, cases: Sequence[Case]) -> _Fault | None:
        while cases:
            answers, outcome = self.ask(workers, self.loading, cases)
            for case, answer in zip(cases, answers, strict=False):
                if answer != case.answer:
                    return _Fault(case, workers, answer)
            is_merely_slow = outcome.code is None and answers
            if not is_merely_slow and (outcome.problem or len(answers) < len(cases)):
                case = cases[min(len(answers), len(cases) - 1)]
                return _Fault(case, workers, None, outcome.problem or "ended with no answer")
            cases = cases[len(answers) :]
        return None

    def ruling(self, fault: _Fault, points: list[Point]) -> Ruling:
        """A wrong answer voids every point. A crash or a hang voids those from its size up."""
        case, bits = fault.case, fault.case.n.bit_length()
        stem = f"fault-{self.point.engine.runtime.name}-{self.compiled.stem}"
        numbered = (self.compiled.with_name(f"{stem}-{number}.txt") for number in itertools.count(1))
        kept = next(path for path in numbered if not path.exists())
        write_whole(kept, f"{case}\n".encode())
        is_short = len(str(case)) <= _LONGEST_SHOWN
        shown = str(case) if is_short else f"the one of {bits:,} bits in {kept.relative_to(self.folder.path)}"
        where = f"in its trial on {counted(fault.workers, 'worker')}"
        command = self.command(fault.workers, self.loading, kept)
        line = " ".join([*self.point.settings.assignments, shlex.join(command)])
        if fault.answer is None:
            least = min(bits, max(point.bits for point in points))
            reason = f"{where}, the launch {fault.problem}. The case is: {shown}"
            return Ruling([point for point in points if point.bits >= least], Verdict("failed", reason), line)
        values = f" It gives {fault.answer}, and gmpy2 gives {case.answer}." if is_short else ""
        return Ruling(
            points, Verdict("wrong", f"wrong answer {where}.{values} The smallest failing case is: {shown}"), line
        )

    def run(self, points: list[Point], seed: int) -> Ruling | None:
        sizes = {point.bits for point in points}
        cases = awkward_cases(self.point.settings.word, sizes, seed)
        most = min(max(point.cores for point in points), self.site.machine.cores_per_node)
        counts = sorted({*WORKER_COUNTS, most}) if self.point.engine.is_parallel else [1]
        taken = self.point.engine.alg.workers
        if taken:  # for each count, the nearest that it takes
            counts = sorted({min(taken, key=lambda workers: abs(workers - count)) for count in counts})
        on = listed(list(map(str, counts))) + (" worker" if counts == [1] else " workers")
        how = " ".join(
            [self.compiled.stem, *self.point.settings.labels(self.point.settings.parameters_by_key).values()]
        )
        err.print(f"Trying {self.point.engine} ({how}) on {len(cases)} awkward cases, with {on}")
        faults = []
        for workers in counts:
            fault = self.first_fault(workers, cases)
            if not fault:
                continue
            if fault.answer is None and not self.can_start(workers, fault.case):
                warn(f"{self.point.engine} is not tried with {workers} workers, since the launcher {fault.problem}")
                continue
            faults.append(fault)
            cases = cases[: cases.index(fault.case)]  # only a smaller case can say more
        wrong = [fault for fault in faults if fault.answer is not None]
        return self.ruling((wrong or faults)[-1], points) if faults else None


def try_own_engines(
    runner: Runner, site: Site, folder: RunFolder, points: Iterable[Point], seed: int, timeout: float | None
) -> Iterator[Ruling]:
    of_own_engines = dict.fromkeys(point for point in points if point.engine.is_own)
    groups = grouped(
        of_own_engines, lambda x: (x.engine, x.settings.build, x.settings.env, x.settings.parameters, x.has_window)
    )
    for group in groups.values():
        ruling = _Trial(runner, site, folder, group[0], timeout or _CASE_SECONDS).run(group, seed)
        if ruling:
            warn(f"{group[0].engine}: {ruling.verdict.reason}\nTo repeat it: {ruling.command}")
            yield ruling
