#!/bin/sh
# Usage: probe.sh openmp|hwloc|gmp|crypto|mpi
# Succeeds if a program that uses the named part compiles and links, and prints the flags that it needs,
# or for MPI the compiler command. The system's copy wins over the one in .deps.
set -u
: "${CC:=cc}" "${CPPFLAGS:=}" "${LDFLAGS:=}"
scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT

# The shell that runs the compiler expands $PWD, so the checkout's path may hold spaces.
local_flags='-isystem .deps/include -L.deps/lib -Wl,-rpath,"$PWD/.deps/lib"'

write_program() { printf '#include <%s>\nint main(void) { return %s; }\n' "$1" "$2" >"$scratch/probe.c"; }
links() { eval "$1 $CPPFLAGS \"\$scratch/probe.c\" -o \"\$scratch/probe\" $LDFLAGS ${2:-}" >/dev/null 2>&1; }

library() {
    write_program "$1" "$2"
    for flags in "$3" "$(pkg-config --cflags --libs "$4" 2>/dev/null)" "$local_flags $3"; do
        links "$CC" "$flags" && echo "$flags" && exit 0
    done
    exit 1
}

mpi() {
    write_program mpi.h 'MPI_Init(0, 0)'
    wrapper=${MPICC:-mpicc}
    [ -n "${MPICC:-}" ] || command -v mpicc >/dev/null || wrapper=.deps/bin/mpicc
    # A wrapper keeps its own compiler, unless that is missing, as conda's is, or the user chose another.
    with_ours="MPICH_CC='$CC' OMPI_CC='$CC' $wrapper"
    [ "$CC" = cc ] && links "$wrapper" && echo "$wrapper" && exit 0
    links "$with_ours" && echo "$with_ours" && exit 0
    exit 1
}

case $1 in
openmp) write_program omp.h 'omp_get_max_threads()' && links "$CC" -fopenmp && echo -fopenmp ;;
hwloc) library hwloc.h 'hwloc_get_api_version() + HWLOC_OBJ_L1CACHE' -lhwloc hwloc ;; # L1CACHE came with hwloc 2
gmp) library gmp.h '*gmp_version' -lgmp gmp ;;
crypto) library openssl/bn.h '!BN_lebin2bn(0, 0, 0)' -lcrypto libcrypto ;;
mpi) mpi ;;
*) exit 2 ;;
esac
