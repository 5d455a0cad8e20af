"""The montbench command. Each subcommand is imported only when it is asked for, so that mistakes are reported fast."""

import argparse
import importlib
import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from montbench.base.errors import MontbenchError, UsageError
from montbench.base.resources import bundled_names
from montbench.base.stopping import INTERRUPTED, signals_interrupt
from montbench.base.wording import unknown


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage().strip()}")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        revision = importlib.import_module("montbench.base.revision").own_revision()
        print(f"montbench {revision.full_version}")
        parser.exit()


def _whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        text = text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text
        if not (text.isascii() and text.isdigit() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"expected a whole number from {least} to {most}, not {text!r}")
        return int(text)

    return parse


def _wholes(least: int, most: int) -> Callable[[str], list[int]]:
    def parse(text: str) -> list[int]:
        items = re.split(r"[, ]+", text.strip(", "))
        for first, second in re.findall(r"(?<!\d)(?=(\d{1,3}),(\d{3})(?!\d))", text):
            if second[0] == "0" or (least > 1 and (int(first) % 64 or int(second) % 64)):
                raise argparse.ArgumentTypeError(
                    f"{first},{second} would be two numbers. For one, write {first}{second}"
                )
        return list(map(_whole(least, most), items))

    return parse


def _real(least: float, most: float, expected: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")
        return value

    return parse


_seconds = _real(sys.float_info.min, sys.float_info.max, "seconds above 0")
_share = _real(0.001, 0.5, "a share from 0.001 to 0.5, such as 0.03 for 3%")


def _absolute(text: str) -> Path:
    return Path(text).absolute()


def _percentage(text: str) -> float:
    """The sign is needed, since a bare 0.1 could be meant as a tenth."""
    if not re.fullmatch(r"\d+(\.\d+)?%", text):
        raise argparse.ArgumentTypeError(f"expected a percentage, such as 10%, not {text!r}")
    return float(text[:-1]) / 100


def _inches(text: str) -> float:
    units = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}  # in an inch; the last is TeX's point
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*(in|cm|mm|pt)?\s*", text.lower())
    inches = float(match[1]) / units[match[2] or "in"] if match else 0
    if not 2 <= inches <= 20:
        raise argparse.ArgumentTypeError(f"expected 2 to 20 inches, such as 3.3in, 8.5cm or 240pt, not {text!r}")
    return inches


_COMMANDS = {
    "run": "measure a sweep here, check every answer, and draw the figures",
    "submit": "run a sweep as a Slurm job; options after -- go to sbatch",
    "status": "show a run's progress and the state of its job",
    "report": "redraw the summary, figures and report from the stored launches",
    "figure": "draw one figure of a run for a paper, and print its caption",
    "table": "write one table of a run for a paper, with its caption",
    "compare": "set runs side by side, each against the first",
    "predict": "model the time for any size and core count, from a run's machine parameters",
    "trace": "record a few multiplications, and draw what each worker does when",
    "doctor": "check that this machine is fit to measure on",
    "build": "build the binaries that a spec needs, and print where they are",
    "new-engine": "write a working engine NAME.c and its spec NAME.toml, to start your own from",
}
_SWEEP, _PAPER, _BITS, _CORES = "run submit", "figure table", (2, 1 << 24), (1, 65_536)
_MANY: dict[str, Any] = {"action": "append", "default": []}
_FILE = {"type": Path, "required": True}
# The commands that take it, its name with its value's, its help, and more for argparse. A switch has no value.
_ARGUMENTS: list[tuple[str, str, str, dict[str, Any]]] = [
    (_SWEEP, "spec SPEC", f"a TOML file, or a bundled spec: {', '.join(bundled_names())}", {}),
    ("doctor", "spec SPEC", "also check this spec's toolchains", {"nargs": "?"}),
    ("build", "spec SPEC", "", {"nargs": "?", "default": "default"}),
    (f"status report predict {_PAPER}", "folder DIR", "a run folder", {"type": Path}),
    (_PAPER, "name NAME", "as in the report, such as the figure headline or the table answer", {}),
    ("new-engine", "name NAME", "", {}),
    ("trace", "engine ENGINE", "such as omp:pshs, or smpi:pshs for cores that you lack", {}),
    ("compare", "first A", "", {"type": Path}),
    ("compare", "others B", "", {"type": Path, "nargs": "*"}),
    ("run", "--out DIR", "the run folder; naming one again resumes it", {"type": Path}),
    ("submit", "--out DIR", "the run folder; naming one again resumes it", _FILE),
    ("compare", "--out DIR", "also draw the runs together, in this folder", {"type": Path}),
    ("figure", "--out FILE", "ending in .pdf, .svg, .eps or .png", _FILE),
    ("table", "--out FILE", "ending in .tex, .md or .csv", _FILE),
    ("trace", "--out FILE", "a .png, .svg or .pdf picture, or .json for Perfetto", _FILE),
    (f"{_SWEEP} trace doctor", "--launcher COMMAND", "starts MPI ranks. Takes {ranks}, {nodes}, {ranks_per_node}", {}),
    (_SWEEP, "--cores LIST", "core counts for every experiment, such as 1,2,4", {"type": _wholes(*_CORES)}),
    (_SWEEP, "--bits LIST", "sizes for every experiment, such as 2048,4096", {"type": _wholes(*_BITS)}),
    (_SWEEP, "--nodes N", "how many nodes to use", {"type": _whole(*_CORES)}),
    (_SWEEP, "--timeout S", "end a launch after this many seconds", {"type": _seconds}),
    (_SWEEP, "--gmp-source FILE", "build GMP for this CPU from this tarball", {"type": _absolute}),
    (_SWEEP, "--launches N", "at least so many for each point. Raise it to add to a run", {"type": _whole(1, 10_000)}),
    (_SWEEP, "--precision X", "add rounds until every interval is this narrow: 0.03 means 3%%", {"type": _share}),
    (_SWEEP, "--budget SECONDS", "add no rounds once the folder has had so much measuring", {"type": _seconds}),
    (_SWEEP, "--only NAME", "measure this experiment alone", _MANY),
    (_SWEEP, "--no-report", "write summary.csv, and draw nothing", {}),
    (_SWEEP, "--retry", "when resuming, also launch the points that failed", {}),
    (_SWEEP, "--dry-run", "print the commands or the job script, with the estimated time, and start nothing", {}),
    (f"{_SWEEP} report", "--full", "also print every table, finding and figure's path", {}),
    ("run", "--prebuilt DIR", "use the binaries in DIR/bin as they are", {"type": _absolute}),
    ("submit", "--wait", "stay until the job ends", {}),
    (_PAPER, "--width W", "in in, cm, mm or pt (default: 3.3in)", {"type": _inches, "default": 3.3}),
    (_PAPER, "--engines A,B", "show only these", {"default": ""}),
    ("figure", "--panel KEY=VALUE", "draw only the panels with this, such as bits=26880", _MANY),
    ("figure", "--label ENGINE=TEXT", "call an engine this in the legend", _MANY),
    ("figure", "--style FILE", "a matplotlib style sheet or its name; later ones win", _MANY),
    ("predict trace", "--bits B", "", {"type": _whole(*_BITS), "required": True}),
    ("predict trace", "--cores P", "", {"type": _whole(*_CORES), "required": True}),
    ("predict", "--op OP", "mul (default) or exp", {"choices": ("mul", "exp"), "default": "mul"}),
    ("predict", "--exp-bits E", "implies --op exp", {"type": _whole(1, _BITS[1])}),
    ("predict", "--delay-ns D", "extra latency", {"type": _whole(0, 10**9)}),
    ("trace", "--products K", "how many multiplications (default: 2)", {"type": _whole(1, 100), "default": 2}),
    ("trace", "--set KEY=VALUE", "a setting of a spec, such as transport=window", _MANY),
    ("trace", "--spec FILE", "the spec that names your own engine (default: NAME.toml)", {}),
    ("compare", "--fail-if-slower X", "exit 1 if a point is surely slower by over this: 10%%", {"type": _percentage}),
    ("report", "--all-figures", "draw every figure, and not only the main ones", {}),
    ("compare", "--csv FILE", "also write the table here", {"type": Path}),
    ("new-engine", "--example NAME", "%(choices)s", {"choices": ("sequential", "parallel", "bipartite")}),
    ("new-engine", "--parallel", "the same as --example parallel", {}),
]


