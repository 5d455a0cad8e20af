"""A hook for hatch, which stamps a package with the commit that it is built from."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StampRevision(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable" or Path(self.root, "setup", "revision").exists():
            return
        self._scratch = tempfile.TemporaryDirectory()
        stamp = Path(self._scratch.name, "revision")
        stamp.write_bytes(subprocess.check_output(["sh", "setup/revision.sh"], cwd=self.root))
        build_data["force_include"][str(stamp)] = "setup/revision"
