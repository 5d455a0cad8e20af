"""montbench run"""

import argparse
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from montbench.base.console import err, warn
from montbench.base.errors import UsageError
from montbench.base.process import Runner
from montbench.base.wording import counted, duration, unknown
from montbench.commands.report import publish
from montbench.launch.requests import Requests
from montbench.launch.sweep import Sweep
from montbench.machine.build import Binaries, build, prebuilt
from montbench.machine.description import Host, Machine
from montbench.machine.gmp import TunedGmp, check_source, tuned_gmp
from montbench.machine.launcher import parse_launcher
from montbench.machine.site import Site, first_of_each_toolchain, libraries_under, survey
from montbench.plan.entries import Plan
from montbench.plan.expand import check_size, make_plan
from montbench.plan.goal import Goal
from montbench.plan.needs import (
    builds_of,
    idle_sweeps,
    too_few_nodes,
    tools_of,
    unused_tables,
    uses_runtime,
    wants_tuned_gmp,
)
from montbench.scheduling.measure import measure, queue_of
from montbench.slurm.allocation import in_allocation, lasting_until_requeued, looks_like_login_node, options_of_this_job
from montbench.spec.load import SpecFile, find_spec, refuse_thousands_commas
from montbench.spec.schema import Spec
from montbench.spec.variables import choosing_libraries, refuse_build_variables, variable_caveats
from montbench.store.command import LastCommand
from montbench.store.engines import as_declared, drafted, engine_records, keep, sources_of
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.resume import adopt_spec, check_engines, check_machine, record_launchers, restore_variables
from montbench.vocabulary.engines import HYBRID, MPI, SMPI

_TOTALS = ("launches", "precision", "budget")


def _new_folder(name: str) -> Path:
    stem = Path("results", "runs", f"{name}-{datetime.now():%Y%m%d-%H%M%S}")
    return next(path for i in range(1000) if not (path := Path(f"{stem}-{i}") if i else stem).exists())


def _point_latest_at(folder: RunFolder) -> None:
    link = Path("results", "latest").absolute()
    with contextlib.suppress(OSError):  # a convenience, which a read-only folder must not turn into a failure
        target = folder.path.resolve()
        link.parent.mkdir(exist_ok=True)
        if link.is_symlink():
            if link.resolve() == target or (link.exists() and not (link / "plan.json").exists()):  # the user's own
                return
            link.unlink()
        inside = target.is_relative_to(link.parent.resolve())
        link.symlink_to(target.relative_to(link.parent.resolve()) if inside else target)


def gmp_finder(
    arguments: argparse.Namespace, spec: Spec, runner: Runner, folder: RunFolder
) -> Callable[[Host], TunedGmp | None]:
    """A run that has started keeps the GMP that it has."""
    source, is_wanted = arguments.gmp_source, wants_tuned_gmp(spec, bool(arguments.gmp_source))
    if source:
        check_source(source)
    elif folder.has_started:
        stored = folder.read_model("machine.json", Machine)
        if (is_wanted := stored.has_tuned_gmp) and (file := Path(stored.library_files["gmp"])).exists():
            return lambda host: TunedGmp(file.parent)
    return lambda host: tuned_gmp(runner, host, source, may_build=not arguments.dry_run) if is_wanted else None


def _survey(arguments: argparse.Namespace, given: SpecFile, runner: Runner, folder: RunFolder) -> Site:
    launcher = parse_launcher(arguments.launcher) if arguments.launcher is not None else None
    find_gmp = gmp_finder(arguments, given.spec, runner, folder)
    variants = builds_of(given.spec)
    is_sketch = arguments.dry_run and not folder.has_started and not given.spec.own_engines
    needed = first_of_each_toolchain(variants) if is_sketch else variants
    toolchains = given.spec.toolchain
    binaries = prebuilt(arguments.prebuilt, needed, toolchains) if arguments.prebuilt else build(needed, toolchains)
    site = survey(
        runner,
        binaries,
        needed,
        wants_mpi=uses_runtime(given.spec, MPI, SMPI, HYBRID),
        tools=tools_of(given.spec),
        launcher=launcher,
        nodes=arguments.nodes,
        find_gmp=find_gmp,
        near=folder.path,
    )
    for variables in choosing_libraries(given.spec):
        site.machine.library_hashes |= libraries_under(runner, site, variants[0], variables)
    return site


