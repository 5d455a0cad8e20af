"""What run, submit and trace all do before their first launch: check the folder, build the binaries, examine the
machine, compile the user's own engines, and take the folder."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from montbench.base.process import Runner
from montbench.machine.build import build, prebuilt
from montbench.machine.description import Host, Machine
from montbench.machine.gmp import TunedGmp, check_source, tuned_gmp
from montbench.machine.launcher import Launcher
from montbench.machine.site import Site, first_of_each_toolchain, libraries_under, survey
from montbench.plan.expand import make_plan
from montbench.plan.goal import Goal
from montbench.plan.needs import builds_of, tools_of, uses_runtime, wants_tuned_gmp
from montbench.spec.load import SpecFile
from montbench.spec.schema import Spec
from montbench.spec.variables import choosing_libraries
from montbench.store.engines import as_declared, drafted, engine_records, keep, sources_of
from montbench.store.folder import RunFolder, StoredRun
from montbench.store.resume import check_engines, check_spec, restore_variables
from montbench.vocabulary.engines import HYBRID, MPI, SMPI


@dataclass(frozen=True)
class Options:
    launcher: Launcher | None = None
    nodes: int | None = None
    prebuilt: Path | None = None
    gmp_source: Path | None = None
    is_dry_run: bool = False
    starts_ranks: bool = True
    """A login node starts none. It does build GMP, since a compute node may lack the network."""


@dataclass(frozen=True)
class Prepared:
    given: SpecFile
    """It is checked against what its own engines have declared."""
    folder: RunFolder
    site: Site
    runner: Runner
    drafted_engines: RunFolder | None
    """It is None if the run folder has them already."""

    def run_so_far(self, machine: Machine, goal: Goal) -> StoredRun:
        if self.folder.has_started:
            return replace(self.folder.read(), goal=goal)
        return StoredRun(self.given.spec, machine, make_plan(self.given.spec, machine, goal.launches), goal)

    @contextlib.contextmanager
    def folder_taken(self) -> Iterator[None]:
        """Locks the folder, which then has the spec and its engines. Nothing is written there before this."""
        with self.folder.locked():
            check_spec(self.folder, self.given)  # another run may have come first
            if not self.folder.spec_path.exists():
                self.folder.write("spec.toml", self.given.text)
            if self.drafted_engines and not self.folder.has_started:
                keep(self.folder, self.drafted_engines)
            yield


def _gmp_finder(spec: Spec, folder: RunFolder, options: Options, runner: Runner) -> Callable[[Host], TunedGmp | None]:
    """A run that has started keeps the GMP that it has."""
    source = options.gmp_source
    is_wanted = wants_tuned_gmp(spec, has_source=bool(source))
    if source:
        check_source(source)
    elif folder.has_started:
        stored = folder.read_model("machine.json", Machine)
        is_wanted = stored.has_tuned_gmp
        if is_wanted and Path(stored.library_files["gmp"]).exists():
            return lambda host: TunedGmp(Path(stored.library_files["gmp"]).parent)
    return lambda host: tuned_gmp(runner, host, source, may_build=not options.is_dry_run) if is_wanted else None


def _build_and_survey(spec: Spec, folder: RunFolder, options: Options, runner: Runner) -> Site:
    find_gmp, variants = _gmp_finder(spec, folder, options, runner), builds_of(spec)
    if options.is_dry_run and not folder.has_started and not spec.own_engines:
        variants = first_of_each_toolchain(variants)
    if options.prebuilt:
        binaries = prebuilt(options.prebuilt, variants, spec.toolchain)
    else:
        binaries = build(variants, spec.toolchain)
    site = survey(
        runner,
        binaries,
        variants,
        wants_mpi=options.starts_ranks and uses_runtime(spec, MPI, SMPI, HYBRID),
        tools=tools_of(spec),
        launcher=options.launcher,
        nodes=options.nodes,
        find_gmp=find_gmp,
        near=folder.path,
    )
    for variables in choosing_libraries(spec):
        site.machine.library_hashes |= libraries_under(runner, site, variants[0], variables)
    return site


@contextlib.contextmanager
def prepare(given: SpecFile, folder: RunFolder, options: Options) -> Iterator[Prepared]:
    """The quick checks come before any slow build."""
    check_spec(folder, given)
    is_submitted = options.prebuilt == folder.path / "prebuilt"
    has_engines = folder.has_started or is_submitted
    if has_engines:
        check_engines(folder, given)
    else:
        for source in sources_of(given):
            source.check()
    if folder.has_started:
        restore_variables(folder)

    with Runner() as runner, contextlib.ExitStack() as stack:
        site = _build_and_survey(given.spec, folder, options, runner)
        draft = None
        if given.spec.own_engines and not has_engines:
            draft = stack.enter_context(drafted(runner, given, site.binaries, folder.path))
        given = as_declared(given, draft or folder)
        site.machine.own_engines = engine_records(runner, given, site.binaries, draft or folder)
        yield Prepared(given, folder, site, runner, draft)
