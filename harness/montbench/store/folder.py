"""A run folder. Apart from the logs of launches, every file is replaced whole."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from montbench.base.errors import UsageError
from montbench.base.files import Stored, as_json, write_whole
from montbench.machine.description import Machine
from montbench.plan.entries import Plan
from montbench.plan.goal import Goal
from montbench.plan.schedule import Turn, schedule, still_missing
from montbench.slurm.job import SCRIPT_NAME, Job
from montbench.spec.load import load_spec, parse_spec
from montbench.spec.schema import Spec
from montbench.store import migrate
from montbench.store.command import LastCommand
from montbench.store.log import MALFORMED, check_schema, read_log
from montbench.store.outputs import DATA, LIST_NAME, Outputs
from montbench.vocabulary.engines import OwnEngines
from montbench.vocabulary.records import BAD, Launch

Model = TypeVar("Model", bound=BaseModel)
_LOCK_SECONDS = 1  # status and submit hold the lock briefly, and a job can start while they do


@dataclass(frozen=True)
class StoredRun:
    spec: Spec
    machine: Machine
    plan: Plan
    goal: Goal = field(default_factory=Goal)
    launches: list[Launch] = field(default_factory=list)
    probes: list[Launch] = field(default_factory=list)
    damaged_lines: dict[str, list[int]] = field(default_factory=dict)
    """These are the lines' numbers, by the name of their file."""
    retried: int = 0

    @property
    def launch_count(self) -> int:
        return len({line.launch for line in self.launches})

    @property
    def bad_lines(self) -> int:
        """Counts the lines that failed or were wrong."""
        return sum(line.status in BAD for line in self.launches)

    @property
    def seconds_spent(self) -> float:
        return sum(launch.wall_seconds for launch in (*self.launches, *self.probes))

    @property
    def budget(self) -> float | None:
        return self.goal.budget_of(self.spec, self.machine.cores_per_node * len(self.machine.hosts))

    @property
    def seconds_left(self) -> float:
        """Returns what is left of its budget, or 0 if it has none."""
        return max(0, (self.budget or 0) - self.seconds_spent)

    @property
    def is_out_of_time(self) -> bool:
        """If it is, not even the minimum launches are made."""
        return self.spec.strict_budget and self.seconds_left <= 0

    @property
    def asked_plan(self) -> Plan:
        return self.goal.applied_to(self.spec, self.plan)

    def as_asked(self) -> "StoredRun":
        """Leaves out the experiments that --only has passed over, unless they had been begun."""
        if not self.goal.only:
            return self
        asked = {entry.timed_point for entry in self.asked_plan.entries}
        kept = {*self.goal.only, *(line.point.experiment for line in self.launches if line.point not in asked)}
        entries = [entry for entry in self.plan.entries if entry.point.experiment in kept]
        return replace(self, spec=self.spec.with_only(kept), plan=self.plan.model_copy(update={"entries": entries}))

    def missing_turns(self, retry: bool = False) -> list[Turn]:
        """Returns the turns of the minimum rounds that it lacks. With `retry`, it adds those of extra rounds that
        failed."""
        failed = [Turn(x.point, x.round, x.profiled) for x in self.launches if retry and x.status == "failed"]
        turns = schedule(self.asked_plan) + [turn for turn in failed if self.goal.covers(turn.point.experiment)]
        return still_missing(list(dict.fromkeys(turns)), self.launches, retry)


