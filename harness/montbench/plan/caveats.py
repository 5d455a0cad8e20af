"""What could mislead in a run, and is known before its first launch."""

from collections.abc import Iterator

from montbench.machine.caveats import machine_caveats
from montbench.machine.description import Machine
from montbench.plan.needs import builds_of, idle_keys
from montbench.spec.schema import Spec
from montbench.spec.variables import variable_caveats


def spec_caveats(spec: Spec, nodes: int) -> Iterator[str]:
    """Says which parts of a spec change nothing, or need what this run lacks."""
    yield from variable_caveats(spec)
    if nodes < spec.nodes:
        yield f"The spec is meant for {spec.nodes} nodes or more, and this run has {nodes}. Submit it with --nodes."
    used = {build.toolchain for build in builds_of(spec)}
    idle = [f"[engine.{name}]" for name in spec.engine if name not in spec.own_engines]
    idle += [f"[toolchain.{name}]" for name in spec.toolchain if name not in used]
    for table in idle:
        yield f"No experiment names the spec's {table}, so that changes nothing."
    for experiment in spec.experiment:
        for key in idle_keys(experiment):
            caveat = f"No engine of {experiment.name} has the setting `{key}`, so its values change nothing."
            if any(engine.is_own for engine in experiment.entrants):
                caveat += " An engine's own settings go under `parameters`."
            yield caveat


def caveats_in_advance(spec: Spec, machine: Machine) -> list[str]:
    return [*machine_caveats(machine), *spec_caveats(spec, len(machine.hosts))]
