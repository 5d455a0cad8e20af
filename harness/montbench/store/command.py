"""How a folder's run was started. command.json keeps the flags, so that the advice for going on loses nothing."""

import shlex
from pathlib import Path
from typing import Literal

from pydantic import Field

from montbench.base.files import Stored


class LastCommand(Stored):
    verb: Literal["run", "submit"]
    flags: list[str] = Field(default=[])
    sbatch_options: list[str] = Field(default=[])

    def line(self, folder: Path) -> str:
        options = ["--", *self.sbatch_options] if self.sbatch_options else []
        spec = str(folder / "spec.toml")
        return shlex.join(["montbench", self.verb, spec, "--out", str(folder), *self.flags, *options])
