"""What built and ran a run's code, in words."""

from collections.abc import Iterator

from montbench.analysis.results import Results
from montbench.base.wording import listed
from montbench.machine.description import Machine
from montbench.machine.facts import machine_facts
from montbench.spec.schema import Experiment
from montbench.store.folder import StoredRun
from montbench.vocabulary.values import DEFAULT_TOOLCHAIN

_FILE_OF_PEER = {"peer:gmp": "gmp", "peer:openssl": "crypto"}


def _libraries(machine: Machine, toolchain: str) -> str:
    record = machine.toolchain(toolchain)
    versions = record.libraries | {"gmp": record.gmp_in_words, "gmp_code": "", "gmp_built_for": ""}
    return listed(list(filter(None, versions.values())) or ["no libraries"])


def builds_in_words(results: Results) -> str:
    machine, spec = results.run.machine, results.run.spec
    used = sorted({row.point.settings.build for row in results.rows if row.status == "ok"}, reverse=True)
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
    if spec.own_engines:
        sentences.append(
            f"The source of {listed(spec.own_engines)} is the user's own, and was compiled in the same way."
        )
    return " ".join(sentences)


def _shared_libraries(run: StoredRun, experiment: Experiment) -> Iterator[str]:
    """Finds the toolchains that seem to differ in a peer or in their MPI, and do not."""
    peers = {_FILE_OF_PEER[engine] for engine in experiment.entrants if engine in _FILE_OF_PEER}
    has_ranks = any(engine.needs_launcher for engine in experiment.entrants)
    users: dict[tuple[str, str], list[str]] = {}
    for name in dict.fromkeys(build.toolchain for build in experiment.builds):
        for library_and_file in run.machine.toolchain(name).library_files.items():
            users.setdefault(library_and_file, []).append(name)
    for (library, file), names in users.items():
        wrappers = {run.spec.toolchain[name].mpicc if name else "" for name in names}
        if len(names) > 1 and (library in peers or (has_ranks and library.startswith("mpi") and len(wrappers) > 1)):
            yield f"Toolchains {listed([name or DEFAULT_TOOLCHAIN for name in names])} time the same library, {file}."


def provenance_caveats(run: StoredRun) -> Iterator[str]:
    if run.machine.modified or any(build.modified for build in run.machine.builds.values()):
        yield "montbench's own sources had been changed, so their commit does not say exactly what ran."
    for experiment in run.spec.experiment:
        yield from _shared_libraries(run, experiment)


def facts_to_compare(run: StoredRun) -> dict[str, str]:
    """Returns all that can change a time."""
    machine, spec = run.machine, run.spec
    facts = {"machine": machine.label, "montbench": machine.montbench, "commit": machine.commit[:12]}
    for name, engine in machine.own_engines.items():
        facts[f"source of {name}"] = " ".join(f"{path} {digest[:12]}" for path, digest in engine.sources.items())
        facts[f"libs of {name}"] = spec.engine[name].libs if name in spec.engine else ""
    for key in ("seed", "calm", "samples", "min_time", "sampling_time", "extrapolate_from"):
        values = (getattr(experiment, key, None) for experiment in spec.experiment)
        used = dict.fromkeys(str(getattr(spec, key, ()) if value in (None, ()) else value) for value in values)
        facts[key] = listed(list(used))
    return facts | machine_facts(machine) | machine.environment


def facts_to_show(run: StoredRun) -> dict[str, str]:
    """Returns those, and what else a referee may ask."""
    machine, host = run.machine, run.machine.hosts[0]
    facts = {key: text for key, text in facts_to_compare(run).items() if not key.startswith("SHA-256")}
    facts |= {
        "commit": str(machine.revision),
        "started": machine.date,
        "hosts": ", ".join(dict.fromkeys(host.name for host in machine.hosts)),
        "architecture": host.architecture,
        "hardware threads of a host": str(len(host.cpus)),
        "CPU quota": f"{host.cpu_quota:g} cores" if host.cpu_quota else "",
        "load at the start": f"{host.load:.2f}",
        "Slurm job": machine.job_id or "",
    }
    facts |= {f"engine {name}": "; ".join(engine.commands.values()) for name, engine in machine.own_engines.items()}
    for name, build in machine.builds.items():
        hashes = ", ".join(f"{binary} {digest[:12]}" for binary, digest in build.sha256.items())
        parts = [build.command or build.flags, build.linked_with and f"linked with {build.linked_with}"]
        parts += [f"SHA-256: {hashes}", build.commit and f"from {build.revision}"]
        facts[f"build {name}"] = "; ".join(filter(None, parts))
    return {key: text for key, text in facts.items() if text}
