"""What earlier releases stored, as today's code needs it."""

from collections.abc import Iterator
from pathlib import Path

from montbench.plan.entries import Plan
from montbench.plan.expand import key_too_long
from montbench.vocabulary.records import Launch

_SIGNS = {
    "report.html": b"<title>montbench",
    "findings.json": b'"schema"',
    **dict.fromkeys(("summary.csv", "launches.csv", "comparison.csv"), b"experiment,engine,variant,"),
}
_TABLES = (
    *("contests", "crossovers", "factors", "settings", "targets", "profiles", "parameters", "simulation", "claims"),
    *("splits", "stages", "bsp", "chen-schaumont", "khalifa-2011", "babayeva-2011"),
)


def _has(path: Path, sign: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return sign in file.read(1000)


def outputs_of_earlier_release(folder: Path) -> Iterator[Path]:
    """Those releases kept no list of what they wrote, so it is told by its looks."""
    at_top = [folder / name for name, sign in _SIGNS.items() if _has(folder / name, sign)]
    if not (folder / "plan.json").exists() and folder / "report.html" not in at_top:
        return
    yield from at_top
    yield from (path for path in folder.glob("tables/*.tex") if _has(path, rb"% Needs \usepackage"))
    yield from (path for path in folder.glob("tables/*.csv") if path.stem in _TABLES and _has(path, b","))
    for picture in folder.glob("figures/*.svg"):
        *forms, caption = (picture.with_suffix(kind) for kind in (".svg", ".pdf", ".png", ".csv", ".txt"))
        if all(map(Path.is_file, forms)) and _has(picture, b"Matplotlib"):
            yield from filter(Path.is_file, (*forms, caption))


def migrated(plan: Plan, lines: list[Launch]) -> tuple[Plan, list[Launch]]:
    for number, line in enumerate(lines, start=1):
        line.launch = line.launch or number  # a launch had one point, and no number
        if line.record and (line.point.engine, line.point.op) == ("peer:openssl", "rsa-private"):
            line.record.blinded = True  # it always was, and did not say so
        if line.record and (profile := line.record.profile) and not profile.useful_ns:  # it kept only the sums
            sums = [worker.get("computing", 0) + worker.get("merging", 0) for worker in profile.workers_ns]
            profile.useful_ns = [[ns * own // sum(profile.samples_ns) for own in sums] for ns in profile.samples_ns]
    # The first release launched a key that OpenSSL cannot take, and took the refusal for a wrong answer.
    entries = [
        entry.model_copy(update={"skip": reason, "launches": 0})
        if (reason := not entry.skip and key_too_long(entry.point))
        else entry
        for entry in plan.entries
    ]
    return plan.model_copy(update={"entries": entries}), [line for line in lines if not key_too_long(line.point)]
