"""machine.json: where a run was measured, and with what."""

import json
import re
from typing import Annotated

from pydantic import BaseModel, Field, model_validator

from montbench.base.files import Stored
from montbench.base.revision import Revision
from montbench.base.wording import counted
from montbench.vocabulary.engines import SYSTEM_GMP, Declared, OwnEngines


class Cpu(BaseModel):
    """This is one hardware thread. A higher kind is a faster core."""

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
    """This is finer than the kind: equal cores may differ in their highest clock."""
    allowed: bool = True
    """The job's cgroup allows it."""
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
        """This counts all that it has, usable or not."""
        return len({cpu.core for cpu in self.cpus})

    @property
    def cpu_name(self) -> str:
        name = " ".join(self.cpu_model.split()) or f"{self.architecture} CPU"
        # A virtual machine often hides the model number, and then only family and model tell CPUs apart.
        return f"{name} ({self.cpu_id})" if self.cpu_id and not re.search(r"\d", self.cpu_model) else name


class Description(BaseModel):
    """This is what a binary's `machine` command prints."""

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
    """It is empty for the default one."""
    compiler: str = ""
    flags: str = ""
    command: str = ""
    linked_with: str = ""
    mpi_wrapper: str = ""
    sha256: dict[str, str] = {}


class ToolchainRecord(BaseModel):
    libraries: dict[str, str] = {}
    library_files: dict[str, str] = {}
    """The binaries really loaded these."""
    library_hashes: dict[str, str] = {}
    """Every shared library that they loaded has the start of its SHA-256 here, by its name."""
    launchers: dict[str, str] = {}

    @property
    def gmp_in_words(self) -> str:
        cpu = self.libraries.get("gmp_built_for")
        if cpu:
            return f"GMP {self.libraries['gmp']}, built for this CPU (as {cpu})"
        return f"{SYSTEM_GMP} {self.libraries['gmp']}" if "gmp" in self.libraries else ""


class OwnEngineRecord(BaseModel):
    sources: dict[str, str] = {}
    """Each file has its SHA-256."""
    commands: dict[str, str] = {}
    """These compiled it, one for each build."""
    library_files: dict[str, str] = {}
    """Each shared library that it brings along has its SHA-256."""
    declared: Declared | None = None


class Machine(ToolchainRecord, _FromSources, Stored):
    montbench: str = ""
    date: str = ""
    hosts: Annotated[list[Host], Field(min_length=1)]
    builds: Annotated[dict[str, BuildRecord], Field(min_length=1)]
    toolchains: dict[str, ToolchainRecord] = {}
    """The default one is not among them, since its record is the machine's own."""
    own_engines: dict[str, OwnEngineRecord] = {}
    environment: dict[str, str] = {}
    job_id: str | None = None
    counted_kernels: list[str] | None = None
    """These can run under valgrind. They are known only if the spec counts instructions."""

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
    def shared_cpus(self) -> list[Cpu]:
        """These may be used on every host, so that one list binds them all."""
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
