"""The answer to a run's first experiment, in a few plain sentences and a small table."""

import functools
import itertools
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from montbench.analysis.contests import Contest, contenders, crossover, ranked, series_by_size
from montbench.analysis.distance import Distance
from montbench.analysis.efficiency import efficiency_rows, main_loss
from montbench.analysis.factors import SQUARE
from montbench.analysis.peaks import Curve, Peak, curves, peak_of, surest_gain, team_sizes
from montbench.analysis.result import Result
from montbench.analysis.results import Results
from montbench.analysis.sentences import (
    against_baseline,
    calm_ones,
    first_variant_only,
    gains_in_words,
    span_of,
    who_wins,
)
from montbench.analysis.transport import gap_with_a_window
from montbench.base.wording import evenly, listed, readable_seconds
from montbench.spec.schema import Experiment
from montbench.vocabulary.conclusions import Answer, Race
from montbench.vocabulary.engines import MPI, OMP, Engine
from montbench.vocabulary.settings import Settings
from montbench.vocabulary.values import WORK

_MOST_SIZES, _MOST_ROWS = 8, 24
_MOST_DESCRIBED = 3  # with more engines, only the fastest gets a sentence on where it pays
_RUNTIME_NAMES = {OMP: "OpenMP", MPI: "MPI"}


@dataclass(frozen=True)
class _Field:
    """The engines that the answer is about, each on its best core count."""

    views: Sequence[Results]
    experiment: Experiment
    settings: Settings
    engines: Sequence[Engine]
    counts: Sequence[int]

    @property
    def cores(self) -> int:
        return self.counts[-1]

    @property
    def sizes(self) -> list[int]:
        return sorted(self.experiment.bits)

    @functools.cached_property
    def judged(self) -> list[Results]:
        """The views with enough calm launches to say something at half the sizes. Failing any, the best."""

        def sound(view: Results) -> int:
            speedups = (view.speedup(result) for engine in self.engines for result in self.series(view, engine))
            return sum(bool(each and each.is_sound) for each in speedups)

        enough = [view for view in self.views if 2 * sound(view) >= len(self.sizes) * len(self.engines)]
        return enough or [max(self.views, key=lambda view: (sound(view), sum(len(result.times) for result in view)))]

    def distance(self, view: Results) -> Distance | None:
        return view.distance_on(self.experiment, self.cores)

    def share(self, view: Results) -> float:
        return distance.share if (distance := self.distance(view)) else 1

    def curves(self, view: Results, engine: Engine, most: int = 0) -> list[Curve]:
        counts = [cores for cores in self.counts if cores <= most] or self.counts
        return list(curves(view, self.experiment, engine, self.settings, counts))

    def series(self, view: Results, engine: Engine) -> list[Result]:
        return list(map(surest_gain, self.curves(view, engine)))

    def peaks(self, view: Results, engine: Engine, most: int = 0) -> dict[int, Peak]:
        """By size, on up to `most` cores."""
        return {curve[0][0].point.bits: peak_of(view, curve) for curve in self.curves(view, engine, most)}

    def contests(self, view: Results, engines: Sequence[Engine]) -> list[Contest]:
        """Threads cannot leave their node, so ranks that race them do not either."""
        most = view.binder.per_node * any(engine.runtime is OMP for engine in engines)
        peaks = {engine: self.peaks(view, engine, most) for engine in engines}
        fields = ((bits, {e: own[bits].best for e, own in peaks.items() if bits in own}) for bits in self.sizes)
        return list(filter(None, (ranked(view, field, bits, self.cores) for bits, field in fields)))


def _where(distance: Distance | None) -> str:
    if not distance:
        return ""
    return f"{distance} for {distance.share:.0%} of the time" if distance.name else f"{distance} apart"


def _what_was_timed(field: _Field) -> str:
    sizes, places = field.sizes, [_where(field.distance(view)) for view in field.views]
    said = f"Timed: {WORK[field.experiment.op]} at {span_of(sizes, 'bit', sizes)}, on "
    said += span_of(field.counts, "core", field.counts)
    if len(field.counts) > 1:
        said += ". Each engine is judged on its best number of cores"
        if len(places) == 1:
            return f"{said}."
    if len(places) > 1:
        few = [view.distance_name for view in field.views if view not in field.judged]
        return (
            f"{said}. The cores were {listed(places)}."
            + f" The verdicts leave out {listed(few)}, with too few calm launches." * bool(few)
        )
    distance = field.distance(field.views[0])
    return f"{said}. A cache line passes between them in {distance}." if distance else f"{said}."


def _who_wins(
    field: _Field, opening: str, engines: Sequence[Engine], name: Callable[[str], str] = str
) -> Iterator[str]:
    held = {view.distance_name: field.contests(view, engines) for view in field.judged}
    return who_wins(opening, held, [(bits, field.cores) for bits in field.sizes], name)


