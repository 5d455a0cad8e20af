#!/bin/sh
# Usage: install.sh c|python
# Installs what is missing for that part: by apt as root, from conda-forge into .deps where a conda tool
# exists, else by sudo. Otherwise prints the command that would do it, and fails if the part cannot do without.
set -u
[ -n "${CC:-}" ] || command -v cc >/dev/null || export CC="$PWD/.deps/bin/cc"

find_python() {
    for python in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11 python3.10 .deps/bin/python3; do
        "$python" -I -c 'import sys, ensurepip, venv; sys.exit(sys.version_info < (3, 10))' 2>/dev/null && return 0
    done
    return 1
}

# There the site's MPI is the right one, though its ranks may start only inside a job.
is_on_a_cluster() {
    [ -n "${CRAYPE_VERSION:-}${SLURM_JOB_ID:-}${PBS_JOBID:-}" ] || [ -n "$(timeout 3 sinfo --noheader 2>/dev/null)" ]
}

# Fills apt, dnf and conda with the names of the missing packages.
lacks() { apt="$apt $2" dnf="$dnf $3" conda="$conda $4" && [ "$1" = optional ] || required=yes; }
survey() {
    apt='' dnf='' conda='' required=no
    if [ "$part" = python ]; then
        find_python || lacks required 'python3 python3-venv' python3.12 'python=3.12'
        return
    fi
    sh setup/probe.sh openmp >/dev/null || lacks required 'gcc libc6-dev' gcc c-compiler
    if ! sh setup/probe.sh mpi >/dev/null; then
        command -v "${MPICC:-mpicc}" >/dev/null || lacks required 'mpich libmpich-dev' mpich-devel mpich
    elif ! is_on_a_cluster && ! sh setup/probe.sh ranks; then
        echo "montbench: $(head -n 1 build/mpi.broken) builds MPI programs, but no launcher makes two of their ranks meet" >&2
        [ -n "${MPICC:-}" ] || lacks optional 'openmpi-bin libopenmpi-dev' openmpi-devel mpich
    fi
    sh setup/probe.sh hwloc >/dev/null || lacks optional libhwloc-dev hwloc-devel libhwloc
    sh setup/probe.sh gmp >/dev/null || lacks optional libgmp-dev gmp-devel gmp
    command -v m4 >/dev/null || [ -x .deps/bin/m4 ] || lacks optional m4 m4 m4 # to build GMP for this CPU
    sh setup/probe.sh crypto >/dev/null || lacks optional libssl-dev openssl-devel openssl
}

by_apt() { # the arguments precede each command
    command -v apt-get >/dev/null || return
    echo "montbench: installing$apt by ${1:+$1 }apt-get" >&2
    "$@" apt-get update -qq
    # shellcheck disable=SC2086
    "$@" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $apt >&2
}

by_conda() {
    for tool in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" ''; do
        command -v "$tool" >/dev/null && break
    done
    [ -n "$tool" ] || return
    echo "montbench: installing$conda from conda-forge into .deps" >&2
    verb=create
    [ "${tool##*/}" != conda ] || verb='create --no-default-packages'
    [ ! -d .deps/conda-meta ] || verb=install
    # The user's settings say how to reach conda-forge. Their channels, pins and platform are for other work.
    # shellcheck disable=SC2086
    env -u CONDA_SUBDIR -u MAMBA_PLATFORM CONDA_DRY_RUN=false MAMBA_DRY_RUN=false \
        "$tool" $verb --yes --quiet --no-pin --prefix "$PWD/.deps" --override-channels --channel conda-forge $conda >&2
}

by_sudo() {
    command -v sudo >/dev/null && { [ -t 0 ] || sudo -n true 2>/dev/null; } && by_apt sudo
}

as_root() { [ "$(id -u)" = 0 ] && by_apt; }

part=$1
# This machine's packages are of no use to a cross compiler.
target=$(${CC:-cc} -dumpmachine 2>/dev/null) && own=$(cc -dumpmachine 2>/dev/null) &&
    [ "$part" = c ] && [ "${target%%-*}" != "${own%%-*}" ] && exit 0
survey
# A second MPI from apt would take over the system's mpicc, so conda then comes first.
case $apt in *openmpi*) ways='by_conda as_root by_sudo' ;; *) ways='as_root by_conda by_sudo' ;; esac
for way in $ways; do
    [ -n "$apt" ] || break
    $way && survey
done

if [ -n "$apt" ]; then
    if command -v apt-get >/dev/null; then remedy="sudo apt-get install$apt"
    elif command -v dnf >/dev/null; then remedy="sudo dnf install$dnf"
        # These packages put mpicc on PATH only through a module.
        for mpi in mpich openmpi; do
            case $dnf in *$mpi*) remedy="$remedy && . /etc/profile.d/modules.sh && module load mpi/$mpi-$(uname -m)" ;; esac
        done
    else remedy="conda create --prefix .deps --channel conda-forge$conda"; fi
    [ $required = yes ] && echo "montbench: cannot go on without packages that it could not install." >&2
    [ $required = no ] && echo "montbench: going on without optional packages that it could not install." >&2
    printf 'On a cluster, load the modules that provide them. Otherwise run:\n\n    %s\n\n' "$remedy" >&2
    [ $required = no ] || exit 1
fi
[ "$part" = c ] || { find_python && "$python" -I -m venv .venv; }
