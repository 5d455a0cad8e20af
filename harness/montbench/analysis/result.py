"""What one entry of the plan came to: a status, and one time for every launch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from montbench.analysis.extrapolation import extrapolated
from montbench.analysis.samples import Samples, Timings, timings_of
from montbench.plan.entries import Entry
from montbench.store.calm import FEWEST_LAUNCHES, Conditions, worst_of
from montbench.vocabulary.records import Launch, Status, Timing
from montbench.vocabulary.settings import MAY_BE_CUT_DOWN, SETTINGS, Settings

_WORST_FIRST: tuple[Status, ...] = ("wrong", "failed", "oversubscribed")


def nearest_with_enough(fields: Sequence[Sequence[Timings]]) -> int:
    """Of the distances at which these points were all timed. Failing that, the one with the most launches."""

    def merit(place: int) -> tuple[int, int]:
        there = [each[place] for each in fields]
        if all(len(each.by_round) >= FEWEST_LAUNCHES and each.conditions != "disturbed" for each in there):
            return FEWEST_LAUNCHES + 1, 0
        return min(min(len(each.by_round), FEWEST_LAUNCHES) for each in there), min(len(x.observations) for x in there)

    return max(range(min(map(len, fields))), key=merit)


@dataclass(eq=False)
class Result:
    entry: Entry
    status: Status
    reason: str = ""
    launches: list[Launch] = field(default_factory=list)
    by_distance: Sequence[Timings] = (Timings(),)
    """Nearest first."""
    place: int | None = None
    """The distance that its times are from. By default, the nearest with enough launches."""
    samples_taken: int = 0
    samples_set_aside: int = 0
    variant: Settings | None = None
    """The settings under which it is being compared, where it lacks some of them and so stands in several variants."""

    def __post_init__(self) -> None:
        self.point, self.key = self.entry.point, (self.entry.point, self.entry.source)
        place = nearest_with_enough([self.by_distance]) if self.place is None else self.place
        self.timings = self.by_distance[min(place, len(self.by_distance) - 1)]
        self.times = list(self.timings.by_round.values())
        self.conditions = self.timings.conditions

    def at_distance(self, place: int) -> "Result":
        return replace(self, place=place) if len(self.by_distance) > 1 else self

    @property
    def unwatched(self) -> "Result":
        """At its distance, with every sample counting."""
        observations = [seen.unwatched for seen in self.timings.observations]
        return replace(self, by_distance=[timings_of(observations, self.timings.distance, ())])

    @property
    def record(self) -> Timing | None:
        """Any one of its launches'."""
        return next((launch.record for launch in self.launches if launch.record), None)

    @property
    def is_blinded(self) -> bool | None:
        """None unless it is a private RSA operation."""
        if self.point.op != "rsa-private" or not self.record:
            return None
        return self.record.blinded

    @property
    def cut_down(self) -> dict[str, int]:
        """What really ran, where the operand was too short for the block or the batch that was asked for."""
        ran = {key: getattr(self.record, SETTINGS[key].recorded_as, None) for key in MAY_BE_CUT_DOWN}
        return {
            key: used for key, used in ran.items() if used and getattr(self.point.settings, key) not in (None, used)
        }


def worst_conditions(results: Iterable[Result]) -> Conditions:
    return worst_of(result.conditions for result in results)


def measured_result(entry: Entry, launches: list[Launch], samples: Samples, wrong: Mapping[str, Launch]) -> Result:
    """A wrong answer in any launch, a profiled one too, leaves the point with no time."""
    launches = [launch for launch in launches if not launch.profiled or launch.status == "wrong"]
    elsewhere = wrong.get(entry.point.engine.alg.name)
    if elsewhere and not entry.skip and not any(launch.status == "wrong" for launch in launches):
        return Result(entry, "wrong", f"the engine gave a wrong answer at {elsewhere.point}", launches)
    if not launches:
        return Result(entry, "skipped", entry.skip or "not launched yet")
    timed = [launch for launch in launches if launch.record and not launch.instructions]
    if bad := next((launch for status in _WORST_FIRST for launch in launches if launch.status == status), None):
        shown = [samples.observe(launch).unwatched for launch in timed if bad.status == "oversubscribed"]
        return Result(entry, bad.status, bad.reason, launches, [timings_of(shown, None, ())])
    by_distance = list(samples.by_distance(timed))
    if timed and not any(each.observations for each in by_distance):
        anywhere = timings_of([samples.observe(launch) for launch in timed], None, ())
        reason = "its cores moved, or were at a rare distance, in every sample"
        return Result(entry, "ok", reason, launches, [replace(anywhere, conditions="disturbed")])
    taken = sum(launch.calm.attempts for launch in timed if launch.calm)
    calm = (seen for each in by_distance for seen in each.observations if (seen.disturbance or 0) <= 1)
    return Result(
        entry,
        "ok",
        next((launch.warning for launch in launches if launch.warning), ""),
        launches,
        by_distance,
        samples_taken=taken,
        samples_set_aside=taken and taken - sum(len(seen.seconds) for seen in calm),
    )


def extrapolated_result(entry: Entry, short: Result, long: Result) -> Result:
    for status in (*_WORST_FIRST, "skipped"):
        if source := next((result for result in (short, long) if result.status == status), None):
            return Result(entry, source.status, source.reason)
    fits = [extrapolated(entry, *pair) for pair in zip(short.by_distance, long.by_distance, strict=False)]
    if not any(timings.by_round for timings in fits):
        return Result(entry, "skipped", "in most rounds the longer exponent took no longer than the shorter")
    return Result(entry, "ok", "", long.launches, fits)
