"""machine.json: where a run was measured, and with what."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, model_validator

from montbench.base.files import Stored
from montbench.base.revision import Revision
from montbench.base.wording import counted
from montbench.machine.variables import FAR_SHARE
from montbench.vocabulary.engines import SYSTEM_GMP, Declared, OwnEngines
from montbench.vocabulary.values import CLOCK_REQUEST


class Cpu(BaseModel):
    """One hardware thread. A higher kind is a faster core."""

    number: int
    core: int
    cache: int = 0
    """It is equal for those that share a level 3 cache."""
    cluster: int = 0
    """It is equal for those that share a level 2 cache."""
    numa: int = 0
    socket: int = 0
    kind: int = 0
    grade: int = 0
    """Finer than the kind: equal cores may differ in their highest clock."""
    allowed: bool = True
    """By the job's cgroup."""
    usable: bool = True


class Host(BaseModel):
    name: str
    cpu_model: str = ""
    cpu_id: str = ""
    architecture: str = ""
    system: str = ""
    release: str = ""
    boot_id: str = ""
    governor: str = ""
    load: float = 0
    cpu_quota: float | None = None
    synthetic: bool = False
    kinds_unranked: bool = False
    word_product_ns: float = 1.5
    kernels: list[str] = ["portable"]
    cpus_past_limit: int = 0
    cpus: Annotated[list[Cpu], Field(min_length=1)]

    @property
    def cores(self) -> int:
        """All that it has, usable or not."""
        return len({cpu.core for cpu in self.cpus})

    @property
    def cpu_name(self) -> str:
        name = " ".join(self.cpu_model.split()) or f"{self.architecture} CPU"
        # A virtual machine often hides the model number, and then only family and model tell CPUs apart.
        return f"{name} ({self.cpu_id})" if self.cpu_id and not re.search(r"\d", self.cpu_model) else name


class Description(BaseModel):
    """What a binary's `machine` command prints."""

    compiler: str
    flags: str
    command: str = ""
    linked_with: str = ""
    mpi_wrapper: str = ""
    engine_compiler: str = ""
    libraries: dict[str, str]
    library_files: list[str] = []
    engine: Declared | None = None
    hosts: list[Host]


def descriptions_in(records: list[str]) -> list[Description]:
    """Returns none if any is malformed."""
    try:
        return [Description.model_validate(json.loads(record)) for record in records]
    except ValueError:
        return []


class _FromSources(BaseModel):
    commit: str = ""
    modified: bool | None = None

    @property
    def revision(self) -> Revision:
        return Revision(self.commit, self.modified)


class BuildRecord(_FromSources):
    toolchain: str = ""
    """Empty for the default one."""
    compiler: str = ""
    flags: str = ""
    command: str = ""
    linked_with: str = ""
    mpi_wrapper: str = ""
    sha256: dict[str, str] = {}


class ToolchainRecord(BaseModel):
    libraries: dict[str, str] = {}
    library_files: dict[str, str] = {}
    """Those that the binaries really loaded."""
    library_hashes: dict[str, str] = {}
    """The start of the SHA-256 of every shared library that they loaded, by its name."""
    launchers: dict[str, str] = {}

    @property
    def gmp_in_words(self) -> str:
        if cpu := self.libraries.get("gmp_built_for"):
            return f"GMP {self.libraries['gmp']}, built for this CPU (as {cpu})"
        return f"{SYSTEM_GMP} {self.libraries['gmp']}" if "gmp" in self.libraries else ""


def of_toolchain(name: str, facts: dict[str, str]) -> dict[str, str]:
    return {f"{key} of toolchain {name}" if name else key: value for key, value in facts.items()}


class OwnEngineRecord(BaseModel):
    sources: dict[str, str] = {}
    """The SHA-256 of each file."""
    commands: dict[str, str] = {}
    """That compiled it, by build."""
    library_files: dict[str, str] = {}
    """The SHA-256 of each shared library that it brings along."""
    declared: Declared | None = None