def goal_of(arguments: argparse.Namespace, given: SpecFile, folder: RunFolder) -> Goal:
    """A total that was given once holds for the folder until another is. --only holds for one command."""
    spec = given.spec
    if not folder.has_started:
        refuse_build_variables(spec)
        refuse_thousands_commas(given)
    for name in arguments.only:
        if name not in spec.by_name:
            raise UsageError(f"--only: {unknown('experiment', name, spec.by_name)}")
    totals = {name: value for name in _TOTALS if (value := getattr(arguments, name)) is not None}
    goal = folder.read_goal().model_copy(update=totals | {"only": tuple(arguments.only)})
    check_size(spec, launches_each=goal.launches)
    if arguments.budget and not goal.budget_of(spec):
        raise UsageError("--budget limits the rounds that a precision adds, so it needs one, such as --precision 0.03")
    return goal


def run_so_far(folder: RunFolder, spec: Spec, machine: Machine, goal: Goal) -> StoredRun:
    if folder.has_started:
        return replace(folder.read(), goal=goal)
    return StoredRun(spec, machine, make_plan(spec, machine, goal.launches), goal)


def _caveats(spec: Spec, machine: Machine) -> list[str]:
    return (
        machine.caveats()
        + variable_caveats(spec)
        + too_few_nodes(spec, len(machine.hosts))
        + unused_tables(spec)
        + idle_sweeps(spec)
    )


def _dry_run(run: StoredRun, requests: Requests, retry: bool) -> None:
    """A shell script, with all that is not a command in comments."""
    queue = [requests.of(roster) for roster in queue_of(run, retry)]
    for request in queue:
        print(request.shell_line)
    for point, reason in {entry.point: entry.skip for entry in run.asked_plan.entries if entry.skip}.items():
        print(f"# skipped: {point}: {reason}")
    for caveat in _caveats(run.spec, run.machine):
        print(f"# warning: {caveat}")
    launches = counted(sum(not request.point.is_probe for request in queue), "launch", "launches")
    seconds = sum(request.seconds for request in queue)
    if run.spec.strict_budget and seconds > run.seconds_left:
        seconds = run.seconds_left
        print("# The budget is strict, and will probably end the run before the last of these")
    print(f"# {launches} on {run.machine.label}. Estimated time: about {duration(seconds)}")
    if run.seconds_left > seconds:
        print(f"# Extra rounds for the ratios that are still wide may bring that up to {duration(run.seconds_left)}")


def _warn_of_surroundings(spec: Spec, site: Site, plan: Plan) -> None:
    if looks_like_login_node():
        warn("this looks like a login node, where timings are noisy and unwelcome. Use 'montbench submit'")
    for caveat in _caveats(spec, site.machine):
        warn(caveat)
    for reason, count in Counter(entry.skip for entry in plan.entries if entry.skip).most_common(10):
        err.print(f"Skipping {counted(count, 'point')}: {reason}")


def _measure(run: StoredRun, site: Site, runner: Runner, folder: RunFolder, arguments: argparse.Namespace) -> None:
    requests = Requests(run.spec, site, folder, arguments.timeout)
    # Making every command now finds a missing launcher before the folder starts.
    queue = [requests.of(roster) for roster in queue_of(run, arguments.retry)]
    missing = [request for request in queue if not request.point.is_probe]
    if not folder.has_started:
        folder.start(site.machine, run.plan)
    folder.write_goal(run.goal)
    _point_latest_at(folder)
    _warn_of_surroundings(run.spec, site, run.asked_plan)
    launches = counted(len(missing), "launch", "launches")
    resuming = f", after the {run.launch_count:,} that it has" if run.launches else ""
    err.print(f"Running {launches} on {site.machine.label}, into {folder.path}{resuming}")
    with Sweep(runner, site, folder, run, requests) as sweep:
        measure(sweep, folder, run, requests, arguments.retry)


