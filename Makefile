# make            the binaries and .venv/bin/montbench, installing what is missing
# make run        compare OpenMP pFIOS with MPI pSHS here (SPEC=name runs another sweep)
# make test       the tests; make test-slow: the slow rest, such as Slurm's; make lint: the linters and mypy
# make stress     100,000 products on every parallel engine under random delays, and 50 kills of the harness
# make fuzz       the three libFuzzer targets, for SECONDS=600 each. Needs clang
# make binaries   the C part alone. Takes BUILD=dir, WORD=32|64, OPT=-O0, CC, MPICC, HWLOC=no and CHECKED=1
# make install    the binaries, libmont, mont.h and mont.pc, into PREFIX (default /usr/local)
SPEC ?= default
# At most 8, since a login node has many cores and allows few processes.
JOBS ?= $(shell n=$$(nproc); echo $$((n < 8 ? n : 8)))
TEST_PROCESSES ?= 2
# Those of the user's pip settings that would install elsewhere, or only in part, are for other work.
PIP_INSTALL = env -u PIP_CONSTRAINT PIP_USER=0 PIP_DRY_RUN=0 PIP_NO_DEPS=0 PIP_REQUIRE_HASHES=0 \
    .venv/bin/python -I -m pip install --quiet --target= --prefix=.venv
# The tests start Python hundreds of times, so it must keep what it compiles.
PYTEST = env -u PYTHONDONTWRITEBYTECODE .venv/bin/python -m pytest $(PYTEST_FLAGS)

.PHONY: all binaries run test test-slow lint stress fuzz install clean
MAKEFLAGS += --no-print-directory
# .venv has all that it needs, and these are meant for other programs.
unexport PYTHONHOME PYTHONPATH PYTHONINSPECT
include setup/surroundings.mk

all: binaries .venv/.installed

binaries:
	@sh setup/install.sh c
	@$(MAKE) $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(JOBS)) -f setup/binaries.mk

.venv/bin/pip: | binaries
	@sh setup/install.sh python

.venv/.installed: pyproject.toml .venv/bin/pip
	@echo "installing the Python packages into .venv"
	@$(PIP_INSTALL) --editable .
	@touch $@

.venv/.installed-%: .venv/.installed
	@$(PIP_INSTALL) --editable '.[$*]'
	@touch $@

run: all
	@.venv/bin/montbench run '$(SPEC)'

test: all .venv/.installed-test
	$(PYTEST) -m "not slow and crowded"
	$(PYTEST) -m "not slow and not crowded" --numprocesses=$(TEST_PROCESSES) --dist=loadgroup

# One process more, since the tests of Slurm mostly wait.
test-slow: all .venv/.installed-test
	$(PYTEST) -m "slow and crowded"
	$(PYTEST) -m "slow and not crowded" --numprocesses=$$(($(TEST_PROCESSES) + 1)) --dist=loadgroup

lint: all .venv/.installed-lint
	@PATH="$$PWD/.venv/bin:$$PATH" sh .ci/lint

stress: all .venv/.installed-test
	MONTBENCH_STRESS=1 $(PYTEST) tests/stress

fuzz: binaries
	@$(MAKE) -j$(JOBS) -f tests/fuzz/fuzz.mk fuzz

install: binaries
	@$(MAKE) -f setup/library.mk install

clean:
	rm -rf build
