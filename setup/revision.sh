#!/bin/sh
# Prints the commit that these sources come from, and then "modified" or "unmodified" if that is known.
# Run from the top folder.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
sources='common omp_pfios mpi_pshs peers library own_engines setup harness plots Makefile pyproject.toml'

# A copy that merely lies inside another repository has no .git of its own.
if [ -e .git ] && commit=$(git rev-parse --verify --quiet HEAD 2>/dev/null) &&
    changes=$(git --no-optional-locks status --porcelain --untracked-files=normal -- $sources); then
    [ -n "$changes" ] && echo "$commit modified" || echo "$commit unmodified"
elif [ -f setup/revision ]; then # a package, stamped by stamp_revision.py
    cat setup/revision
else
    archived='$Format:%H$' # git archive fills this in
    case $archived in *Format*) ;; *) echo "$archived" ;; esac
fi
