"""The builds and programs that a spec needs."""

from montbench.machine.build import has_simgrid
from montbench.spec.schema import Spec
from montbench.vocabulary.engines import SMPI, Runtime, is_simulated, runtime_of
from montbench.vocabulary.settings import BuildVariant


def builds_of(spec: Spec) -> list[BuildVariant]:
    """The usual build comes first. It is always needed, to describe the machine."""
    swept = [
        BuildVariant(word, opt, simulated)
        for e in spec.experiment
        for word in e.values_of("word")
        for opt in e.values_of("opt")
        for simulated in {False, any(map(is_simulated, e.engines)) and has_simgrid()}
    ]
    return list(dict.fromkeys([BuildVariant(), *swept]))


def uses_runtime(spec: Spec, *runtimes: Runtime) -> bool:
    return any(runtime_of(engine) in runtimes for e in spec.experiment for engine in e.entrants)


def tools_of(spec: Spec) -> list[str]:
    """The optional programs that the spec needs."""
    counts = any(experiment.count_instructions for experiment in spec.experiment)
    return ["simgrid"] * uses_runtime(spec, SMPI) + ["valgrind"] * counts


def too_few_nodes(spec: Spec, nodes: int) -> list[str]:
    """A caveat, or none."""
    said = f"The spec is meant for {spec.nodes} nodes or more, and this run has {nodes}. Submit it with --nodes."
    return [said] if nodes < spec.nodes else []