def launch_flags(arguments: argparse.Namespace) -> list[str]:
    """Those that must be given again to go on in the same way."""
    given = [
        (name.replace("_", "-"), getattr(arguments, name)) for name in ("launcher", "timeout", "gmp_source", *_TOTALS)
    ]
    given += [("only", name) for name in arguments.only]
    switches = ["--retry"] * arguments.retry + ["--no-report"] * arguments.no_report + ["--full"] * arguments.full
    return [f"--{name}={value}" for name, value in given if value is not None] + switches


def _command_to_go_on(arguments: argparse.Namespace, folder: RunFolder, site: Site) -> LastCommand:
    nodes = [f"--nodes={len(site.machine.hosts)}"] if len(site.machine.hosts) > 1 else []
    if not in_allocation():
        binaries = [f"--prebuilt={site.binaries.folder}"] if arguments.prebuilt else []
        return LastCommand(verb="run", flags=[*nodes, *binaries, *launch_flags(arguments)])
    if site.binaries.folder == folder.path / "prebuilt" and folder.read_command().verb == "submit":
        return folder.read_command()
    return LastCommand(verb="submit", flags=[*nodes, *launch_flags(arguments)], sbatch_options=options_of_this_job())


@contextlib.contextmanager
def taken_for(given: SpecFile, folder: RunFolder, runner: Runner, binaries: Binaries | None) -> Iterator[None]:
    """Locks the folder, which then has the spec and its engines. Without binaries to compile them for, they must be
    there already."""
    drafting = drafted(runner, given, binaries, folder.path) if binaries else contextlib.nullcontext()
    with drafting as draft, folder.locked():
        adopt_spec(folder, given)
        if draft and not folder.has_started:
            keep(folder, draft)
        check_engines(folder, given)
        yield


def main(arguments: argparse.Namespace) -> int:
    given = find_spec(arguments.spec).overridden(cores=arguments.cores, bits=arguments.bits)
    folder = RunFolder(arguments.out or _new_folder(given.name))
    folder.check_usable()
    goal = goal_of(arguments, given, folder)
    if folder.has_started:
        restore_variables(folder)
    for source in () if folder.spec_path.exists() else sources_of(given):  # before any slow build
        source.check()
    with contextlib.ExitStack() as stack:
        stack.enter_context(lasting_until_requeued())
        runner = stack.enter_context(Runner())
        site = _survey(arguments, given, runner, folder)
        if arguments.dry_run:
            if folder.has_started:
                adopt_spec(folder, given)
                check_engines(folder, given)
                check_machine(folder, site.machine)
                given = as_declared(given, folder.path)
            else:
                given = as_declared(given, stack.enter_context(drafted(runner, given, site.binaries, folder.path)))
            requests = Requests(given.spec, site, folder, arguments.timeout)
            _dry_run(run_so_far(folder, given.spec, site.machine, goal), requests, arguments.retry)
            return 0
        if site.machine.hosts[0].synthetic:
            raise UsageError("hwloc describes another machine (HWLOC_SYNTHETIC or HWLOC_XMLFILE). Only --dry-run works")
        has_engines = folder.has_started or site.binaries.folder == folder.path / "prebuilt"  # as `submit` leaves it
        stack.enter_context(taken_for(given, folder, runner, None if has_engines else site.binaries))
        given = as_declared(given, folder.path)
        site.machine.own_engines = engine_records(runner, given, site.binaries, folder)
        if folder.has_started:
            check_machine(folder, site.machine)
            record_launchers(folder, site.machine)
        folder.write_command(_command_to_go_on(arguments, folder, site))
        try:
            _measure(run_so_far(folder, given.spec, site.machine, goal), site, runner, folder, arguments)
        except KeyboardInterrupt:
            err.print(
                f"Stopped. Every finished launch is kept. To go on:\n    {folder.read_command().line(folder.path)}"
            )
            if in_allocation() and folder.has_started:  # Slurm allows some seconds, and nobody is waiting at a prompt
                publish(folder, draws=not arguments.no_report, in_full=arguments.full)
            raise
        return publish(folder, draws=not arguments.no_report, in_full=arguments.full)
