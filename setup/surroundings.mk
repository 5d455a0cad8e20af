# Keeps out of the build what the user's shell has set for other purposes.

# conda's compilers export the system's name as BUILD.
ifeq ($(origin BUILD)$(findstring -linux-,$(BUILD))$(findstring /,$(BUILD)),environment-linux-)
BUILD := build
endif

# A TMPDIR that is left from an ended job stops clang and MPI launchers.
ifneq ($(shell test -d "$${TMPDIR:-/}" && test -w "$${TMPDIR:-/tmp}" || echo unusable),)
override TMPDIR := /tmp
export TMPDIR
endif
