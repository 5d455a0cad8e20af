"""What a reader must know to trust a run: its caveats, and a methods paragraph for a paper."""

import statistics
from collections import Counter
from collections.abc import Iterator

from montbench.analysis.comparison import TIE
from montbench.analysis.provenance import builds_in_words, provenance_caveats
from montbench.analysis.results import Results
from montbench.analysis.stats import CONFIDENCE
from montbench.analysis.transport import transport_in_words
from montbench.analysis.weak import weak_caveats
from montbench.base.wording import counted, listed
from montbench.plan.needs import idle_sweeps, too_few_nodes
from montbench.plan.sharing import rosters_of
from montbench.spec.variables import variable_caveats
from montbench.store.calm import FEWEST_LAUNCHES, SLOWEST_READING
from montbench.vocabulary.engines import BUILT_IN
from montbench.vocabulary.settings import SMT

_NOISY_SPREAD = 1.25  # between a typical point's slowest and fastest launch


def _range(values: set[int]) -> str:
    return " to ".join(map(str, sorted({min(values, default=0), max(values, default=0)})))


def _misleading_labels(results: Results) -> Iterator[str]:
    if edits := results.run.spec_edits:
        which = "All this follows the original" if results.run.plan.spec else "Labels that come from it may be wrong"
        yield f"spec.toml was edited after the run began ({edits[0]}). {which}."
    if cut := sum(bool(result.cut_down) for result in results):
        yield (
            f"At {counted(cut, 'point')}, the operand was too short for the block or the batch that the variant names. "
            "The tables give the value that ran, and figures against block or batch use it."
        )
    spread = (r for r in results if r.status == "ok" and r.point.engine.alg.may_leave_idle)
    if short := sum(r.record.workers_used < r.point.cores for r in spread if r.record):
        yield (
            f"At {counted(short, 'point')}, the transform was too short to give every worker a part. They are shown at "
            "the cores that they were given, and summary.csv has `workers_used`."
        )
    if any(result.point.shares_cores and result.times for result in results):
        yield (
            f"With placement={SMT}, `cores` counts hardware threads, and neighbouring workers share a core. Those "
            "points do not wait for calm."
        )
    idle: set[str] = set()
    for point in (result.point for result in results if result.point.engine.is_peer and not result.point.engine.is_own):
        swept = results.run.spec.by_name[point.experiment].swept_keys
        idle |= {key for key in ("exp", "kernel", "word", "opt") if key in swept and getattr(point.settings, key)}
    if idle:
        yield f"GMP and OpenSSL are libraries, whose arithmetic is the same for every {listed(sorted(idle))} shown."
    if namesakes := [name for name in results.run.spec.own_engines if name in BUILT_IN]:
        yield f"Here {listed(namesakes)} is the spec's own source, and not montbench's engine of that name."
    unaffected = (r.point.engine for r in results if r.point.settings.kernel and r.record and r.record.kernel == "own")
    if engines := list(dict.fromkeys(unaffected)):
        yield f"`kernel` changes nothing for {listed(engines)}, whose source does not call mb_row_kernel."


