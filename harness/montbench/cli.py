"""The montbench command. Each subcommand is imported only when it is asked for, so that mistakes are reported fast."""

import argparse
import importlib
import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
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


def _add_sweep_arguments(command: argparse.ArgumentParser, out_required: bool) -> None:
    bundled = ", ".join(bundled_names())
    command.add_argument("spec", metavar="SPEC", help=f"a TOML file, or a bundled spec: {bundled}")
    command.add_argument(
        "--out", type=Path, metavar="DIR", required=out_required, help="the run folder; naming one again resumes it"
    )
    command.add_argument(
        "--launcher",
        metavar="COMMAND",
        help="what starts MPI ranks, with {ranks}, {nodes} and {ranks_per_node} filled in (default: one that works)",
    )
    command.add_argument(
        "--cores", type=_wholes(1, 65_536), metavar="LIST", help="core counts for every experiment, such as 1,2,4"
    )
    command.add_argument(
        "--bits", type=_wholes(2, 1 << 24), metavar="LIST", help="sizes for every experiment, such as 2048,4096"
    )
    command.add_argument("--nodes", type=_whole(1, 65_536), metavar="N", help="how many nodes to use")
    command.add_argument("--timeout", type=_seconds, metavar="S", help="end a launch after this many seconds")
    command.add_argument(
        "--gmp-source",
        type=lambda text: Path(text).absolute(),
        metavar="FILE",
        help="build GMP for this CPU from this tarball, and race that",
    )
    totals = command.add_argument_group("totals for the run folder, in place of the spec's; raise one to add to a run")
    totals.add_argument("--launches", type=_whole(1, 10_000), metavar="N", help="launch each point at least N times")
    totals.add_argument(
        "--precision", type=_share, metavar="X", help="add rounds until every interval is this narrow: 0.03 means 3%%"
    )
    totals.add_argument(
        "--budget", type=_seconds, metavar="SECONDS", help="stop adding rounds after this many seconds of measuring"
    )
    command.add_argument("--only", action="append", default=[], metavar="NAME", help="measure this experiment alone")
    command.add_argument("--no-report", action="store_true", help="write summary.csv, and draw nothing")
    command.add_argument("--retry", action="store_true", help="when resuming, also launch the points that failed")


def _inches(text: str) -> float:
    units = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}  # in an inch; the last is TeX's point
    found = re.fullmatch(r"\s*(\d*\.?\d+)\s*(in|cm|mm|pt)?\s*", text.lower())
    if not found or not 2 <= (inches := float(found[1]) / units[found[2] or "in"]) <= 20:
        raise argparse.ArgumentTypeError(f"expected 2 to 20 inches, such as 3.3in, 8.5cm or 240pt, not {text!r}")
    return inches


def _add_paper_arguments(command: argparse.ArgumentParser, example: str, endings: str) -> None:
    command.add_argument("name", metavar="NAME", help=f"its name in the report, such as {example}")
    command.add_argument("--out", type=Path, metavar="FILE", required=True, help=f"ending in {endings}")
    command.add_argument("--width", type=_inches, default=3.3, metavar="W", help="in in, cm, mm or pt (default: 3.3in)")
    command.add_argument("--engines", default="", metavar="A,B", help="show only these")
    command.set_defaults(module="paper", panel=[], label=[], style=[])


def _add_figure_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--panel",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="draw only the panels with this, such as bits=26880",
    )
    command.add_argument(
        "--label", action="append", default=[], metavar="ENGINE=TEXT", help="call an engine this in the legend"
    )
    command.add_argument(
        "--style",
        action="append",
        default=[],
        metavar="FILE",
        help="a matplotlib style sheet or its name; later ones win",
    )


def _add_trace_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("engine", metavar="ENGINE", help="such as omp:pshs, or smpi:pshs for cores that you lack")
    command.add_argument("--bits", type=_whole(2, 1 << 24), metavar="B", required=True)
    command.add_argument("--cores", type=_whole(1, 65_536), metavar="P", required=True)
    command.add_argument(
        "--out", type=Path, metavar="FILE", required=True, help="a .png, .svg or .pdf picture, or .json for Perfetto"
    )
    command.add_argument("--products", type=_whole(1, 100), metavar="K", default=2, help="how many (default: 2)")
    command.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of a spec, such as transport=window"
    )
    command.add_argument("--spec", metavar="FILE", help="the spec that names your own engine (default: NAME.toml)")
    command.add_argument("--launcher", metavar="COMMAND", help="what starts MPI ranks")


