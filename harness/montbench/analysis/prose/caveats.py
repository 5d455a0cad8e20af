"""What a reader must know before trusting a run. Those that could mislead most come first."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator

from montbench.analysis.prose.provenance import provenance_caveats
from montbench.analysis.results import Results
from montbench.analysis.statistics.ratio import TIE
from montbench.analysis.tables.summary import cut_down
from montbench.base.wording import counted, listed
from montbench.plan.caveats import caveats_in_advance
from montbench.plan.sharing import plan_launches
from montbench.store.folder import StoredRun
from montbench.vocabulary.engines import BUILT_IN
from montbench.vocabulary.settings import SMT
from montbench.vocabulary.values import FEWEST_LAUNCHES

_NOISY_SPREAD = 1.25  # between a typical point's slowest and fastest launch


def _on_noise(results: Results) -> Iterator[str]:
    every_time = {row.id: results.time(row) for row in results.rows if row.is_good}
    times = {number: time for number, time in every_time.items() if time}
    disturbed = [results.rows[number] for number, time in times.items() if time.is_disturbed]
    if disturbed:
        samples = results.samples[results.samples.role == "point"]
        fewest = min(row.cores for row in disturbed)
        which = f", all on {fewest:,} cores or more," if fewest > 2 else ""
        yield (
            f"The machine was busy. {1 - samples.calm.mean():.0%} of the samples were disturbed, and "
            f"{len(disturbed):,} of {counted(len(times), 'point')}{which} had too few calm ones. Their speedups tend "
            "to be too low."
        )
    few = sum(time.lo is None for time in times.values())
    if few:
        yield (
            f"Points with under {FEWEST_LAUNCHES} launches that count, and so no interval or verdict: {few:,}. "
            "Add more with --launches."
        )
    spreads = [
        time.most / time.least for time in times.values() if time.conditions == "unwatched" and time.most and time.least
    ]
    if spreads and statistics.median(spreads) > _NOISY_SPREAD:
        yield (
            f"The machine was noisy: a typical point's slowest launch took {statistics.median(spreads):.2f}× its "
            "fastest. Noise costs a team more than the baseline, since a team waits for its slowest core."
        )


def _on_labels(results: Results) -> Iterator[str]:
    """Finds where a point did not do what its name suggests."""
    run, good = results.run, [row for row in results.rows if row.status == "ok" and row.record]
    cut = sum(bool(cut_down(row)) for row in good)
    if cut:
        yield (
            f"At {counted(cut, 'point')}, the operand was too short for the block or the batch that the variant names. "
            "The tables give the value that ran, and figures against block or batch use it."
        )
    short = sum(row.engine.alg.may_leave_idle and row.record.workers_used < row.cores for row in good)
    if short:
        yield (
            f"At {counted(short, 'point')}, the transform was too short to give every worker a part. They are shown at "
            "the cores that they were given, and summary.csv has `workers_used`."
        )
    if any(row.point.shares_cores for row in good):
        yield (
            f"With placement={SMT}, `cores` counts hardware threads, and neighbouring workers share a core. Those "
            "points do not wait for calm."
        )
    peers = [row for row in results.rows if row.engine.is_peer and not row.engine.is_own]
    idle = {key for row in peers for key in row.labels if key in ("exp", "kernel", "word", "opt")}
    if idle:
        yield f"GMP and OpenSSL are libraries, whose arithmetic is the same for every {listed(sorted(idle))} shown."
    namesakes = [name for name in run.spec.own_engines if name in BUILT_IN]
    if namesakes:
        yield f"Here {listed(namesakes)} is the spec's own source, and not montbench's engine of that name."
    unaffected = dict.fromkeys(row.engine for row in good if row.point.settings.kernel and row.record.kernel == "own")
    if unaffected:
        yield f"`kernel` changes nothing for {listed(list(unaffected))}, whose source does not call mb_row_kernel."


def _on_weak_scaling(results: Results) -> Iterator[str]:
    excess = [1.0]
    for row in results.rows:
        experiment = results.experiment_of(row)
        origin = experiment.origin_of(row.point)
        if not origin or not row.is_good:
            continue
        declared = results.run.machine.declarations.get(row.engine.alg.name)
        if row.engine.is_own and not (declared and declared.growth):
            yield f"{row.scheme} does not set .growth, so weak scaling takes its work to grow with the square."
        words, first_words = (math.ceil(bits / row.point.settings.word) for bits in (row.bits, origin.bits))
        excess.append((words / first_words) ** experiment.growth / row.cores)
    worst = max(excess, key=lambda factor: abs(math.log(factor)))
    if not 1 / TIE <= worst <= TIE:
        yield (
            f"Operands are whole words, so under weak scaling the work per core changes by up to {worst - 1:+.0%}, and "
            "weak efficiency with it. Start from a larger size."
        )


def _on_launches(run: StoredRun) -> Iterator[str]:
    warnings = sorted({(line.launch, line.warning) for line in run.launches if line.warning})
    for warning, count in Counter(warning for _, warning in warnings).items():
        yield f"In {count:,} of the launches, {warning}."
    if run.retried:
        yield (
            f"{counted(run.retried, 'launch', 'launches')} failed and ran again under --retry. Such a point is "
            "measured after the others, so drift does not fall on all alike."
        )
    profiles = sum(line.profiled and line.status != "ok" for line in run.launches)
    if profiles:
        yield f"Profile launches that did not succeed, and are not drawn: {profiles:,}."
    probes = sum(line.status != "ok" for line in run.probes)
    if probes:
        yield f"Probes of the machine's parameters that did not succeed, and are not used: {probes:,}."
    for name, lines in run.damaged_lines.items():
        if lines:
            yield f"{name} has {counted(len(lines), 'damaged line')}, left out: {', '.join(map(str, lines[:10]))}."


def caveats(results: Results) -> list[str]:
    run, notes = results.run, []
    missing = plan_launches(run.spec, run.missing_turns())
    if missing:
        notes.append(f"This run is partial: it lacks {counted(len(missing), 'launch', 'launches')}.")
    notes += _on_noise(results)
    notes += caveats_in_advance(run.spec, run.machine)
    notes += [*_on_labels(results), *_on_weak_scaling(results), *_on_launches(run)]
    statuses = Counter(row.status for row in results.rows if row.status != "ok")
    if statuses:
        left_out = listed([f"{count:,} {status}" for status, count in sorted(statuses.items())])
        notes.append(f"Points left out of the figures: {left_out}.")
    return list(dict.fromkeys([*notes, *provenance_caveats(run)]))