def caveats(results: Results) -> list[str]:
    run = results.run
    notes = run.machine.caveats() + variable_caveats(run.spec) + too_few_nodes(run.spec, len(run.machine.hosts))
    notes += [
        *provenance_caveats(results),
        *_misleading_labels(results),
        *weak_caveats(results),
        *idle_sweeps(run.spec),
    ]
    if missing := rosters_of(run.spec, run.missing_turns()):
        notes.append(f"This run is partial: it lacks {counted(len(missing), 'launch', 'launches')}.")
    statuses = Counter(result.status for result in results if result.status != "ok")
    if statuses:
        left_out = listed([f"{count:,} {status}" for status, count in sorted(statuses.items())])
        notes.append(f"Points left out of the figures: {left_out}.")
    good = [result for result in results if result.status == "ok" and result.times]
    if few := sum(len(result.times) < FEWEST_LAUNCHES for result in good):
        notes.append(
            f"Points with under {FEWEST_LAUNCHES} launches{' at one distance' * (len(results.views) > 1)}, "
            f"too few for an interval or a verdict: {few:,}. "
            "They show their range. Add more with --launches."
        )
    if disturbed := sum(results.conditions(result) == "disturbed" for result in good):
        notes.append(
            f"{disturbed:,} of {counted(len(good), 'point')} are disturbed: their cores, or their baseline's, were too "
            "seldom calm. A team waits for its slowest core, so such speedups tend to be too low. They are drawn "
            "apart, and get no verdict. A win between two such teams rests on all their samples, and is labelled."
        )
    unwatched = [result.times for result in good if result.conditions == "unwatched"]
    spreads = sorted(max(times) / min(times) for times in unwatched if len(times) > 1)
    if spreads and (typical := spreads[len(spreads) // 2]) > _NOISY_SPREAD:
        notes.append(
            f"The machine was noisy: a typical point's slowest launch took {typical:.2f}× its fastest. Noise costs a "
            "team more than the baseline, since a team waits for its slowest core."
        )
    for warning, count in Counter(
        said for _, said in sorted({(x.launch, x.warning) for x in run.launches}) if said
    ).items():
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
    for name, lines in (pair for pair in run.damaged_lines.items() if pair[1]):
        notes.append(f"{name} has {counted(len(lines), 'damaged line')}, left out: {', '.join(map(str, lines[:10]))}.")
    return notes


def calm_in_words(results: Results) -> str:
    """Empty for a run that was not watched."""
    taken = sum(result.samples_taken for result in results)
    set_aside = sum(result.samples_set_aside for result in results)
    if not taken:
        return ""
    said = f"The calibration loop set aside {set_aside / taken:.0%} of the {counted(taken, 'sample')} that were taken."
    changes = [
        ordinary.value / speedup.value
        for result in results
        if result.point.cores > 1 and results.conditions(result) == "calm" and not result.entry.only_feeds_fit
        if (speedup := results.speedup(result)) and (ordinary := results.ordinary_speedup(result))
    ]
    if changes:
        said += (
            f" Without waiting for calm, a typical speedup on several cores is {statistics.median(changes):.2f}× its "
            "calm value. The tables give both."
        )
    return said


def methods(results: Results) -> str:
    spec, machine = results.run.spec, results.run.machine
    good = [result for result in results if result.status == "ok"]
    built = machine.first_build("").revision
    origins = [str(machine.revision)] * bool(machine.commit)
    origins += [f"binaries from {built}"] * bool(built.commit and built != machine.revision)
    version = machine.montbench + f" ({'; '.join(origins)})" * bool(origins)
    records = [launch.record for result in good for launch in result.launches if launch.record]
    kernels = sorted({record.kernel for record in records})
    text = (
        f"Times were measured with montbench {version} on {machine.label}, under {machine.hosts[0].system} "
        f"{machine.hosts[0].release}. {builds_in_words(results)} Kernels in use: {listed(kernels or ['none'])}. "
        "Each worker was bound to a physical core of its own and reported where it ran, and compared engines had the "
        "same cores. A point was "
        f"launched {_range({len(result.launches) for result in good})} times, one launch at a time, in "
        "shuffled rounds. After warming up, a launch gave the median of "
        f"{_range({len(record.samples_ns) for record in records})} samples, each timed from a barrier until the "
        "slowest worker held the result. Every launch's answer was checked against GMP. A point's time is the median "
        f"over its launches. Speedup is the time of {listed(sorted({e.baseline for e in spec.experiment}))} "
        f"divided by the point's, and efficiency is speedup per core. Intervals are {CONFIDENCE:.0%} intervals for "
        "medians and their ratios. They come from the launches' sorted times, whatever the shape of the noise. "
        "For a ratio, the relative widths of its terms add in squares. Each interval holds by itself, and not together "
        "with the others. A comparison is a tie if its interval lies within "
        f"{TIE - 1:.0%} of 1, and a win if the lead is larger than that and its interval keeps half of it, or "
        f"{TIE - 1:.0%}. It is inconclusive otherwise, or if it is disturbed or rests on fewer than "
        f"{FEWEST_LAUNCHES} launches. Only teams on the same cores can win when disturbed, from all their samples."
    )
    if results.run.launch_count < len(results.run.launches) or any(line.baseline for line in results.run.launches):
        text += (
            " A launch timed the points that share a binary and cores, with their baselines, in shuffled turns. Idle "
            "workers slept while a baseline ran. A ratio was formed within each launch, and its median taken over "
            "launches. Points of different launches were compared through their own launches' baselines. Where there "
            "was none, or too few launches had all terms calm, the ratio is that of the points' medians."
        )
    if any(result.timings.distance for result in good):
        text += (
            " The latency of a cache line between neighbouring workers was read before and after each sample. Where "
            "these readings fell into separate groups, samples of different groups were never pooled."
        )
    if any(result.conditions != "unwatched" for result in good):
        text += (
            " A fixed loop, timed on every core in use before and after each sample, decided which samples and "
            f"launches count: those for which it ran within {SLOWEST_READING:.0%} of its best. A sample's own time had "
            "no part in that. Points with too few such launches are labelled disturbed."
        )
    if links := list(dict.fromkeys(filter(None, (transport_in_words(result.point) for result in good)))):
        text += f" {' '.join(links)}"
    if results.run.goal.budget_of(spec):
        text += " Rounds were added at the sizes whose ratios were still wide, until a set width or time was reached."
    if growths := sorted({f"{experiment.growth:g}" for experiment in spec.experiment if experiment.is_weak}):
        text += (
            f" Under weak scaling, the size to the power {listed(growths)} grew as the cores did, and weak efficiency "
            "is an engine's time on one core at the first size, divided by its time on more at the grown size."
        )
    if any(result.entry.source == "extrapolated" for result in good):
        text += (
            " Times labelled extrapolated come from a fixed cost and a cost per bit, fitted in each round to two "
            "shorter exponents."
        )
    if any(experiment.count_instructions for experiment in spec.experiment):
        text += (
            " Instructions were counted by callgrind for one checked operation, and repeat exactly. The CPU that it "
            "simulates lacks ADX and AVX-512, so a count may be of another kernel than a timed launch would use."
        )
    if any(result.entry.source == "simulated" for result in good):
        text += (
            " Times labelled simulated come from the same MPI code under SimGrid's SMPI, with computation timed on "
            "this machine and the baseline timed in the same simulation."
        )
    return text