def _make_parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(
        prog="montbench",
        description="Does splitting a Montgomery multiplication over cores pay, and with OpenMP or MPI?",
        epilog="Exit status: 0 success, 1 a failed launch or wrong answer, 2 bad usage or input, 130 interrupted.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and the commit")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    summaries = {
        "run": "measure a sweep here, check every answer, and draw the figures",
        "submit": "run a sweep as a Slurm job; options after -- go to sbatch",
        "status": "show a run's progress and the state of its job",
        "report": "redraw the summary, figures and report from the stored launches",
        "figure": "draw one figure of a run for a paper, and print its caption",
        "table": "write one table of a run for a paper, with its caption",
        "compare": "set runs side by side: a few each against the first, or a whole class together",
        "predict": "model the time for any size and core count, from a run's machine parameters",
        "trace": "record a few products, and draw what each worker does when",
        "doctor": "check that this machine is fit to measure on",
        "build": "build the binaries that a spec needs, and print where they are",
        "new-engine": "write a working engine NAME.c and its spec NAME.toml, to start your own from",
    }
    commands: dict[str, argparse.ArgumentParser] = {
        name: subparsers.add_parser(name, help=text, description=text) for name, text in summaries.items()
    }
    _add_sweep_arguments(commands["run"], out_required=False)
    commands["run"].add_argument("--dry-run", action="store_true", help="print the commands and the estimated time")
    commands["run"].add_argument("--prebuilt", type=Path, metavar="DIR", help="use the binaries in DIR/bin as they are")
    _add_sweep_arguments(commands["submit"], out_required=True)
    commands["submit"].add_argument("--wait", action="store_true", help="stay until the job ends")
    commands["submit"].add_argument("--dry-run", action="store_true", help="print the job script and submit nothing")
    for name in ("status", "report", "predict", "figure", "table"):
        commands[name].add_argument("folder", type=Path, metavar="DIR")
    for name in ("run", "submit", "report"):
        commands[name].add_argument(
            "--full", action="store_true", help="also print every table, finding and figure's path"
        )
    _add_paper_arguments(commands["table"], "answer", ".tex, .md or .csv")
    _add_paper_arguments(commands["figure"], "headline", ".pdf, .svg, .eps or .png")
    _add_figure_arguments(commands["figure"])
    commands["predict"].add_argument("--bits", type=_whole(2, 1 << 24), metavar="B", required=True)
    commands["predict"].add_argument("--cores", type=_whole(1, 65_536), metavar="P", required=True)
    commands["predict"].add_argument("--op", choices=("mul", "exp"), default="mul")
    commands["predict"].add_argument("--exp-bits", type=_whole(1, 1 << 24), metavar="E", help="implies --op exp")
    commands["predict"].add_argument("--delay-ns", type=_whole(0, 10**9), metavar="D", help="extra latency")
    _add_trace_arguments(commands["trace"])
    commands["compare"].add_argument("first", type=Path, metavar="A")
    commands["compare"].add_argument("others", type=Path, metavar="B", nargs="+")
    commands["compare"].add_argument(
        "--out", type=Path, metavar="DIR", help="also draw the runs together, in this folder"
    )
    commands["compare"].add_argument("--csv", type=Path, metavar="FILE", help="also write the table here")
    commands["doctor"].add_argument("--launcher", metavar="COMMAND", help="check this launcher")
    commands["doctor"].add_argument("spec", metavar="SPEC", nargs="?", help="also check this spec's toolchains")
    commands["new-engine"].add_argument("name", metavar="NAME")
    commands["new-engine"].add_argument(
        "--example", choices=("sequential", "parallel", "bipartite"), default="sequential", help="the one to start from"
    )
    commands["new-engine"].add_argument(
        "--parallel", dest="example", action="store_const", const="parallel", help="the same as --example parallel"
    )
    commands["build"].add_argument("spec", metavar="SPEC", nargs="?", default="default")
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
