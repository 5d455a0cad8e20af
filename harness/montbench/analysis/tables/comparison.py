"""Several runs in one table: their summaries, with each later run's points set against the first run's."""

from montbench.analysis.frames import Cells, Row
from montbench.analysis.results import Results
from montbench.analysis.statistics.ratio import Ratio
from montbench.analysis.tables.cells import with_interval, with_range
from montbench.analysis.tables.summary import Summary, is_blinded
from montbench.base.lists import grouped
from montbench.store.folder import StoredRun
from montbench.vocabulary.point import without_ignored

DRIFT = 1.02  # a machine's pace wanders this much between runs, which no launch within a run can show
NO_LIKE_DISTANCE = "no like distance"


def _work(results: Results, row: Row) -> str:
    """Names all that must be the same for two times to be compared or pooled, apart from the size and the cores."""
    settings = without_ignored(row.point).settings
    settings = settings.but(toolchain=settings.build.toolchain or None)
    if settings.exp_bits == row.bits:
        settings = settings.but(exp_bits=None)
    parts = [row.op, settings.describe(settings.all_keys), row.source]
    if row.op != "mul":  # the seed chooses the exponent, the key or the start of a search
        parts.append(f"seed={results.runs[row.run].spec.seed}")
    if is_blinded(row):
        parts.append("blinded")
    if row.engine.is_own:
        parts.append("own")
    return " ".join(parts)


def _key(results: Results, row: Row) -> object:
    return str(row.engine), row.bits, row.cores, _work(results, row)


def _pairs(both: Results) -> list[tuple[Row, Row]]:
    """Gives each point of the second run the first run's point with the same work, if it has one."""
    good = [row for row in both.rows if row.is_good and row.role == "result"]
    firsts = grouped((row for row in good if row.run == 0), lambda row: _key(both, row))
    pairs = []
    for row in good:
        candidates = firsts.get(_key(both, row))
        if row.run == 1 and candidates:
            likeness = [(first.point == row.point, first.experiment == row.experiment) for first in candidates]
            pairs.append((candidates[likeness.index(max(likeness))], row))
    return pairs


def _speedup_ratio(both: Results, first: Row, later: Row) -> Ratio | None:
    """A change in the machine's pace leaves this alone."""
    old, new = both.baseline_of(first), both.baseline_of(later)
    if not old or not new or old is first or _key(both, old) != _key(both, new):
        return None
    return both.ratio([(first, 1), (old, -1), (new, 1), (later, -1)])


def _rises(ratio: Ratio | None) -> bool | None:
    """Returns None unless the change is beyond the noise and the drift."""
    if ratio and ratio.exceeds(DRIFT):
        return True
    if ratio and ratio.exceeds(1 / DRIFT) is False:
        return False
    return None


def _change_cells(time: Ratio | None, speedup: Ratio | None) -> Cells:
    change = {True: "slower", False: "faster", None: ""}[_rises(time)]
    gain = {True: "gains more", False: "gains less", None: ""}[_rises(speedup)]
    if not time:
        undecided = NO_LIKE_DISTANCE
    else:
        undecided = "tie" if time.verdict == "tie" else "inconclusive"
    return {
        **with_interval("time_ratio", time),
        **with_range("time_ratio", time),
        **with_interval("speedup_ratio", speedup),
        "change": change or undecided,
        "difference": ", ".join(filter(None, [change, gain])),
        # The time is surely at least this multiple of the first run's. Nothing is sure if this run was disturbed.
        "least_time_ratio": time.lo if time and not time.may_be_high else None,
    }


def _changes(first: StoredRun, later: StoredRun, later_runs: int) -> dict[int, Cells]:
    """Returns them by the later run's rows. All the intervals hold together, so that at most 1 comparison of equal runs
    in 20 marks any point at all."""
    both = Results(first, later)
    first_id = int((both.points.run == 0).sum())
    ratios = {
        row.id - first_id: (both.speed(old, over=row), _speedup_ratio(both, old, row)) for old, row in _pairs(both)
    }
    count = later_runs * sum(1 + bool(speedup) for _, speedup in ratios.values())
    return {
        number: _change_cells(time and time.among(count), speedup and speedup.among(count))
        for number, (time, speedup) in ratios.items()
    }


def run_records(name: str, run: StoredRun, first: StoredRun, later_runs: int) -> list[Cells]:
    """Returns one run's part of the table."""
    results = Results(run)
    changes = _changes(first, run, later_runs) if run is not first else {}
    unpaired = _change_cells(None, None) | {"change": ""}
    whose = {"run": name, "machine": run.machine.label, "cpu": run.machine.hosts[0].cpu_name}
    return [
        whose | cells | {"work": _work(results, row)} | changes.get(row.id, unpaired)
        for row, cells in zip(results.rows, Summary(results).records(), strict=True)
    ]
