"""What built and ran a run's code, in words."""

from collections.abc import Iterator

from montbench.analysis.results import Results
from montbench.base.wording import listed
from montbench.machine.description import Machine
from montbench.spec.schema import Experiment
from montbench.vocabulary.engines import MPI, runtime_of
from montbench.vocabulary.values import DEFAULT_TOOLCHAIN

_FILE_OF_PEER = {"peer:gmp": "gmp", "peer:openssl": "crypto"}


def _libraries(machine: Machine, toolchain: str) -> str:
    versions = machine.toolchain(toolchain).libraries
    return listed([f"GMP {text}" if name == "gmp" else text for name, text in versions.items()] or ["no libraries"])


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
    has_ranks = MPI in map(runtime_of, experiment.entrants)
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
