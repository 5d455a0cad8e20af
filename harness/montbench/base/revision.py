"""The commit that some sources come from, and whether they have been changed since."""

from typing import NamedTuple

from montbench import __version__
from montbench.base.process import ask
from montbench.base.resources import ROOT


class Revision(NamedTuple):
    commit: str = ""
    modified: bool | None = None
    """None if that cannot be told, as in an archive with no history."""

    @staticmethod
    def parse(line: str) -> "Revision":
        """What setup/revision.sh prints."""
        commit, _, state = line.strip().partition(" ")
        return Revision(commit, state == "modified" if state else None)

    @property
    def version(self) -> str:
        return __version__ + "+modified" * bool(self.modified)

    @property
    def full_version(self) -> str:
        """One word, with the commit."""
        parts = filter(None, [self.commit[:12], "modified" * bool(self.modified)])
        return "+".join(filter(None, [__version__, ".".join(parts)]))

    def __str__(self) -> str:
        state = {True: ", with changes to its sources", False: "", None: ", not checked for changes"}[self.modified]
        return f"commit {self.commit[:12]}{state}" if self.commit else "an unknown commit"


def own_revision() -> Revision:
    return Revision.parse(ask(["sh", "-c", 'cd "$0" && sh setup/revision.sh', str(ROOT)], 60))
