"""The environment variables that can change a time. They are recorded, and no others are."""

import re
from collections.abc import Mapping

FAR_SHARE = "MONTBENCH_FAR_SHARE"  # makes a checked build imitate a cloud host: see common/team/delay.h
_OF_THE_JOB = r"SLURM_(CLUSTER_NAME|JOB_PARTITION|JOB_NODELIST|JOB_CPUS_PER_NODE|CPU_BIND\w*|CPU_FREQ_REQ)"
_RELEVANT = re.compile(
    r"(G?OMP|KMP|LIBOMP|MPICH|MPIR_CVAR|(OMPI|PRTE|PMIX)_MCA|I_MPI|MV2|MVP|HYDRA|UCX|UCC|HCOLL|FI|PSM[23]?|HWLOC"
    r"|MALLOC|TCMALLOC|HUGETLB|OPENBLAS|MKL)_\w+"
    r"|LD_(PRELOAD|AUDIT|BIND_NOW)|GLIBC_TUNABLES|GMP_CPU_TYPE|OPENSSL_(ia32cap|armcap|CONF)"
    rf"|SLURM_MPI_TYPE|{FAR_SHARE}|{_OF_THE_JOB}"
)
_PRIVATE = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
# These differ from one job to the next, or no launch heeds them.
_NO_CONDITION = re.compile(rf"{_OF_THE_JOB}|OMP_NUM_THREADS|.*(precondition|uuid|tmpdir|session).*", re.IGNORECASE)


def recorded(environment: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in sorted(environment.items()) if _RELEVANT.fullmatch(k) and not _PRIVATE.search(k)}


def conditions_in(environment: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that all launches of a run must share."""
    return {name: value for name, value in recorded(environment).items() if not _NO_CONDITION.fullmatch(name)}
