"""What a reader must know to trust a run: its caveats, and a methods paragraph for a paper."""

from collections import Counter

from montbench.analysis.results import Results
from montbench.analysis.stats import CONFIDENCE, FEWEST_LAUNCHES
from montbench.plan.command import overridden_variables
from montbench.plan.schedule import schedule, still_missing
from montbench.wording import listed
from montbench_plots.text import counted

_NOISY_SPREAD = 1.25  # between a typical point's slowest and fastest launch


def _range(values: set[int]) -> str:
    return " to ".join(map(str, sorted({min(values, default=0), max(values, default=0)})))


def caveats(results: Results) -> list[str]:
    run = results.run
    notes = run.machine.caveats() + overridden_variables(run.spec)
    if missing := still_missing(schedule(run.plan, run.spec.seed), run.launches):
        notes.append(f"This run is partial: it lacks {counted(len(missing), 'launch', 'launches')}.")
    statuses = Counter(result.status for result in results if result.status != "ok")
    if statuses:
        left_out = listed([f"{count:,} {status}" for status, count in sorted(statuses.items())])
        notes.append(f"Points left out of the figures: {left_out}.")
    good = [result for result in results if result.status == "ok" and result.times]
    if few := sum(len(result.times) < FEWEST_LAUNCHES for result in good):
        notes.append(f"Points with under {FEWEST_LAUNCHES} launches, too few for a verdict: {few:,}.")
    spreads = sorted(max(result.times) / min(result.times) for result in good if len(result.times) > 1)
    if spreads and (typical := spreads[len(spreads) // 2]) > _NOISY_SPREAD:
        notes.append(
            f"The machine was noisy: a typical point's slowest launch took {typical:.2f}× its fastest. Noise costs a "
            "team more than the baseline, since a team waits for its slowest core."
        )
    for warning, count in Counter(launch.warning for launch in run.launches if launch.warning).items():
        notes.append(f"In {count:,} of the launches, {warning}.")
    if run.retried:
        notes.append(
            f"{counted(run.retried, 'launch', 'launches')} failed and ran again under --retry. Such a point is "
            "measured after the others, so drift does not fall on all alike."
        )
    if failed := sum(launch.profiled and launch.status != "ok" for launch in run.launches):
        notes.append(f"Profile launches that did not succeed, and are not drawn: {failed:,}.")
    if failed := sum(probe.status != "ok" for probe in run.probes):
        notes.append(f"Probes of the machine's parameters that did not succeed, and are not used: {failed:,}.")
    if any(result.point.engine == "peer:openssl" and result.point.op == "rsa-private" for result in good):
        notes.append("OpenSSL's private operation pays for blinding and constant time. The other engines do not.")
    if run.damaged_lines:
        lines = ", ".join(map(str, run.damaged_lines[:10]))
        notes.append(f"launches.jsonl has {counted(len(run.damaged_lines), 'damaged line')}, left out: {lines}.")
    return notes


def methods(results: Results) -> str:
    spec, machine = results.run.spec, results.run.machine
    good = [result for result in results if result.status == "ok" and result.times]
    used = sorted({result.point.settings.build for result in good}, reverse=True)
    compiler = next(iter(machine.builds.values())).compiler
    libraries = [version if name != "gmp" else f"GMP {version}" for name, version in machine.libraries.items()]
    kernels = sorted({launch.record.kernel for result in good for launch in result.launches if launch.record})
    text = (
        f"Times were measured with montbench {machine.montbench} on {machine.label}, under {machine.hosts[0].system} "
        f"{machine.hosts[0].release}. The code was compiled by {compiler} with "
        f"{listed([f'{build.word}-bit words at {build.opt}' for build in used] or ['no variant that ran'])}, and used "
        f"{listed(libraries or ['no libraries'])}. Kernels in use: {listed(kernels or ['none'])}. "
        "Each worker was bound to a "
        "physical core of its own and reported where it ran, and compared engines had the same cores. A point was "
        f"launched {_range({len(result.times) for result in good})} times as separate processes, one at a time, in "
        "shuffled rounds. After warming up, a launch gave the median of "
        f"{_range({e.samples or spec.samples for e in spec.experiment})} samples, each timed from a barrier until the "
        "slowest worker held the result. Every launch's answer was checked against GMP. A point's time is the median "
        f"over its launches. Speedup is the median time of {listed(sorted({e.baseline for e in spec.experiment}))} "
        f"divided by the point's, and efficiency is speedup per core. Intervals are {CONFIDENCE:.0%} intervals for "
        "medians and their ratios, from order statistics on the log scale combined by variance estimates recovery, "
        "and are not adjusted for the number of comparisons. A comparison is inconclusive if its "
        f"interval includes 1 or it rests on fewer than {FEWEST_LAUNCHES} launches."
    )
    if any(result.entry.source == "extrapolated" for result in good):
        text += (
            " Times labelled extrapolated come from a fixed cost and a cost a bit, fitted in each round to two "
            "shorter exponents."
        )
    if any(experiment.count_instructions for experiment in spec.experiment):
        text += " Instructions were counted by callgrind for one checked operation, and repeat exactly."
    if any(result.entry.source == "simulated" for result in good):
        text += (
            " Times labelled simulated come from the same MPI code under SimGrid's SMPI, with computation timed on "
            "this machine and the baseline timed in the same simulation."
        )
    return text
