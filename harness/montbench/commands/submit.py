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
from montbench.base.wording import counted
from montbench.commands.prepare import Options, Prepared, prepare
from montbench.commands.status import show_status
from montbench.commands.sweep_flags import flags_to_go_on, goal_of
from montbench.machine.binding import Binder
from montbench.machine.build import Binaries
from montbench.machine.description import Machine
from montbench.machine.launcher import Launcher, parse_launcher
from montbench.machine.site import first_of_each_toolchain, imagined_nodes, named_launcher
from montbench.plan.caveats import spec_caveats
from montbench.plan.estimate import waiting_allowance
from montbench.plan.goal import Goal
from montbench.plan.needs import builds_of
from montbench.plan.schedule import PlannedLaunch
from montbench.scheduling.remaining import remaining
from montbench.slurm import job as batch
from montbench.slurm.query import job_state, minutes_of, partition
from montbench.spec.load import find_spec
from montbench.spec.schema import Spec
from montbench.store.command import LastCommand
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.outputs import Outputs
from montbench.store.resume import check_machine
from montbench.vocabulary.engines import MPI

_LONGEST_POLL_SECONDS = 30


def _check_resumable(prepared: Prepared, nodes: int | None, launcher: Launcher | None) -> Machine:
    """Returns the run's machine. The job checks all of it, and this checks what is known before the job starts."""
    stored = prepared.folder.read_model("machine.json", Machine)
    expected = stored.model_copy(update={"builds": prepared.site.machine.builds})
    if nodes and nodes != len(stored.hosts):
        expected.hosts = stored.hosts[:1] * nodes
    if launcher:
        expected.launchers = dict.fromkeys(stored.launchers, str(launcher))
    check_machine(prepared.folder, expected)
    return stored


def _warn_of_nodes(run: StoredRun, queue: list[PlannedLaunch], were_asked_for: bool) -> None:
    binder = Binder(run.machine)
    used = max((binder.binding_of(launch[0].point).nodes for launch in queue), default=binder.nodes)
    if used < binder.nodes:
        warn(f"no point needs more than {used} of the {binder.nodes} nodes, and all will be charged")
    skipped = [entry.point for entry in run.asked_plan.entries if entry.skip]
    wanted = max((point.cores for point in skipped if point.engine.needs_launcher), default=0)
    if wanted > binder.total and not were_asked_for:
        enough = math.ceil(wanted / binder.per_node)
        warn(f"this job asks for {counted(binder.nodes, 'node')}. For {wanted:,} cores, add --nodes {enough}")


def _book(arguments: argparse.Namespace, prepared: Prepared, goal: Goal) -> batch.Booking:
    spec, options = prepared.given.spec, batch.known_options(arguments.sbatch_options)
    least = re.match(r"[1-9]\d*", options.nodes or "")  # sbatch also takes a range
    asked = int(least[0]) if least else arguments.nodes
    nodes = asked or spec.nodes
    if prepared.folder.has_started:
        nodes = len(_check_resumable(prepared, asked, parse_launcher(arguments.launcher)).hosts)
    for caveat in spec_caveats(spec, nodes):
        warn(caveat)

    where = partition(options.partition)
    machine = imagined_nodes(prepared.site.machine, where, nodes)
    run = prepared.run_so_far(machine, goal)
    to_do = remaining(run, arguments.retry)
    for reason in sorted({entry.skip for entry in run.asked_plan.entries if entry.skip})[:10]:
        err.print(f"Some points will be skipped: {reason}")
    if not prepared.folder.has_started:
        _warn_of_nodes(run, to_do.queue, bool(asked))

    extra = to_do.extra_seconds
    if to_do.queue and spec.calm and not spec.strict_budget:
        extra = max(extra, waiting_allowance(to_do.seconds, run.seconds_left if run.budget else None))
    limits = where.max_minutes if where else None, minutes_of(options.time or "")
    launches = to_do.launches or len(to_do.queue)  # only probes may be missing
    return batch.Booking(nodes, machine.cores_per_node, launches, to_do.seconds, extra, *limits)


def _refuse_missing_mpi(spec: Spec, binaries: Binaries) -> None:
    on_ranks = [experiment for experiment in spec.experiment if any(e.needs_launcher for e in experiment.entrants)]
    toolchains = {build.toolchain for experiment in on_ranks for build in experiment.builds}
    for variant in first_of_each_toolchain(builds_of(spec)):
        if variant.toolchain not in toolchains:
            continue
        if not binaries.has(MPI.binary, variant):
            whose = f" for toolchain {variant.toolchain}" if variant.toolchain else ""
            raise UsageError(
                f"this spec needs MPI, and there is no working mpicc{whose}. Load the site's MPI module first"
            )
        named_launcher(binaries, variant, None)


def _refuse_second_job(folder: RunFolder) -> None:
    jobs = folder.read_jobs()
    if not jobs:
        return
    job = jobs[-1]
    state = job_state(job.id, job.cluster)
    if state.is_active:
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
    if state.name not in ("COMPLETED", "") or not folder.has_started:
        return 1
    run = folder.read()
    return 0 if remaining(run).is_done and not run.bad_lines else 1


def main(arguments: argparse.Namespace) -> int:
    given = find_spec(arguments.spec).overridden(cores=arguments.cores, bits=arguments.bits)
    parse_launcher(arguments.launcher)
    if not arguments.dry_run and not shutil.which("sbatch"):
        raise UsageError("there is no sbatch on PATH. Without Slurm, use 'montbench run'")
    folder = RunFolder(arguments.out)
    goal = goal_of(arguments, given, folder)
    options = Options(nodes=1, gmp_source=arguments.gmp_source, is_dry_run=arguments.dry_run, starts_ranks=False)
    with prepare(given, folder, options) as prepared:
        binaries = prepared.site.binaries
        _refuse_missing_mpi(given.spec, binaries)
        booking = _book(arguments, prepared, goal)
        script = batch.script(folder.path, booking, flags_to_go_on(arguments), arguments.sbatch_options)
        command = batch.sbatch_command(folder.path, arguments.sbatch_options)
        if arguments.dry_run:
            print(f"{script}\n# To be submitted by:\n# {shlex.join(command)}")
            return 0
        if folder.has_started and not booking.launches and not booking.extra_seconds:
            out.print(f"Nothing to submit: {folder.path} has all its launches.")
            return 1 if folder.read().bad_lines else 0

        _refuse_second_job(folder)
        with prepared.folder_taken():
            binaries.copy_to(folder.path / "prebuilt", builds_of(given.spec))  # a rebuild cannot then change the job
            folder.write_goal(goal)
            Outputs(folder.path).put(batch.SCRIPT_NAME, os.fsencode(script))
            flags = [f"--nodes={booking.nodes}", *flags_to_go_on(arguments)]
            folder.write_command(LastCommand(verb="submit", flags=flags, sbatch_options=arguments.sbatch_options))
            job = batch.send(command)
            folder.add_job(job)
    out.print(f"{booking}\nSubmitted job {job.id}. Follow it with: montbench status {shlex.quote(str(folder.path))}")
    if booking.jobs_needed > 1:
        warn(f"this may need about {booking.jobs_needed} jobs. When one reaches its limit, submit again to go on")
    return _wait(folder, job) if arguments.wait else 0
