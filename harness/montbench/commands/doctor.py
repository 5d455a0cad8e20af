"""montbench doctor"""

import argparse

from montbench.base.console import out
from montbench.machine.checkup import check
from montbench.machine.launcher import parse_launcher

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red"}


def main(arguments: argparse.Namespace) -> int:
    healthy = True
    for finding in check(parse_launcher(arguments.launcher) if arguments.launcher is not None else None):
        out.print(f"{finding.level:<8}", style=_STYLES[finding.level], end="")
        out.print(f"{finding.subject:<10}{finding.text}")
        if finding.remedy:
            out.print(f"{'':<18}To mend: {finding.remedy}")
        healthy &= finding.level != "problem"
    return 0 if healthy else 1
