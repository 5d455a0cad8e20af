"""montbench submit"""

import argparse
import math
import os
import re
import shlex
import shutil
import time

from montbench.base.console import err, out, warn
from montbench.base.errors import UsageError
from montbench.base.process import Runner
from montbench.base.wording import counted
from montbench.commands.run import gmp_finder, goal_of, launch_flags, run_so_far, taken_for
from montbench.commands.status import extra_seconds, progress_of, show_status
from montbench.machine.binding import Binder
from montbench.machine.build import Binaries, build
from montbench.machine.launcher import parse_launcher
from montbench.machine.site import first_of_each_toolchain, imagined_nodes, named_launcher, survey
from montbench.plan.estimate import waiting_allowance
from montbench.plan.goal import Goal
from montbench.plan.needs import builds_of, too_few_nodes, tools_of, unused_tables
from montbench.plan.sharing import roster_seconds
from montbench.scheduling.measure import queue_of
from montbench.slurm import job as batch
from montbench.slurm.query import job_state, minutes_of, partition
from montbench.spec.load import SpecFile, find_spec
from montbench.spec.schema import Spec
from montbench.spec.variables import variable_caveats
from montbench.store.command import LastCommand
from montbench.store.engines import sources_of
from montbench.store.folder import RunFolder
from montbench.store.outputs import Outputs
from montbench.store.resume import (
    adopt_spec,
    check_binaries,
    check_engines,
    check_launcher,
    restore_variables,
    stored_node_count,
)
from montbench.vocabulary.engines import MPI

_LONGEST_POLL_SECONDS = 30


def _book(
    arguments: argparse.Namespace, given: SpecFile, binaries: Binaries, folder: RunFolder, goal: Goal
) -> batch.Booking:
    spec = given.spec
    options = batch.known_options(arguments.sbatch_options)
    least = re.match(r"[1-9]\d*", options.nodes or "")  # sbatch also takes a range
    asked = int(least[0]) if least else arguments.nodes
    nodes = stored_node_count(folder, asked) if folder.has_started else asked or spec.nodes
    for caveat in too_few_nodes(spec, nodes) + variable_caveats(spec) + unused_tables(spec):
        warn(caveat)
    where = partition(options.partition)
    variants = first_of_each_toolchain(builds_of(spec))
    with Runner() as runner:
        find_gmp = gmp_finder(arguments, spec, runner, folder)  # here, since a compute node may lack the network
        login = survey(
            runner, binaries, variants, wants_mpi=False, tools=tools_of(spec), nodes=1, find_gmp=find_gmp
        ).machine
    machine = imagined_nodes(login, where, nodes)
    run = run_so_far(folder, spec, machine, goal)
    rosters = queue_of(run, arguments.retry)

    binder = Binder(machine)
    spans = [binder.binding_of(roster[0].point).nodes for roster in rosters]
    if spans and max(spans) < nodes and not folder.has_started:
        warn(f"no point needs more than {max(spans)} of the {nodes} nodes, and all will be charged")
    for reason in sorted({entry.skip for entry in run.asked_plan.entries if entry.skip})[:10]:
        err.print(f"Some points will be skipped: {reason}")
    wanted = (e.point.cores for e in run.asked_plan.entries if e.skip and e.point.engine.needs_launcher)
    if not asked and not folder.has_started and (most := max(wanted, default=0)) > binder.total:
        enough = math.ceil(most / binder.per_node)
        warn(f"this job asks for {counted(nodes, 'node')}. For {most:,} cores, add --nodes {enough}")
    seconds = sum(roster_seconds(spec, machine, binder, roster) for roster in rosters)
    seconds = min(seconds, run.seconds_left) if spec.strict_budget else seconds
    extra = extra_seconds(run, seconds)
    if rosters and spec.calm and not spec.strict_budget:
        extra = max(extra, waiting_allowance(seconds, run.seconds_left if run.budget else None))
    limits = where.max_minutes if where else None, minutes_of(options.time or "")
    launches = sum(not roster[0].point.is_probe for roster in rosters) or len(rosters)
    return batch.Booking(nodes, machine.cores_per_node, launches, seconds, extra, *limits)


