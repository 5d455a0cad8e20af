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
from typing import NamedTuple

from montbench.commands.report import publish
from montbench.console import err, warn
from montbench.errors import UsageError
from montbench.launch.process import Runner
from montbench.launch.sweep import sweep
from montbench.machine.build import build, prebuilt
from montbench.machine.launcher import parse_launcher
from montbench.machine.site import Site, survey
from montbench.plan.command import Request, overridden_variables, requests_for
from montbench.plan.expand import check_size, make_plan
from montbench.plan.model import Plan
from montbench.plan.needs import builds_of, tools_of, uses_runtime
from montbench.plan.schedule import Turn, schedule, still_missing, with_probes
from montbench.slurm.allocation import in_allocation, looks_like_login_node
from montbench.spec.load import SpecFile, find_spec
from montbench.spec.model import Spec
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


def _survey(arguments: argparse.Namespace, given: SpecFile, runner: Runner, folder: RunFolder) -> Site:
    launcher = parse_launcher(arguments.launcher) if arguments.launcher is not None else None
    variants = builds_of(given.spec)
    needed = variants[:1] if arguments.dry_run and not folder.has_started else variants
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


class _Work(NamedTuple):
    spec: Spec
    plan: Plan
    queue: list[tuple[Turn, Request]]
    """The missing launches, with the probes among them."""
    missing: int
    done: int


def _work_left(arguments: argparse.Namespace, given: SpecFile, site: Site, folder: RunFolder) -> _Work:
    spec = given.spec
    plan = folder.read_model("plan.json", Plan) if folder.has_started else make_plan(spec, site.machine)
    turns = schedule(plan, spec.seed)
    missing = still_missing(turns, folder.read_launches(), arguments.retry)
    probed = with_probes(plan, missing, folder.read_probes(), arguments.retry)
    queue = requests_for(spec, site, probed, folder.platforms_path, arguments.timeout)
    return _Work(spec, plan, queue, len(missing), len(turns) - len(missing))


def _dry_run(work: _Work, site: Site) -> None:
    """A shell script, with all that is not a command in comments."""
    for _, request in work.queue:
        print(request.shell_line)
    for point, reason in {entry.point: entry.skip for entry in work.plan.entries if entry.skip}.items():
        print(f"# skipped: {point}: {reason}")
    estimate = duration(sum(request.seconds for _, request in work.queue))
    print(f"# {counted(work.missing, 'launch', 'launches')} on {site.machine.label}. Estimated time: about {estimate}")


def _warn_of_surroundings(spec: Spec, site: Site, plan: Plan) -> None:
    if looks_like_login_node():
        warn("this looks like a login node, where timings are noisy and unwelcome. Use 'montbench submit'")
    for caveat in site.machine.caveats() + overridden_variables(spec):
        warn(caveat)
    for reason, count in Counter(entry.skip for entry in plan.entries if entry.skip).most_common(10):
        err.print(f"Skipping {counted(count, 'point')}: {reason}")


def _measure(work: _Work, site: Site, runner: Runner, folder: RunFolder) -> None:
    if not folder.has_started:
        folder.start(site.machine, work.plan)
    _point_latest_at(folder)

    _warn_of_surroundings(work.spec, site, work.plan)
    launches = counted(work.missing, "launch", "launches")
    resuming = f", after the {work.done:,} that it has" if work.done else ""
    err.print(f"Running {launches} on {site.machine.label}, into {folder.path}{resuming}")
    sweep(runner, work.queue, work.done, site, folder)


def launch_flags(arguments: argparse.Namespace) -> list[str]:
    """Those that must be given again to go on in the same way."""
    given = {"--launcher": arguments.launcher, "--timeout": arguments.timeout}
    return [f"{flag}={value}" for flag, value in given.items() if value is not None] + ["--retry"] * arguments.retry


def _to_go_on(arguments: argparse.Namespace, folder: RunFolder) -> str:
    verb = "submit" if in_allocation() else "run"
    nodes = [f"--nodes={arguments.nodes}"] if arguments.nodes else []
    return shlex.join(["montbench", verb, arguments.spec, "--out", str(folder.path), *nodes, *launch_flags(arguments)])


def main(arguments: argparse.Namespace) -> int:
    given = find_spec(arguments.spec)
    check_size(given.spec)
    folder = RunFolder(arguments.out or _new_folder(given.name))
    folder.check_usable()
    with contextlib.ExitStack() as stack:
        stack.enter_context(_signals_interrupt())
        runner = stack.enter_context(Runner())
        site = _survey(arguments, given, runner, folder)
        if arguments.dry_run:
            if folder.has_started:
                adopt_spec(folder, given)
                check_machine(folder, site.machine)
            _dry_run(_work_left(arguments, given, site, folder), site)
            return 0
        if site.machine.hosts[0].synthetic:
            raise UsageError("hwloc describes another machine (HWLOC_SYNTHETIC or HWLOC_XMLFILE). Only --dry-run works")
        stack.enter_context(folder.locked())
        adopt_spec(folder, given)
        if folder.has_started:
            check_machine(folder, site.machine)
        try:
            _measure(_work_left(arguments, given, site, folder), site, runner, folder)
        except KeyboardInterrupt:
            err.print(f"Stopped. Every finished launch is kept. To go on:\n    {_to_go_on(arguments, folder)}")
            if in_allocation() and folder.has_started:  # Slurm allows some seconds, and nobody is waiting at a prompt
                publish(folder)
            raise
        return publish(folder)