class Jobs(Stored):
    """jobs.json lists the jobs submitted for a folder, oldest first."""

    jobs: list[Job] = Field(default=[])


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.spec_path = self.path / "spec.toml"
        self.launches_path = self.path / "launches.jsonl"
        self.probes_path = self.path / "parameters.jsonl"
        self.platforms_path = self.path / "platforms"
        self.records_path = self.path / ".records"
        """The launch that is running writes its records here."""

    @property
    def has_started(self) -> bool:
        """plan.json is the last file written before the first launch."""
        return (self.path / "plan.json").exists()

    def check_usable(self) -> None:
        """A folder that montbench has not used may hold a spec.toml, but nothing else that is named as a run's data."""
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file, not a folder")
        if not self.has_started and self.launches_path.exists() and self.launches_path.stat().st_size:
            raise UsageError(f"{self.path} has launches but has lost its plan.json")
        if self.spec_path.exists() and self._is_in_use():
            return
        for name in DATA:
            path = self.path / name
            is_empty_file = path.is_file() and not path.stat().st_size
            if name not in (self.spec_path.name, LIST_NAME) and os.path.lexists(path) and not is_empty_file:
                raise UsageError(f"{self.path} is not a run folder, and its {name} would be overwritten")

    def _is_in_use(self) -> bool:
        """It is if montbench has started a run here, has begun to prepare one, or has submitted one."""
        if self.has_started and (self.path / "machine.json").exists():
            return True
        with contextlib.suppress(UsageError):
            return Outputs(self.path).has_list() or bool(self.read_jobs())
        return False

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out. The system drops the lock when its holder dies."""
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=_LOCK_SECONDS)
        except Timeout:
            raise UsageError(f"another run is writing {self.path}. If it has ended, delete its .lock") from None
        except OSError as error:
            raise UsageError(f"cannot write in {self.path}: {error.strerror}") from None
        with lock:
            Outputs(self.path).claim()
            yield

    def is_being_written(self) -> bool:
        try:
            with FileLock(self.path / ".lock", timeout=0):
                return False
        except OSError as error:  # the folder may be read-only
            return isinstance(error, Timeout)

    def write(self, name: str, text: str) -> None:
        write_whole(self.path / name, text.encode(errors="backslashreplace"))

    def write_model(self, name: str, model: BaseModel) -> None:
        write_whole(self.path / name, as_json(model))

    def read_model(self, name: str, kind: type[Model], own_engines: OwnEngines | None = None) -> Model:
        path = self.path / name
        try:
            text = path.read_bytes()
            check_schema(text, path)
            stored = json.loads(text)
            return kind.model_validate(
                migrate.plan(stored, self.spec_path) if kind is Plan else stored, context=own_engines
            )
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise UsageError(f"{path} is damaged: {f'{where}: ' if where else ''}{problem['msg']}") from None
        except MALFORMED as error:
            raise UsageError(f"{path} is damaged: {error}") from None

    def start(self, machine: Machine, plan: Plan) -> None:
        self.write_model("machine.json", machine)
        self.write_model("plan.json", plan.model_copy(update={"spec": load_spec(self.spec_path).text}))

    def write_goal(self, goal: Goal) -> None:
        if goal != self.read_goal():
            self.write_model("goal.json", goal)

    def read_goal(self) -> Goal:
        return self.read_model("goal.json", Goal) if (self.path / "goal.json").exists() else Goal()

    def read_jobs(self) -> list[Job]:
        return self.read_model("jobs.json", Jobs).jobs if (self.path / "jobs.json").exists() else []

    def add_job(self, job: Job) -> None:
        self.write_model("jobs.json", Jobs(jobs=[*self.read_jobs(), job]))

    def read_command(self) -> LastCommand:
        if (self.path / "command.json").exists():
            return self.read_model("command.json", LastCommand)
        return LastCommand.model_validate(migrate.command(self.path / SCRIPT_NAME))

    def write_command(self, command: LastCommand) -> None:
        self.write_model("command.json", command)

    def read_probes(self) -> list[Launch]:
        return read_log(self.probes_path, migrate.line).launches

    def _spec_in(self, plan: Plan, machine: Machine) -> Spec:
        return parse_spec(plan.spec, f"the spec in {self.path / 'plan.json'}", machine.declarations)

    def read_spec(self) -> Spec:
        """Once a run has started, the copy in its plan rules, whatever becomes of spec.toml."""
        if not self.has_started:
            return load_spec(self.spec_path).spec
        machine = self.read_model("machine.json", Machine)
        return self._spec_in(self.read_model("plan.json", Plan, machine.declarations), machine)

    def read(self) -> StoredRun:
        if not self.spec_path.exists():
            raise UsageError(f"{self.path} is not a run folder: it has no spec.toml")
        if not self.has_started:
            raise UsageError(f"the run in {self.path} has not started yet")
        machine = self.read_model("machine.json", Machine)
        plan = self.read_model("plan.json", Plan, machine.declarations)
        log, goal = read_log(self.launches_path, migrate.line, machine.declarations), self.read_goal()
        planned = {entry.point for entry in plan.entries}
        for line in log.launches:
            if line.point not in planned:
                raise UsageError(
                    f"{self.path / 'plan.json'} is damaged, or is not that of its launches: it lacks {line.point}"
                )
        spec = self._spec_in(plan, machine)
        if {point.experiment for point in planned} != spec.by_name.keys():
            raise UsageError(f"{self.path / 'plan.json'} is damaged, or its spec was edited: their experiments differ")
        if not set(goal.only) <= spec.by_name.keys():
            raise UsageError(f"{self.path / 'goal.json'} is damaged: `only` names no experiment of this run")
        probes = read_log(self.probes_path, migrate.line)
        damaged = {self.launches_path.name: log.damaged_lines, self.probes_path.name: probes.damaged_lines}
        return StoredRun(spec, machine, plan, goal, log.launches, probes.launches, damaged, log.retried)
