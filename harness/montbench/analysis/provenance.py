"""What built and ran a run's code, in words."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from montbench.analysis.results import Results
from montbench.base.wording import listed
from montbench.machine.description import Machine, of_toolchain
from montbench.spec.schema import Experiment
from montbench.store.folder import StoredRun
from montbench.vocabulary.engines import GMP, Engine
from montbench.vocabulary.values import DEFAULT_TOOLCHAIN

GmpCode = Literal["tuned", "system", ""]
_FILE_OF_PEER = {"peer:gmp": "gmp", "peer:openssl": "crypto"}


def _libraries(machine: Machine, toolchain: str) -> str:
    record = machine.toolchain(toolchain)
    versions = record.libraries | {"gmp": record.gmp_in_words, "gmp_code": "", "gmp_built_for": ""}
    return listed(list(filter(None, versions.values())) or ["no libraries"])


def gmp_code(results: Results, engines: Iterable[Engine]) -> GmpCode:
    """Of the GMP that any of these engines runs on. An own engine that wraps one is never given the tuned one."""
    machine, engines = results.run.machine, list(engines)
    own = filter(None, (machine.own_engines.get(engine.alg.name) for engine in engines))
    if any(Path(file).name.startswith("libgmp.") for engine in own for file in engine.library_files):
        return "system"
    return "" if GMP not in engines else "tuned" if machine.has_tuned_gmp else "system"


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
    has_ranks = any(each.needs_launcher for each in experiment.entrants)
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


def facts_to_compare(run: StoredRun) -> dict[str, str]:
    """All that can change a time."""
    machine, spec = run.machine, run.spec
    facts = {"machine": machine.label, "montbench": machine.montbench, "commit": machine.commit[:12]}
    for name in ("", *machine.toolchains):
        build = machine.first_build(name)
        facts |= of_toolchain(name, {"compiler": build.compiler, "flags": build.flags})
    for name, engine in machine.own_engines.items():
        facts[f"source of {name}"] = " ".join(f"{path} {digest[:12]}" for path, digest in engine.sources.items())
        facts[f"libs of {name}"] = spec.engine[name].libs if name in spec.engine else ""
    for key in ("seed", "calm", "samples", "min_time", "sampling_time", "extrapolate_from"):
        values = (getattr(e, key, None) for e in spec.experiment)
        used = dict.fromkeys(str(getattr(spec, key, ()) if value in (None, ()) else value) for value in values)
        facts[key] = listed(list(used))
    return facts | machine.hardware | machine.software | machine.launchers_by_use | machine.environment


def facts_to_show(run: StoredRun) -> dict[str, str]:
    """Those, and what else a referee may ask."""
    machine, host = run.machine, run.machine.hosts[0]
    facts = {key: text for key, text in facts_to_compare(run).items() if not key.startswith("SHA-256")}
    facts |= {
        "commit": str(machine.revision),
        "started": machine.date,
        "hosts": ", ".join(dict.fromkeys(each.name for each in machine.hosts)),
        "architecture": host.architecture,
        "hardware threads of a host": str(len(host.cpus)),
        "CPU quota": f"{host.cpu_quota:g} cores" if host.cpu_quota else "",
        "load at the start": f"{host.load:.2f}",
        "Slurm job": machine.job_id or "",
    }
    facts |= {f"engine {name}": "; ".join(own.commands.values()) for name, own in machine.own_engines.items()}
    for name, build in machine.builds.items():
        hashes = ", ".join(f"{binary} {digest[:12]}" for binary, digest in build.sha256.items())
        parts = [build.command or build.flags, build.linked_with and f"linked with {build.linked_with}"]
        parts += [f"SHA-256: {hashes}", build.commit and f"from {build.revision}"]
        facts[f"build {name}"] = "; ".join(filter(None, parts))
    return {key: text for key, text in facts.items() if text}
