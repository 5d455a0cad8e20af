"""What built and ran a run's code, in words."""

from collections.abc import Iterator

from montbench.analysis.results import Result, Results
from montbench.base.wording import listed
from montbench.machine.description import Machine
from montbench.spec.schema import Experiment
from montbench.spec.variables import CHOOSE_LIBRARIES
from montbench.vocabulary.engines import alg_of, needs_launcher
from montbench.vocabulary.peers import GMP_CAVEATS, GmpCode
from montbench.vocabulary.values import DEFAULT_TOOLCHAIN

_FILE_OF_PEER = {"peer:gmp": "gmp", "peer:openssl": "crypto"}


def _libraries(machine: Machine, toolchain: str) -> str:
    record = machine.toolchain(toolchain)
    versions = record.libraries | {"gmp": record.gmp_in_words, "gmp_code": ""}
    return listed(list(filter(None, versions.values())) or ["no libraries"])


def gmp_code(results: Results, result: Result) -> GmpCode:
    """Of the GMP that enters this point's time or speedup. Empty if none does, or if the CPU has no mulx."""
    machine, spec, point = results.run.machine, results.run.spec, result.point
    record = machine.toolchain(point.settings.build.toolchain)
    engines = point.engine, spec.by_name[point.experiment].baseline
    own = [machine.own_engines.get(alg_of(engine).name) for engine in engines]
    wraps_it = any(record.library_files.get("gmp") in engine.library_files for engine in own if engine)
    if not ("peer:gmp" in engines or wraps_it) or "adx" not in machine.hosts[0].kernels:
        return ""
    code = record.libraries.get("gmp_code")
    if not code or any(name in CHOOSE_LIBRARIES for name, _ in point.settings.env):
        return "unknown"
    return "tuned" if code == "tuned" else "generic"


def builds_in_words(results: Results) -> str:
    machine, spec = results.run.machine, results.run.spec
    used = sorted({result.point.settings.build for result in results if result.status == "ok"}, reverse=True)
    sentences = []
    for name in sorted({build.toolchain for build in used} or {""}):
        how = dict.fromkeys(f"{build.word}-bit words at {build.opt}" for build in used if build.toolchain == name)
        flags = f" (flags: {spec.toolchain[name].cflags})" if name and spec.toolchain[name].cflags else ""
        opening = f"In toolchain {name or DEFAULT_TOOLCHAIN}, the" if machine.toolchains else "The"
        sentences.append(
            f"{opening} code was compiled by {machine.first_build(name).compiler} with "
            f"{listed(list(how) or ['no variant that ran'])}{flags}, and used {_libraries(machine, name)}."
        )
    if machine.toolchains:
        sentences.append("Each toolchain has its own baseline, and toolchains are compared by their times.")
    if own := spec.own_engines:
        sentences.append(f"The source of {listed(own)} is the user's own, and was compiled in the same way.")
    return " ".join(sentences)


def _shared_libraries(results: Results, experiment: Experiment) -> Iterator[str]:
    """Where toolchains that seem to differ in a peer or in their MPI do not."""
    machine, toolchains = results.run.machine, results.run.spec.toolchain
    peers = {_FILE_OF_PEER[engine] for engine in experiment.entrants if engine in _FILE_OF_PEER}
    has_ranks = any(map(needs_launcher, experiment.entrants))
    users: dict[tuple[str, str], list[str]] = {}
    for name in dict.fromkeys(build.toolchain for build in experiment.builds):
        for library_and_file in machine.toolchain(name).library_files.items():
            users.setdefault(library_and_file, []).append(name)
    for (library, file), names in users.items():
        wrappers = {toolchains[name].mpicc if name else "" for name in names}
        if len(names) > 1 and (library in peers or (has_ranks and library.startswith("mpi") and len(wrappers) > 1)):
            yield f"Toolchains {listed([name or DEFAULT_TOOLCHAIN for name in names])} time the same library, {file}."


def provenance_caveats(results: Results) -> Iterator[str]:
    machine = results.run.machine
    if machine.modified or any(build.modified for build in machine.builds.values()):
        yield "montbench's own sources had been changed, so their commit does not say exactly what ran."
    raced = {(gmp_code(results, r), r.point.settings.build.toolchain) for r in results if r.status == "ok"}
    for code, name in sorted(raced):
        if code in GMP_CAVEATS:
            yield f"Toolchain {name or DEFAULT_TOOLCHAIN}: " * bool(machine.toolchains) + GMP_CAVEATS[code]
    yield from dict.fromkeys(said for e in results.run.spec.experiment for said in _shared_libraries(results, e))


def facts_to_compare(machine: Machine) -> dict[str, str]:
    facts = {"machine": machine.label, "governor": machine.hosts[0].governor, "montbench": machine.montbench}
    facts["commit"] = machine.commit[:12]
    for name in ("", *machine.toolchains):
        build = machine.first_build(name)
        own = {"compiler": build.compiler, "flags": build.flags} | machine.toolchain(name).libraries
        facts |= {f"{key} of toolchain {name}" if name else key: value for key, value in own.items()}
    for name, engine in machine.own_engines.items():
        facts[f"source of {name}"] = " ".join(f"{path} {digest[:12]}" for path, digest in engine.sources.items())
    return facts | machine.environment