class Machine(ToolchainRecord, _FromSources, Stored):
    montbench: str = ""
    date: str = ""
    hosts: Annotated[list[Host], Field(min_length=1)]
    builds: Annotated[dict[str, BuildRecord], Field(min_length=1)]
    toolchains: dict[str, ToolchainRecord] = {}
    """All but the default one, whose record is the machine's own."""
    own_engines: dict[str, OwnEngineRecord] = {}
    environment: dict[str, str] = {}
    job_id: str | None = None
    counted_kernels: list[str] | None = None
    """Those that can run under valgrind, if the spec counts instructions."""

    @model_validator(mode="after")
    def _has_a_cpu(self) -> "Machine":
        if not self.shared_cpus:
            raise ValueError("no CPU is usable on every host")
        return self

    def toolchain(self, name: str) -> ToolchainRecord:
        return self.toolchains.get(name, ToolchainRecord()) if name else self

    def first_build(self, toolchain: str) -> BuildRecord:
        return next((build for build in self.builds.values() if build.toolchain == toolchain), BuildRecord())

    @property
    def declarations(self) -> OwnEngines:
        return {name: record.declared for name, record in self.own_engines.items()}

    @property
    def has_tuned_gmp(self) -> bool:
        return "gmp_built_for" in self.libraries

    @property
    def hardware(self) -> dict[str, str]:
        """With the next two and the variables: all about a machine that can change a time."""
        domains = Counter((cpu.socket, cpu.numa, cpu.kind) for cpu in {c.core: c for c in self.shared_cpus}.values())
        return {
            "the CPU": ", ".join(sorted({f"{host.cpu_model} {host.cpu_id}".strip() for host in self.hosts})),
            "the set of kernels": " ".join(self.hosts[0].kernels),
            "the number of nodes": str(len(self.hosts)),
            "the number of usable cores": str(self.cores_per_node),
            "the number of sockets": str(len({cpu.socket for cpu in self.shared_cpus})),
            "the split of the cores by NUMA domain and kind": "+".join(str(domains[key]) for key in sorted(domains)),
            "the governor": ", ".join(sorted({host.governor for host in self.hosts})),
            "the system": ", ".join(sorted({f"{host.system} {host.release}" for host in self.hosts})),
            f"the requested clock ({CLOCK_REQUEST})": self.environment.get(CLOCK_REQUEST, ""),
        }

    @property
    def software(self) -> dict[str, str]:
        """Shared libraries can change under an unchanged binary, and two builds of one can have the same version."""
        found: dict[str, str] = {}
        for name in ("", *self.toolchains):
            record = self.toolchain(name)
            versions = record.libraries | ({"gmp": record.gmp_in_words} if "gmp" in record.libraries else {})
            facts = {f"library {key}": text for key, text in versions.items() if not key.startswith("gmp_")}
            facts |= {f"file of {key}": path for key, path in record.library_files.items()}
            found |= of_toolchain(name, facts | {f"SHA-256 of {k}": v for k, v in record.library_hashes.items()})
        for engine, own in self.own_engines.items():
            digests = sorted(f"{Path(path).name} ({digest[:12]})" for path, digest in own.library_files.items())
            found[f"library of engine {engine}"] = ", ".join(digests) or "none"
        return found

    @property
    def launchers_by_use(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for name in ("", *self.toolchains):
            found |= of_toolchain(name, {f"the launcher for {k}": v for k, v in self.toolchain(name).launchers.items()})
        return found

    @property
    def shared_cpus(self) -> list[Cpu]:
        """The CPUs that may be used on every host, so that one list binds them all."""
        everywhere = set.intersection(*({cpu.number for cpu in host.cpus if cpu.usable} for host in self.hosts))
        return [cpu for cpu in self.hosts[0].cpus if cpu.number in everywhere]

    @property
    def cores_per_node(self) -> int:
        quotas = [max(1, int(host.cpu_quota)) for host in self.hosts if host.cpu_quota]
        return min([len({cpu.core for cpu in self.shared_cpus}), *quotas])

    @property
    def label(self) -> str:
        nodes = f"{len(self.hosts)} nodes of " if len(self.hosts) > 1 else ""
        part = f"{self.cores_per_node:,} of " if self.cores_per_node < self.hosts[0].cores else ""
        cores = f"{nodes}{part}{counted(self.hosts[0].cores, 'core')}"
        return f"{self.hosts[0].cpu_name}, {cores}"

    @property
    def has_containers_for_nodes(self) -> bool:
        booted = {host.name: host.boot_id for host in self.hosts if host.boot_id}
        return len(set(booted.values())) < len(booted)

    def figure_caveats(self) -> dict[str, str]:
        notes = {}
        if self.has_containers_for_nodes:
            notes["nodes"] = "The nodes are containers on one machine, so points on several do not show scaling."
        if len({cpu.kind for cpu in self.shared_cpus}) > 1:
            notes["cores"] = "The cores differ in kind, and a point runs at the pace of its slowest."
        return notes

    def caveats(self) -> list[str]:
        """What about this machine could mislead a reader of its timings."""
        notes = []
        if len(kinds := {cpu.kind for cpu in self.shared_cpus}) > 1:
            count = len({cpu.core for cpu in self.shared_cpus if cpu.kind == max(kinds)})
            order = (
                "hwloc cannot rank them"
                if self.hosts[0].kinds_unranked
                else f"The {count} fastest come first in their NUMA domain"
            )
            notes.append(f"The cores differ in kind. {order}, and a point runs at the pace of its slowest core.")
        shared_cores = len({cpu.core for cpu in self.shared_cpus})
        if (present := max(host.cores for host in self.hosts)) > shared_cores:
            share = f"{shared_cores:,} of {present:,} cores"
            notes.append(
                f"The job does not hold whole nodes, but {share}. Other jobs may share their caches, memory and clock. "
                "Ask for --exclusive."
                if self.job_id or len(self.hosts) > 1
                else f"Only {share} may be used. Work on the others would share their caches, memory and clock."
            )
        if left_out := max(host.cpus_past_limit for host in self.hosts):
            notes.append(f"{counted(left_out, 'CPU')} cannot be used: the limit is CPUs numbered below 2,048.")
        if self.has_containers_for_nodes:
            notes.append(
                "Some nodes are containers on one machine, and may share its cores. Times across nodes then show "
                "that the code works, and not how it scales."
            )
        if len({host.cpu_name for host in self.hosts}) > 1:
            notes.append("The nodes have different CPUs, so a point runs at the pace of its slowest node.")
        if clock := self.environment.get(CLOCK_REQUEST):
            notes.append(
                f"The job asks for a CPU clock (--cpu-freq={clock}), which Slurm would give to the ranks alone. So no "
                "launch asks for it, and all run at the clock that montbench itself was given."
            )
        if FAR_SHARE in self.environment:
            notes.append(f"{FAR_SHARE} planted a delay in a checked build. This run tests montbench, not the machine.")
        if quotas := [host.cpu_quota for host in self.hosts if host.cpu_quota and host.cpu_quota < 1]:
            notes.append(f"A CPU quota allows only {min(quotas):.2g} of a core, which stretches every time.")
        return notes
