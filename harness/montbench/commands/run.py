"""montbench run"""

import argparse
import contextlib
import itertools
from collections import Counter
from datetime import datetime
from pathlib import Path

from montbench.base.console import err, warn
from montbench.base.errors import UsageError
from montbench.base.wording import counted, duration
from montbench.commands.prepare import Options, Prepared, prepare
from montbench.commands.report import publish
from montbench.commands.sweep_flags import flags_to_go_on, goal_of
from montbench.launch.requests import Requests
from montbench.launch.sweep import Sweep
from montbench.machine.description import Machine
from montbench.machine.launcher import parse_launcher
from montbench.machine.site import Site
from montbench.plan.caveats import caveats_in_advance
from montbench.plan.goal import Goal
from montbench.scheduling.measure import measure, queue_of
from montbench.scheduling.remaining import remaining
from montbench.slurm.allocation import in_allocation, lasting_until_requeued, looks_like_login_node, options_of_this_job
from montbench.spec.load import find_spec
from montbench.store.command import LastCommand
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.resume import check_machine, record_launchers


def _new_folder(name: str) -> Path:
    stem = f"results/runs/{name}-{datetime.now():%Y%m%d-%H%M%S}"
    paths = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(1)))
    return next(Path(path) for path in paths if not Path(path).exists())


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


def _dry_run(run: StoredRun, requests: Requests, retry: bool) -> None:
    """Prints a shell script, with all that is not a command in comments."""
    to_do = remaining(run, retry)
    for request in [requests.of(launch) for launch in to_do.queue]:  # a missing launcher must leave no half script
        print(request.shell_line)
    for point, reason in {entry.point: entry.skip for entry in run.asked_plan.entries if entry.skip}.items():
        print(f"# skipped: {point}: {reason}")
    for caveat in caveats_in_advance(run.spec, run.machine):
        print(f"# warning: {caveat}")
    if run.spec.strict_budget and to_do.seconds >= run.seconds_left:
        print("# The budget is strict, and will probably end the run before the last of these")
    launches = counted(to_do.launches, "launch", "launches")
    print(f"# {launches} on {run.machine.label}. Estimated time: about {duration(to_do.seconds)}")
    if to_do.extra_seconds:
        print(f"# Extra rounds for the ratios that are still wide may bring that up to {duration(run.seconds_left)}")


def _warn_of_surroundings(run: StoredRun, machine: Machine) -> None:
    if looks_like_login_node():
        warn("this looks like a login node, where timings are noisy and unwelcome. Use 'montbench submit'")
    for caveat in caveats_in_advance(run.spec, machine):
        warn(caveat)
    for reason, count in Counter(entry.skip for entry in run.asked_plan.entries if entry.skip).most_common(10):
        err.print(f"Skipping {counted(count, 'point')}: {reason}")


def _measure(prepared: Prepared, run: StoredRun, requests: Requests, retry: bool) -> None:
    folder, site = prepared.folder, prepared.site
    # Making every command now finds a missing launcher before the folder starts.
    queue = [requests.of(launch) for launch in queue_of(run, retry)]
    if folder.has_started:
        record_launchers(folder, site.machine)
    else:
        folder.start(site.machine, run.plan)
    folder.write_goal(run.goal)
    _point_latest_at(folder)
    _warn_of_surroundings(run, site.machine)
    launches = counted(sum(not request.point.is_probe for request in queue), "launch", "launches")
    resuming = f", after the {run.launch_count:,} that it has" if run.launches else ""
    err.print(f"Running {launches} on {site.machine.label}, into {folder.path}{resuming}")
    with Sweep(prepared.runner, site, folder, run, requests) as sweep:
        measure(sweep, folder, run, requests, retry)


def _command_to_go_on(arguments: argparse.Namespace, folder: RunFolder, site: Site) -> LastCommand:
    nodes = [f"--nodes={len(site.machine.hosts)}"] if len(site.machine.hosts) > 1 else []
    if not in_allocation():
        binaries = [f"--prebuilt={site.binaries.folder}"] if arguments.prebuilt else []
        return LastCommand(verb="run", flags=[*nodes, *binaries, *flags_to_go_on(arguments)])
    if site.binaries.folder == folder.path / "prebuilt" and folder.read_command().verb == "submit":
        return folder.read_command()
    return LastCommand(verb="submit", flags=[*nodes, *flags_to_go_on(arguments)], sbatch_options=options_of_this_job())


def _run_and_requests(prepared: Prepared, goal: Goal, timeout: float | None) -> tuple[StoredRun, Requests]:
    if prepared.folder.has_started:
        check_machine(prepared.folder, prepared.site.machine)
    run = prepared.run_so_far(prepared.site.machine, goal)
    return run, Requests(run.spec, prepared.site, prepared.folder, timeout)


def main(arguments: argparse.Namespace) -> int:
    given = find_spec(arguments.spec).overridden(cores=arguments.cores, bits=arguments.bits)
    folder = RunFolder(arguments.out or _new_folder(given.name))
    goal = goal_of(arguments, given, folder)
    options = Options(
        parse_launcher(arguments.launcher), arguments.nodes, arguments.prebuilt, arguments.gmp_source, arguments.dry_run
    )
    with lasting_until_requeued(), prepare(given, folder, options) as prepared:
        if arguments.dry_run:
            _dry_run(*_run_and_requests(prepared, goal, arguments.timeout), arguments.retry)
            return 0
        if prepared.site.machine.hosts[0].synthetic:
            raise UsageError("hwloc describes another machine (HWLOC_SYNTHETIC or HWLOC_XMLFILE). Only --dry-run works")
        with prepared.folder_taken():
            run, requests = _run_and_requests(prepared, goal, arguments.timeout)
            command = _command_to_go_on(arguments, folder, prepared.site)
            folder.write_command(command)
            try:
                _measure(prepared, run, requests, arguments.retry)
            except KeyboardInterrupt:
                err.print(f"Stopped. Every finished launch is kept. To go on:\n    {command.line(folder.path)}")
                if in_allocation() and folder.has_started:  # Slurm allows some seconds, and nobody waits at a prompt
                    publish(folder, draws=not arguments.no_report, in_full=arguments.full)
                raise
            return publish(folder, draws=not arguments.no_report, in_full=arguments.full)
