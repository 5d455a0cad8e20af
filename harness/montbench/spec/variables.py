"""Variables in a spec's `env` that would put a label on a time without having caused it."""

import re
from collections.abc import Iterable

from montbench.base.errors import UsageError
from montbench.spec.schema import Experiment, Spec
from montbench.vocabulary.values import CLOCK_REQUEST, Environment

BINDS_THREADS = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
_DECIDED_BY_A_KEY = dict.fromkeys(BINDS_THREADS, "placement") | {"OMP_NUM_THREADS": "cores"}
_READ_BY_THE_BUILD = re.compile(
    r"((MPICH|OMPI|I_MPI)_|MPI)?(CC|CXX|FC|CPP|LD|AS|AR|LIBS|LDLIBS|(C|CXX|CPP|LD|AS|F)FLAGS)"
    r"|OPT|WORD|CHECKED|HWLOC|BUILD|MAKEFLAGS|CPATH|C_INCLUDE_PATH|LIBRARY_PATH|LD_RUN_PATH|PKG_CONFIG_PATH"
)
CHOOSE_LIBRARIES = ("LD_LIBRARY_PATH", "LD_PRELOAD")


def _tables(experiments: Iterable[Experiment]) -> list[Environment]:
    """Returns each different table of variables that they have."""
    return list(dict.fromkeys(table for experiment in experiments for table in experiment.values_of("env")))


def variables_in(experiments: Iterable[Experiment]) -> list[str]:
    return list(dict.fromkeys(name for table in _tables(experiments) for name, _ in table))


def choosing_libraries(spec: Spec) -> list[Environment]:
    return [table for table in _tables(spec.experiment) if any(name in CHOOSE_LIBRARIES for name, _ in table)]


def refuse_build_variables(spec: Spec) -> None:
    """Only a new run is refused. A stored one gets a caveat."""
    for name in variables_in(spec.experiment):
        if _READ_BY_THE_BUILD.fullmatch(name):
            raise UsageError(
                f"env sets {name}, which only a build reads, so every variant would time the same binary. Sweep `opt`, "
                "`word` or `toolchain` instead"
            )
        if name == CLOCK_REQUEST:
            raise UsageError(f"env sets {name}, which would change the clock for ranks and not for their baseline")


def variable_caveats(spec: Spec) -> list[str]:
    notes = []
    for name in variables_in(spec.experiment):
        if name in _DECIDED_BY_A_KEY:
            notes.append(f"The spec sets {name}, which changes nothing: `{_DECIDED_BY_A_KEY[name]}` decides.")
        elif _READ_BY_THE_BUILD.fullmatch(name):
            notes.append(f"The spec sets {name}, which changes nothing: all its variants timed the same binaries.")
        elif name in CHOOSE_LIBRARIES:
            notes.append(f"The spec sets {name}. The recorded versions are those of the libraries found without it.")
    return notes