def _refuse_missing_mpi(spec: Spec, binaries: Binaries) -> None:
    needing = (each for e in spec.experiment if any(each.needs_launcher for each in e.entrants) for each in e.builds)
    built = {variant.toolchain: variant for variant in first_of_each_toolchain(builds_of(spec))}
    for variant in (built[each.toolchain] for each in needing):
        if not binaries.has(MPI.binary, variant):
            whose = f" for toolchain {variant.toolchain}" * bool(variant.toolchain)
            raise UsageError(
                f"this spec needs MPI, and there is no working mpicc{whose}. Load the site's MPI module first"
            )
        named_launcher(binaries, variant, None)


def _refuse_second_job(folder: RunFolder) -> None:
    for job in folder.read_jobs()[-1:]:
        if (state := job_state(job.id, job.cluster)).is_active:
            raise UsageError(f"job {job.id} is still {state.name} for {folder.path}. Wait, or run: scancel {job.id}")


def _wait(folder: RunFolder, job: batch.Job) -> int:
    pause, unanswered = 0.5, 0
    try:
        while unanswered < 3:  # a busy controller can miss a question
            state = job_state(job.id, job.cluster)
            if state.name and not state.is_active:
                break
            unanswered = 0 if state.name or folder.is_being_written() else unanswered + 1
            time.sleep(pause)
            pause = min(pause * 1.1, _LONGEST_POLL_SECONDS)
    except KeyboardInterrupt:
        err.print(f"Job {job.id} goes on. To end it, run: scancel {job.id}")
        raise
    show_status(folder)
    progress = progress_of(folder) if folder.has_started else None
    is_done = progress and not (progress.missing or progress.extra_seconds or progress.bad)
    return 0 if is_done and state.name in ("COMPLETED", "") else 1


def main(arguments: argparse.Namespace) -> int:
    given = find_spec(arguments.spec).overridden(cores=arguments.cores, bits=arguments.bits)
    if arguments.launcher is not None:
        parse_launcher(arguments.launcher)
    if not arguments.dry_run and not shutil.which("sbatch"):
        raise UsageError("there is no sbatch on PATH. Without Slurm, use 'montbench run'")
    folder = RunFolder(arguments.out)
    folder.check_usable()
    goal = goal_of(arguments, given, folder)
    if folder.spec_path.exists():
        adopt_spec(folder, given)
    if folder.has_started:
        check_engines(folder, given)
        restore_variables(folder)
        if arguments.launcher is not None:
            check_launcher(folder, parse_launcher(arguments.launcher))
    for source in () if folder.has_started else sources_of(given):
        source.check()

    variants = builds_of(given.spec)
    binaries = build(first_of_each_toolchain(variants) if arguments.dry_run else variants, given.spec.toolchain)
    _refuse_missing_mpi(given.spec, binaries)
    booking = _book(arguments, given, binaries, folder, goal)
    script = batch.script(folder.path, booking, launch_flags(arguments), arguments.sbatch_options)
    command = batch.sbatch_command(folder.path, arguments.sbatch_options)
    if arguments.dry_run:
        print(f"{script}\n# To be submitted by:\n# {shlex.join(command)}")
        return 0
    if folder.has_started:
        check_binaries(folder, {variant.name: binaries.hashes(variant) for variant in variants})
        if not booking.launches and not booking.extra_seconds:
            out.print(f"Nothing to submit: {folder.path} has all its launches.")
            return int(bool(progress_of(folder).bad))

    _refuse_second_job(folder)
    with Runner() as runner, taken_for(given, folder, runner, None if folder.has_started else binaries):
        binaries.copy_to(folder.path / "prebuilt", variants)  # a rebuild cannot then change a job that is queued
        folder.write_goal(goal)
        Outputs(folder.path).put(batch.SCRIPT_NAME, os.fsencode(script))
        flags = [f"--nodes={booking.nodes}", *launch_flags(arguments)]
        folder.write_command(LastCommand(verb="submit", flags=flags, sbatch_options=arguments.sbatch_options))
        job = batch.send(command)
        folder.add_job(job)
    out.print(f"{booking}\nSubmitted job {job.id}. Follow it with: montbench status {shlex.quote(str(folder.path))}")
    if booking.jobs_needed > 1:
        warn(f"this may need about {booking.jobs_needed} jobs. When one reaches its limit, submit again to go on")
    return _wait(folder, job) if arguments.wait else 0
