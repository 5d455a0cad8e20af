"""montbench run"""

import argparse
import contextlib
import shlex
import signal
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from types import FrameType

from montbench.commands.report import publish
from montbench.console import err, warn
from montbench.errors import UsageError
from montbench.launch.process import Runner
from montbench.launch.sweep import sweep
from montbench.machine.build import build, prebuilt
from montbench.machine.launcher import parse_launcher
from montbench.machine.site import Site, survey
from montbench.plan.command import requests_for
from montbench.plan.expand import check_size, make_plan
from montbench.plan.model import Plan
from montbench.plan.needs import builds_of, tools_of, uses_runtime
from montbench.plan.schedule import schedule, still_missing, with_probes
from montbench.slurm.allocation import in_allocation, looks_like_login_node
from montbench.spec.load import SpecFile, find_spec
from montbench.store.folder import RunFolder
from montbench.store.resume import adopt_spec, check_machine
from montbench.wording import duration
from montbench_plots.text import counted

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)


@contextlib.contextmanager
def _signals_interrupt() -> Iterator[None]:
    """The first signal stops the sweep as Ctrl-C does. Later ones must not cut its clean-up short."""

    def stop(number: int, frame: FrameType | None) -> None:
        for each in previous:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    previous = {each: signal.getsignal(each) for each in _STOP_SIGNALS if each != signal.SIGHUP or not under_nohup}
    for each in previous:
        signal.signal(each, stop)
    try:
        yield
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)


def _new_folder(name: str) -> Path:
    stem = Path("results", "runs", f"{name}-{datetime.now():%Y%m%d-%H%M%S}")
    return next(path for i in range(1000) if not (path := Path(f"{stem}-{i}") if i else stem).exists())


def _point_latest_at(folder: RunFolder) -> None:
    link = Path("results", "latest").absolute()
    with contextlib.suppress(OSError):  # a convenience, which a read-only folder must not turn into a failure
        target = folder.path.resolve()
        link.parent.mkdir(exist_ok=True)
        if link.is_symlink():
            if link.resolve() == target:
                return
            link.unlink()
        inside = target.is_relative_to(link.parent.resolve())
        link.symlink_to(target.relative_to(link.parent.resolve()) if inside else target)


def _survey(arguments: argparse.Namespace, given: SpecFile, runner: Runner) -> Site:
    launcher = parse_launcher(arguments.launcher) if arguments.launcher is not None else None
    variants = builds_of(given.spec)
    needed = variants[:1] if arguments.dry_run else variants
    binaries = prebuilt(arguments.prebuilt, needed) if arguments.prebuilt else build(needed)
    return survey(
        runner,
        binaries,
        needed,
        wants_mpi=uses_runtime(given.spec, "mpi", "smpi"),
        tools=tools_of(given.spec),
        launcher=launcher,
        nodes=arguments.nodes,
    )


def _dry_run(arguments: argparse.Namespace, given: SpecFile, site: Site, folder: RunFolder) -> None:
    """A shell script, with all that is not a command in comments."""
    plan = make_plan(given.spec, site.machine)
    turns = schedule(plan, given.spec.seed)
    if folder.has_started:
        adopt_spec(folder, given)
        turns = still_missing(turns, folder.read_launches())
    queue = requests_for(
        given.spec, site, with_probes(plan, turns, folder.read_probes()), folder.platforms_path, arguments.timeout
    )
    for _, request in queue:
        print(request.shell_line)
    for point, reason in {entry.point: entry.skip for entry in plan.entries if entry.skip}.items():
        print(f"# skipped: {point}: {reason}")
    estimate = duration(sum(request.seconds for _, request in queue))
    print(f"# {counted(len(turns), 'launch', 'launches')} on {site.machine.label}. Estimated time: about {estimate}")


def _warn_of_surroundings(site: Site, plan: Plan) -> None:
    machine = site.machine
    if looks_like_login_node():
        warn("this looks like a login node, where timings are noisy and unwelcome. Use 'montbench submit'")
    for caveat in machine.caveats():
        warn(caveat)
    for reason, count in Counter(entry.skip for entry in plan.entries if entry.skip).most_common(10):
        err.print(f"Skipping {counted(count, 'point')}: {reason}")


def _measure(arguments: argparse.Namespace, given: SpecFile, site: Site, runner: Runner, folder: RunFolder) -> None:
    plan = make_plan(given.spec, site.machine)
    if folder.has_started:
        check_machine(folder, site.machine)
        plan = folder.read_model("plan.json", Plan)
    turns = schedule(plan, given.spec.seed)
    missing = still_missing(turns, folder.read_launches())
    queue = requests_for(
        given.spec, site, with_probes(plan, missing, folder.read_probes()), folder.platforms_path, arguments.timeout
    )
    if not folder.has_started:
        folder.start(site.machine, plan)
    _point_latest_at(folder)

    _warn_of_surroundings(site, plan)
    done = len(turns) - len(missing)
    resuming = f", after the {done:,} that it has" if done else ""
    err.print(
        f"Running {counted(len(missing), 'launch', 'launches')} on {site.machine.label}, into {folder.path}{resuming}"
    )
    sweep(runner, queue, done, site, folder)


def main(arguments: argparse.Namespace) -> int:
    given = find_spec(arguments.spec)
    check_size(given.spec)
    folder = RunFolder(arguments.out or _new_folder(given.name))
    folder.check_usable()
    with contextlib.ExitStack() as stack:
        stack.enter_context(_signals_interrupt())
        runner = stack.enter_context(Runner())
        site = _survey(arguments, given, runner)
        if arguments.dry_run:
            _dry_run(arguments, given, site, folder)
            return 0
        if site.machine.hosts[0].synthetic:
            raise UsageError("hwloc describes another machine (HWLOC_SYNTHETIC or HWLOC_XMLFILE). Only --dry-run works")
        stack.enter_context(folder.locked())
        adopt_spec(folder, given)
        try:
            _measure(arguments, given, site, runner, folder)
        except KeyboardInterrupt:
            again = shlex.join(
                ["montbench", "submit" if in_allocation() else "run", arguments.spec, "--out", str(folder.path)]
            )
            err.print(f"Stopped. Every finished launch is kept. To go on:\n    {again}")
            if in_allocation() and folder.has_started:  # Slurm allows some seconds, and nobody is waiting at a prompt
                publish(folder)
            raise
        return publish(folder)
