"""montbench new-engine"""

import argparse
import shlex
from pathlib import Path

from montbench.base.console import out
from montbench.base.errors import UsageError
from montbench.base.files import write_whole
from montbench.base.resources import OWN_ENGINES
from montbench.spec.tables import own_engine_name


def main(arguments: argparse.Namespace) -> int:
    stem = arguments.name.removesuffix(".c")
    try:
        name = own_engine_name(stem.lower())
    except ValueError as error:
        raise UsageError(str(error)) from None
    example = arguments.example or ("parallel" if arguments.parallel else "sequential")
    source, spec = Path(f"{stem}.c"), Path(f"{stem}.toml")
    for path in (source, spec):
        if path.exists() or path.is_symlink():
            raise UsageError(f"{path} is there already, and would be overwritten. Choose another name")
    text = (OWN_ENGINES / "examples" / f"{example}.toml").read_text(encoding="utf-8")
    text = text.replace("my-engine", name).replace(f'"{example}.c"', f'"{source}"')
    write_whole(source, (OWN_ENGINES / "examples" / f"{example}.c").read_bytes())
    write_whole(spec, text.encode())
    out.print(f"Wrote {source} and {spec}. The header is {OWN_ENGINES / 'montbench_engine.h'}")
    out.print(f"To check, time and draw it: montbench run {shlex.quote(str(spec))}")
    return 0
