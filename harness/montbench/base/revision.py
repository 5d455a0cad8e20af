"""The commit that some sources come from, and whether they have been changed since."""

from typing import NamedTuple

from montbench import __version__
from montbench.base.process import ask
from montbench.base.resources import ROOT


class Revision(NamedTuple):
    commit: str = ""
    modified: bool | None = None
    """It is None if that cannot be told, as in an archive with no history."""

    @staticmethod
    def parse(line: str) -> "Revision":
        """Reads what setup/revision.sh prints."""
        commit, _, state = line.strip().partition(" ")
        return Revision(commit, state == "modified" if state else None)

    @property
    def version(self) -> str:
        return f"{__version__}+modified" if self.modified else __version__

    @property
    def full_version(self) -> str:
        """This is one word, with the commit in it."""
        if not self.commit:
            return self.version
        return f"{__version__}+{self.commit[:12]}" + (".modified" if self.modified else "")

    def __str__(self) -> str:
        state = {True: ", with changes to its sources", False: "", None: ", not checked for changes"}[self.modified]
        return f"commit {self.commit[:12]}{state}" if self.commit else "an unknown commit"


def own_revision() -> Revision:
    return Revision.parse(ask(["sh", "-c", 'cd "$0" && sh setup/revision.sh', str(ROOT)], 60))
