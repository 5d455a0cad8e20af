"""How a folder's run was started. command.json keeps the flags, so that the advice for going on loses nothing."""

import shlex
from typing import Literal

from pydantic import Field

from montbench.base.files import Stored
from montbench.slurm.job import SCRIPT_NAME
from montbench.store.folder import RunFolder
from montbench.store.migrate import flags_of_job_script

_NAME = "command.json"


class LastCommand(Stored):
    verb: Literal["run", "submit"]
    flags: list[str] = Field(default=[])
    sbatch_options: list[str] = Field(default=[])

    def line(self, folder: RunFolder) -> str:
        options = ["--", *self.sbatch_options] if self.sbatch_options else []
        return shlex.join(
            ["montbench", self.verb, str(folder.spec_path), "--out", str(folder.path), *self.flags, *options]
        )

    def store(self, folder: RunFolder) -> None:
        folder.write_model(_NAME, self)


def last_command(folder: RunFolder) -> LastCommand:
    if (folder.path / _NAME).exists():
        return folder.read_model(_NAME, LastCommand)
    script = folder.path / SCRIPT_NAME
    return LastCommand(verb="submit", flags=flags_of_job_script(script)) if script.exists() else LastCommand(verb="run")
