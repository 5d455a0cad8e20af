#!/bin/sh
# Usage: rpath.sh WRAPPER
# conda's and Fedora's MPI wrappers leave it to us to say where their libraries are. Prints that flag, quoted for a shell.
prefix=$(realpath -s "$(dirname "$(command -v "$1")")/..")
case $prefix in /usr/lib64/*) ;; *) [ -d "$prefix/conda-meta" ] || exit 0 ;; esac
echo "'-Wl,-rpath,$(printf %s "$prefix" | sed "s/'/'\\\\''/g")/lib'"