def _causes(field: _Field) -> Iterator[str]:
    """With both schemes on both runtimes, each cause is seen while the other is held fixed."""
    engines = field.engines
    if set(SQUARE) <= set(engines):
        for pair in (SQUARE[::2], SQUARE[1::2]):
            opening = f"Runtime: with {pair[0].alg.title}"
            yield from _who_wins(field, opening, pair, lambda name: _RUNTIME_NAMES[Engine(name).runtime])
        for pair in (SQUARE[:2], SQUARE[2:]):
            opening = f"Algorithm: on {_RUNTIME_NAMES[pair[0].runtime]}"
            yield from _who_wins(field, opening, pair, lambda name: Engine(name).alg.title)
        yield from _who_wins(field, "In the 2011 pair, which changes both", SQUARE[::3])
        yield from _who_wins(field, f"Of all {len(engines)}", engines)
        return
    yield from _who_wins(field, "Head to head", engines)
    if any(
        {a.runtime, b.runtime} == {OMP, MPI} and a.alg != b.alg
        for a, b in itertools.combinations((engine for engine in engines if not engine.is_own), 2)
    ):
        yield (
            "They differ in algorithm as well as in runtime, so a gap need not be due to OpenMP or MPI. "
            "'montbench run' tells the two causes apart."
        )


def _gains(field: _Field) -> Iterator[str]:
    for view in field.judged:
        engines = field.engines
        if len(engines) > _MOST_DESCRIBED and (leaders := [each.leader_name for each in field.contests(view, engines)]):
            engines = [max(engines, key=leaders.count)]
        for by_size in filter(None, (field.curves(view, engine) for engine in engines)):
            opening = f"With the cores {view.distance_name}: " * (len(field.views) > 1 and max(map(len, by_size)) > 1)
            yield from (opening + sentence for sentence in gains_in_words(view, field.experiment, by_size))


def _cells(view: Results, peak: Peak) -> dict[str, str]:
    point = peak.best.point
    return {
        "bits": f"{point.bits:,}",
        "engine": view.titles().with_names(point.engine),
        "cores": f"{point.cores:,}",
        "time": readable_seconds(statistics.median(peak.best.times)),
        "speedup": f"{peak.speedup}{', disturbed' * peak.speedup.is_disturbed}",
        "efficiency": f"{peak.efficiency.value:.0%}" * (point.cores > 1),
        "enough cores": f"{peak.enough.point.cores:,}" * (peak.enough is not peak.best),
    }


def _table(field: _Field) -> Iterator[dict[str, str]]:
    sizes = evenly(field.sizes, min(_MOST_SIZES, max(2, _MOST_ROWS // len(field.engines))))
    for view in field.views:
        peaks = [field.peaks(view, engine) for engine in field.engines]
        where = {"distance": view.distance_name} if len(field.views) > 1 else {}
        for found in ([own[bits] for own in peaks if bits in own] for bits in sizes):
            if view in field.judged or any(peak.speedup.is_sound for peak in found):
                yield from (where | _cells(view, peak) for peak in found)


def _race(field: _Field, view: Results) -> Race:
    shown = {engine: series for engine in field.engines if (series := field.series(view, engine))}
    calm = (series for each in shown.values() if len(series := calm_ones(view, each)) > 1 and field.cores > 1)
    crossings = {series[0].point.engine: crossover(view, series) for series in calm}
    distance = field.distance(view)
    return Race(
        cores=field.cores,
        variants={engine: view.identity(series[0])["variant"] for engine, series in shown.items()},
        starts_to_pay={engine: (no_gain, faster) for engine, (no_gain, faster) in crossings.items() if faster},
        outcomes={each.bits: each.outcome for each in field.contests(view, field.engines) if not each.is_disturbed},
        distance_ns=distance.ns if distance else None,
        where=_where(distance),
    )


def usual_answer(results: Results, experiment: Experiment) -> Answer | None:
    """For its first variant. None if nothing has a speedup."""
    settings, baseline = next(experiment.variants()), experiment.baseline
    entered = [engine for engine in contenders(experiment) if engine != baseline.in_world_of(engine)]
    entered = [engine for engine in entered if engine.is_parallel] or entered

    def timed_on(cores: int) -> list[Engine]:
        return [engine for engine in entered if series_by_size(results, experiment, engine, settings, cores)]

    counts = [cores for cores in team_sizes(results, experiment) if timed_on(cores)] or [1]
    timed, cores = {engine for cores in counts for engine in timed_on(cores)}, counts[-1]
    if not (engines := [engine for engine in entered if engine in timed]):
        return None
    views = {view.distance_on(experiment, cores): view for view in reversed(results.views)}
    field = _Field(sorted(views.values(), key=lambda view: view.place or 0), experiment, settings, engines, counts)

    sentences = [
        _what_was_timed(field),
        *_causes(field),
        *gap_with_a_window(max(field.judged, key=field.share), cores),
        *dict.fromkeys(_gains(field)),
        *main_loss([row for row in efficiency_rows(results, experiment) if row.engine in engines]),
    ]
    for peer in (engine for engine in experiment.engines if engine.is_peer and engine not in (*engines, baseline)):
        if series := series_by_size(results, experiment, peer, settings, 1):
            sentences.append(f"For scale: {against_baseline(results, experiment, series).replace('On', 'on', 1)}")
    if set(engines) == set(SQUARE):
        sentences.append(
            "Two newer schemes, bipartite and fold, exchange less. 'montbench run schemes' races all four."
        )
    sentences += first_variant_only(experiment)
    return Answer(
        sentences=[results.titles(baseline).in_words(sentence) for sentence in sentences],
        table_title=f"Speedup of {WORK[experiment.op]} over {results.titles(baseline).in_words(baseline)} ({baseline})"
        f"{' on the best number of cores' * (len(counts) > 1)}, with 95% intervals",
        table=list(_table(field)),
        experiment=experiment.name,
        races=[_race(field, view) for view in field.views],
    )
