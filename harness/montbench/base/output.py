"""Finds why a command failed, among all that launchers, MPI libraries and sites print."""

import re

_OWN_COMPLAINT = re.compile(r"(?:omp_pfios|mpi_pshs|peers)(?: on \S+)?: (?!warning).*")
_LONGEST_REASON = 400


def complaint_in(text: str) -> str:
    """Returns the binary's own error message, if it gave one."""
    match = _OWN_COMPLAINT.search(text)
    return match[0] if match else ""


def cause_in(text: str) -> str:
    """Returns one line that says why a command failed. Of a long text, both ends are kept."""
    lines = [re.sub(r"^==\d+==", "", line).strip("= \t") for line in (complaint_in(text) or text).splitlines()]
    cause = "; ".join(line for line in lines if line.strip("=- \t"))
    if len(cause) > _LONGEST_REASON:
        cause = f"{cause[: _LONGEST_REASON // 2]} ... {cause[-_LONGEST_REASON // 2 :]}"
    return "".join(c if c.isprintable() else " " for c in cause)