def _make_parsers() -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    parser = _Parser(
        prog="montbench",
        description="Does splitting a Montgomery multiplication over cores pay, and with OpenMP or MPI?",
        epilog="Exit status: 0 success, 1 a failed launch or wrong answer, 2 bad usage or input, 130 interrupted.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and the commit")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands = {name: subparsers.add_parser(name, help=text, description=text) for name, text in _COMMANDS.items()}
    for takers, usage, text, options in _ARGUMENTS:
        name, _, value = usage.partition(" ")
        kind: dict[str, Any] = {"metavar": value} if value else {"action": "store_true"}
        for command in takers.split():
            commands[command].add_argument(name, help=text, **kind, **options)
    for command in _PAPER.split():
        commands[command].set_defaults(module="paper", panel=[], label=[], style=[])
    return parser, commands


def _parse(words: list[str]) -> argparse.Namespace:
    parser, commands = _make_parsers()
    if words and not words[0].startswith("-") and words[0] not in commands:
        raise UsageError(unknown("command", words[0], commands))
    split = words.index("--") if words[:1] == ["submit"] and "--" in words else len(words)
    arguments, extra = parser.parse_known_args(words[:split])
    if extra and extra[0].startswith("-"):
        flags = [action.option_strings[-1] for action in commands[arguments.command]._actions if action.option_strings]
        hint = " Options for sbatch go after --" if arguments.command == "submit" else ""
        raise UsageError(unknown("flag", extra[0], flags) + hint)
    if extra:
        raise UsageError(f"unexpected argument {extra[0]!r}")
    arguments.sbatch_options = words[split + 1 :]
    return arguments


def _keep_libraries_to_one_thread() -> None:
    """Numerical libraries would start a thread for each CPU, which a login node refuses. putenv leaves os.environ
    as it is, so launches do not inherit this."""
    for library in ("OPENBLAS", "MKL", "BLIS", "OMP", "NUMEXPR"):
        os.putenv(f"{library}_NUM_THREADS", "1")


def main(words: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a terminal's encoding may lack × and µ
            stream.reconfigure(errors="backslashreplace")
    warnings.simplefilter("ignore")  # a library's notices are for developers
    _keep_libraries_to_one_thread()
    os.environ["MPLBACKEND"] = "agg"  # a notebook's shell names a backend that we lack
    try:
        with signals_interrupt():
            arguments = _parse(list(sys.argv[1:] if words is None else words))
            module = getattr(arguments, "module", arguments.command.replace("-", "_"))
            return int(importlib.import_module(f"montbench.commands.{module}").main(arguments))
    except MontbenchError as error:
        print(f"montbench: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"montbench: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}", file=sys.stderr)
        return 1
