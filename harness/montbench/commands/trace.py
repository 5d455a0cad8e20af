"""montbench trace: a run of one point, in a folder that does not last."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from montbench.base.console import out
from montbench.base.errors import MontbenchError, UsageError
from montbench.base.files import scratch_folder
from montbench.base.wording import tracing_cost, unknown
from montbench.commands.prepare import Options, Prepared, prepare
from montbench.launch.requests import Requests
from montbench.launch.sweep import Sweep
from montbench.machine.launcher import parse_launcher
from montbench.plan.expand import PROBE_LAUNCHES
from montbench.plan.goal import Goal
from montbench.plan.needs import uses_runtime
from montbench.scheduling.measure import measure
from montbench.spec.load import SpecFile, find_spec, spec_from_keys
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.named_output import format_of, write_output
from montbench.vocabulary.engines import BUILT_IN, SMPI
from montbench.vocabulary.settings import PARAMETER, SETTINGS

_FORMATS = ("png", "svg", "pdf", "json")


def _settings(assignments: list[str]) -> dict[str, Any]:
    """Turns each KEY=VALUE of --set into a key of an experiment."""
    keys: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, such as transport=window, not {assignment!r}")
        value = json.loads(text) if re.fullmatch(r"0|[1-9][0-9]*|true|false", text) else text
        if key in SETTINGS:
            keys[key] = value
        elif key.startswith(PARAMETER):
            keys.setdefault("parameters", {})[key.removeprefix(PARAMETER).lower()] = value
        else:
            raise UsageError(f"--set: {unknown('setting', key, [*SETTINGS, PARAMETER + 'NAME'])}")
    return keys


def _spec_for(arguments: argparse.Namespace) -> SpecFile:
    experiment = {"name": "trace", "engines": arguments.engine, "bits": arguments.bits, "cores": arguments.cores}
    experiment |= _settings(arguments.set) | {"trace": {"cores": arguments.cores, "products": arguments.products}}
    keys: dict[str, Any] = {"launches": 1, "samples": 1, "min_time": 0.001, "calm": False, "experiment": [experiment]}

    alg, path = arguments.engine.partition(":")[2].lower(), arguments.spec
    if not path and alg not in BUILT_IN and Path(f"{alg}.toml").is_file():
        path = f"{alg}.toml"
    owner = find_spec(path) if path else None
    if owner and alg in owner.spec.engine:
        keys["engine"] = {alg: owner.spec.engine[alg].model_dump()}
    given = spec_from_keys(owner.name, keys, owner.folder) if owner else spec_from_keys("trace", keys, Path.cwd())

    engine = given.spec.experiment[0].engines[0]
    if not engine.is_parallel:
        raise UsageError(f"{engine} has one worker, and so nothing to trace. Try omp:pshs")
    return given


def _record(prepared: Prepared) -> StoredRun:
    folder, site = prepared.folder, prepared.site
    run = prepared.run_so_far(site.machine, Goal())
    run.plan.probe_launches = PROBE_LAUNCHES if uses_runtime(run.spec, SMPI) else 0
    entry = run.plan.entries[-1]
    if entry.skip:
        hint = ". An smpi: engine simulates more" if "may be used here" in entry.skip else ""
        raise UsageError(f"cannot trace {entry.point.engine}: {entry.skip}{hint}")
    requests = Requests(run.spec, site, folder)
    with prepared.folder_taken():
        folder.start(site.machine, run.plan)
        with Sweep(prepared.runner, site, folder, run, requests) as sweep:
            measure(sweep, folder, run, requests, retry=False)
    return folder.read()


def main(arguments: argparse.Namespace) -> int:
    kind = format_of(arguments.out, _FORMATS)
    given, options = _spec_for(arguments), Options(parse_launcher(arguments.launcher))
    with scratch_folder(Path()) as scratch, prepare(given, RunFolder(scratch), options) as prepared:
        run = _record(prepared)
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
