"""montbench doctor"""

import argparse
from collections.abc import Iterable

from montbench.base.console import out
from montbench.machine.checkup import Finding, check, check_toolchain
from montbench.machine.launcher import parse_launcher
from montbench.spec.load import find_spec

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red"}


def _show(findings: Iterable[Finding]) -> bool:
    """Returns whether none is a problem."""
    healthy = True
    for finding in findings:
        out.print(f"{finding.level:<8}", style=_STYLES[finding.level], end="")
        out.print(f"{finding.subject:<10}{finding.text}")
        if finding.remedy:
            out.print(f"{'':<18}To mend: {finding.remedy}")
        healthy &= finding.level != "problem"
    return healthy


def main(arguments: argparse.Namespace) -> int:
    toolchains = find_spec(arguments.spec).spec.toolchain if arguments.spec else {}
    launcher = parse_launcher(arguments.launcher)
    healthy = _show(check(launcher))
    for name in toolchains:
        out.print(f"\nToolchain {name}", style="bold")
        healthy &= _show(check_toolchain(name, toolchains, launcher))
    return 0 if healthy else 1
