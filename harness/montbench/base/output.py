"""Finds why a command failed, among all that launchers, MPI libraries and sites print."""

import re

_OWN_COMPLAINT = re.compile(r"(?:omp_pfios|mpi_pshs|peers)(?: on \S+)?: (?!warning).*")
_LONGEST_REASON = 400


def complaint_in(text: str) -> str:
    """The binary's own error message, if it gave one."""
    found = _OWN_COMPLAINT.search(text)
    return found[0] if found else ""


def cause_in(text: str) -> str:
    """One line that says why a command failed. Of a long text, both ends are kept."""
    lines = [re.sub(r"^==\d+==", "", line).strip("= \t") for line in (complaint_in(text) or text).splitlines()]
    said = "; ".join(line for line in lines if line.strip("=- \t"))
    if len(said) > _LONGEST_REASON:
        said = f"{said[: _LONGEST_REASON // 2]} ... {said[-_LONGEST_REASON // 2 :]}"
    return "".join(c if c.isprintable() else " " for c in said)
