"""Finds what a binary printed among all that launchers, MPI libraries and sites add."""

import json
import re

_RECORD_START = re.compile(r'\{\s*"schema"')
_OWN_COMPLAINT = re.compile(r"(?:omp_pfios|mpi_pshs|peers)(?: on \S+)?: (?!warning).*")
_LONGEST_REASON = 400


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _record_from(lines: list[str], start: int) -> str:
    """A launcher that labels output puts its label before each piece of a long line too, and may end the line there."""
    label, record = lines[0][:start], lines[0][start:]
    if not label or _is_json(record):
        return record.strip()
    joined = ""
    for line in (line for line in lines if line.startswith(label)):
        joined += line.removeprefix(label)
        for whole in (joined, joined.replace(label, "")) if joined.rstrip().endswith("}") else ():
            if _is_json(whole):
                return whole.strip()
    return record.strip()


def records_in(output: str) -> list[str]:
    lines = output.split("\n")[:-1]
    return [
        _record_from(lines[i:], found.start()) for i, line in enumerate(lines) if (found := _RECORD_START.search(line))
    ]


def complaint_in(text: str) -> str:
    """The binary's own error message, if it gave one."""
    found = _OWN_COMPLAINT.search(text)
    return found[0] if found else ""


def wrong_answers_in(text: str) -> dict[int, str]:
    """What the binary says of each, by the point's place in the launch. See common/cli/bench/launch.c."""
    own = r"(?:(?:omp_pfios|mpi_pshs|peers): wrong answer|wrong answer(?=[ \w]*: samples or workers))"
    return {int(place or 0): why for place, why in re.findall(own + r"(?: in point (\d+))?:? ?(.*)", text)}


def cause_in(text: str) -> str:
    """One line that says why a command failed. Of a long text, both ends are kept."""
    lines = [re.sub(r"^==\d+==", "", line).strip("= \t") for line in (complaint_in(text) or text).splitlines()]
    said = "; ".join(line for line in lines if line.strip("=- \t"))
    if len(said) > _LONGEST_REASON:
        said = f"{said[: _LONGEST_REASON // 2]} ... {said[-_LONGEST_REASON // 2 :]}"
    return "".join(c if c.isprintable() else " " for c in said)
