#!/bin/sh
# Usage: probe.sh openmp|hwloc|gmp|crypto|mpi|exact|ranks
# Succeeds if a program that uses the named part compiles and links, and prints the flags that it needs,
# or for MPI the compiler command. The system's copy wins over the one in .deps.
#   exact  prints the flags that hold this compiler to exact floating point
#   ranks  succeeds if some MPI's launcher makes two ranks meet, and notes those that do not in build/mpi.broken
set -u
: "${CC:=cc}" "${CPPFLAGS:=}" "${LDFLAGS:=}"
# TMPDIR may be gone or full, and that must not pass for a missing package.
scratch=$({ mkdir -p build && mktemp -d build/probe.XXXXXX; } 2>/dev/null || mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' HUP INT TERM
broken=build/mpi.broken

# The shell that runs the compiler expands $PWD, so the checkout's path may hold spaces.
local_flags='-isystem .deps/include -L.deps/lib -Wl,-rpath,"$PWD/.deps/lib"'

write_program() { printf '#include <%s>\nint main(void) { return %s; }\n' "$1" "$2" >"$scratch/probe.c"; }
links() {
    eval "TMPDIR=\$scratch $1 $CPPFLAGS \"\$scratch/probe.c\" -o \"\$scratch/probe\" $LDFLAGS ${2:-}" >/dev/null 2>&1
}

library() {
    write_program "$1" "$2"
    for flags in "$3" "$(pkg-config --cflags --libs "$4" 2>/dev/null)" "$local_flags $3"; do
        links "$CC" "$flags" && echo "$flags" && exit 0
    done
    exit 1
}

exact() {
    accepts() { $CC -Werror "$@" -fsyntax-only -x c /dev/null 2>/dev/null && printf '%s ' "$*"; }
    accepts -fp-model=precise # Intel's compilers use fast maths by default
    accepts -fno-single-precision-constant
    accepts -msse2 -mfpmath=sse # the x87 unit rounds twice
    echo -fno-fast-math -fno-unsafe-math-optimizations -ffp-contract=off
}

# Debian gives each MPI's wrapper a suffix, and Fedora keeps them off PATH. On a Cray, cc itself is the wrapper.
wrappers() {
    [ -z "${MPICC:-}" ] || { echo "$MPICC" && return; }
    printf '%s\n' mpicc "$CC" .deps/bin/mpicc mpicc.mpich mpicc.openmpi \
        /usr/lib64/mpich/bin/mpicc /usr/lib64/openmpi/bin/mpicc
}

# Prints the command with which $1 builds the program, given the flags in $2. A wrapper keeps its own compiler,
# unless that is missing, as conda's is, or the user chose another.
command_of() {
    command -v "${1%% *}" >/dev/null || [ -n "${MPICC:-}" ] || return
    { [ "$CC" = cc ] || [ "$CC" = "$1" ]; } && links "$1" "${2:-}" && echo "$1" && return
    links "MPICH_CC='$CC' OMPI_CC='$CC' I_MPI_CC='$CC' $1" "${2:-}" && echo "MPICH_CC='$CC' OMPI_CC='$CC' I_MPI_CC='$CC' $1"
}

mpi() {
    write_program mpi.h 'MPI_Init(0, 0)'
    { wrappers | grep -vxFf $broken 2>/dev/null; wrappers; } | {
        while read -r wrapper; do command_of "$wrapper" && exit 0; done
        exit 1
    }
}

# As launchers_beside in harness/montbench/machine/launcher.py finds them.
launchers_of() {
    named=$(command -v "$1")
    for path in "$(realpath "$named")" "$named"; do
        case ${path##*/} in *mpicc*) printf '%s\n' "${path%mpicc*}mpiexec${path##*mpicc}" ;; esac
    done
    printf '%s\n' mpiexec mpirun
}

two_ranks_meet() {
    launchers_of "$1" | {
        while read -r launcher; do
            OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
                PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
                timeout --kill-after=2 30 "$launcher" -n 2 "$scratch/probe" </dev/null 2>/dev/null |
                grep '2 ranks met' >/dev/null && exit 0
        done
        exit 1
    }
}

ranks() {
    cat >"$scratch/probe.c" <<'C'
#include <mpi.h>
#include <stdio.h>
int main(void) {
    int one = 1, count = 0;
    MPI_Init(0, 0);
    MPI_Allreduce(&one, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d ranks met\n", count);
    fflush(stdout);
    return MPI_Finalize();
}
C
    rm -f $broken
    wrappers | {
        while read -r wrapper; do
            command_of "$wrapper" "$(sh setup/rpath.sh "$wrapper")" >/dev/null || continue
            two_ranks_meet "$wrapper" && exit 0
            echo "$wrapper" >>$broken
        done
        exit 1
    }
}

case $1 in
openmp) write_program omp.h 'omp_get_max_threads()' && links "$CC" -fopenmp && echo -fopenmp ;;
hwloc) library hwloc.h 'hwloc_get_api_version() + HWLOC_OBJ_L1CACHE' -lhwloc hwloc ;; # L1CACHE came with hwloc 2
gmp) library gmp.h '*gmp_version' -lgmp gmp ;;
crypto) library openssl/bn.h '!BN_lebin2bn(0, 0, 0)' -lcrypto libcrypto ;;
mpi | exact | ranks) $1 ;;
*) exit 2 ;;
esac
