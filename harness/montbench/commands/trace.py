"""montbench trace: a run of one point, in a folder that does not last."""

import argparse
import json
import re
from dataclasses import replace
from pathlib import Path

from montbench.base.console import out
from montbench.base.errors import MontbenchError, UsageError
from montbench.base.files import scratch_folder
from montbench.base.process import Runner
from montbench.base.wording import tracing_cost, unknown
from montbench.commands.run import taken_for
from montbench.launch.requests import Requests
from montbench.launch.sweep import Sweep
from montbench.machine.build import build
from montbench.machine.launcher import parse_launcher
from montbench.machine.site import survey
from montbench.plan.expand import PROBE_LAUNCHES, make_plan
from montbench.plan.needs import builds_of, tools_of, uses_runtime
from montbench.scheduling.measure import measure
from montbench.spec.load import SpecFile, find_spec, parse_spec
from montbench.store.engines import as_declared, engine_records
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.named_output import check_output, write_output
from montbench.vocabulary.engines import BUILT_IN, HYBRID, MPI, SMPI
from montbench.vocabulary.settings import PARAMETER, SETTINGS

_FORMATS = ("png", "svg", "pdf", "json")


def _toml(value: str) -> str:
    return value if re.fullmatch(r"[0-9]+|true|false", value) else json.dumps(value, ensure_ascii=False)


def _setting(assignment: str) -> str:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise UsageError(f"--set takes KEY=VALUE, such as transport=window, not {assignment!r}")
    if key not in SETTINGS and not re.fullmatch(rf"{re.escape(PARAMETER)}\w+", key):
        raise UsageError(f"--set: {unknown('setting', key, [*SETTINGS, PARAMETER + 'NAME'])}")
    return f"{key} = {_toml(value)}"


def _spec_for(arguments: argparse.Namespace) -> SpecFile:
    name = arguments.engine.partition(":")[2].lower()
    beside = f"{name}.toml" if name not in BUILT_IN and Path(f"{name}.toml").is_file() else None
    owner = find_spec(path) if (path := arguments.spec or beside) else None
    lines = ["launches = 1", "samples = 1", "min_time = 0.001", "calm = false"]
    if owner and (table := owner.spec.engine.get(name)):
        lines += [f"[engine.{name}]", *(f"{key} = {json.dumps(text, ensure_ascii=False)}" for key, text in table)]
    lines += [
        '[[experiment]]\nname = "trace"',
        f"engines = {_toml(arguments.engine)}\nbits = {arguments.bits}\ncores = {arguments.cores}",
        f"trace = {{ cores = {arguments.cores}, products = {arguments.products} }}",
        *map(_setting, arguments.set),
    ]
    text = "\n".join(lines) + "\n"
    try:
        spec = parse_spec(text, "trace")
    except UsageError as error:  # the user has seen none of these lines
        raise UsageError(re.sub(r"^trace(, line \d+)?: (engines: )?", "", str(error))) from None
    if not (engine := spec.experiment[0].engines[0]).is_parallel:
        raise UsageError(f"{engine} has one worker, and so nothing to trace. Try omp:pshs")
    return replace(owner, text=text, spec=spec) if owner else SpecFile("trace", text, spec, Path.cwd())


def _record(arguments: argparse.Namespace, given: SpecFile, folder: RunFolder, runner: Runner) -> StoredRun:
    variants = builds_of(given.spec)
    site = survey(
        runner,
        build(variants, {}),
        variants,
        wants_mpi=uses_runtime(given.spec, MPI, SMPI, HYBRID),
        tools=tools_of(given.spec),
        launcher=parse_launcher(arguments.launcher) if arguments.launcher else None,
    )
    with taken_for(given, folder, runner, site.binaries):
        given = as_declared(given, folder.path)
        site.machine.own_engines = engine_records(runner, given, site.binaries, folder)
        plan = make_plan(given.spec, site.machine)
        plan.probe_launches = PROBE_LAUNCHES * uses_runtime(given.spec, SMPI)
        if (entry := plan.entries[-1]).skip:
            hint = ". An smpi: engine simulates more" * ("may be used here" in entry.skip)
            raise UsageError(f"cannot trace {entry.point.engine}: {entry.skip}{hint}")
        folder.start(site.machine, plan)
        run, requests = folder.read(), Requests(given.spec, site, folder)
        with Sweep(runner, site, folder, run, requests) as sweep:
            measure(sweep, folder, run, requests, retry=False)
    return folder.read()


def main(arguments: argparse.Namespace) -> int:
    if (kind := arguments.out.suffix[1:].lower()) not in _FORMATS:
        raise UsageError(f"--out: {arguments.out} must end in one of .{', .'.join(_FORMATS)}")
    check_output("--out", arguments.out, [f".{name}" for name in _FORMATS])
    given = _spec_for(arguments)
    with scratch_folder(Path()) as top, Runner() as runner:
        run = _record(arguments, given, RunFolder(top), runner)
    # Imported only now, for the reason that commands/report.py gives.
    from montbench.analysis.results import Results
    from montbench.analysis.tables.timeline import as_trace_events
    from montbench.commands.outputs import analyse
    from montbench_plots.figures.timeline import timeline_drawings
    from montbench_plots.run import Run

    analysis = analyse(Results(run))
    timeline = analysis.tables["timeline"]
    if timeline.empty:
        reason = next((line.reason for line in run.launches if line.reason), "none")
        raise MontbenchError(f"there is no timeline: {reason}")
    (drawing,) = timeline_drawings(Run.of(*analysis), "trace")
    data = json.dumps(as_trace_events(timeline)).encode() if kind == "json" else drawing.images([kind])[kind]
    write_output(arguments.out, data)
    out.print(f"Wrote {arguments.out}. {tracing_cost(set(timeline.tracing_slowdown), any(timeline.is_cut))}")
    return 0
