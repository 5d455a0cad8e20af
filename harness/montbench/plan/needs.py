"""The builds and programs that a spec needs."""

from montbench.base.errors import UsageError
from montbench.machine.build import has_simgrid
from montbench.spec.schema import Experiment, Spec
from montbench.spec.variables import CHOOSE_LIBRARIES, variables_in
from montbench.vocabulary.engines import GMP, SMPI, Declared, Runtime
from montbench.vocabulary.settings import BuildVariant, lacked_by


def builds_of(spec: Spec) -> list[BuildVariant]:
    """The usual build comes first. It is always needed, to describe the machine."""
    builds = [BuildVariant()]
    for experiment in spec.experiment:
        simulates = any(engine.is_simulated for engine in experiment.engines) and has_simgrid()
        for build in experiment.builds:
            builds.append(build)
            if simulates:
                builds.append(build._replace(simulated=True))
    return list(dict.fromkeys(builds))


def builds_of_engine(spec: Spec, name: str) -> list[BuildVariant]:
    """Returns the builds that an own engine is compiled for. A simulation loads the real build's."""
    having = (e for e in spec.experiment if any(engine.alg.name == name for engine in e.entrants))
    return list(dict.fromkeys(build for e in having for build in e.builds))


def refuse_unfit_engine(spec: Spec, name: str, traits: Declared) -> None:
    """Refuses a spec that would label the engine's times with something that it does not do."""
    for experiment in spec.experiment:
        shares_products = experiment.op != "prime" and "product" in experiment.values_of("split")
        misplaced = [key for key in idle_keys(experiment) if key in traits.parameters.keys() - experiment.parameters]
        for engine in experiment.entrants:
            if engine.alg.name != name:
                continue
            if engine.is_parallel and shares_products and not traits.uses_team:
                raise UsageError(f"{engine} needs .uses_team = true in {spec.engine[name].source}. Or use seq:{name}")
            if misplaced:
                key, values = misplaced[0], list(experiment.values_of(misplaced[0]))
                raise UsageError(f"{key} is a parameter of {engine}. Write: parameters = {{ {key} = {values} }}")
            if traits.has_power and "exp" in experiment.model_fields_set and not engine.is_peer:
                raise UsageError(
                    f"{engine} has its own .power, which `exp` cannot change. Use peer:{name}, or drop `exp`"
                )


def idle_keys(experiment: Experiment) -> list[str]:
    """Returns the swept settings that none of its engines has."""
    return [key for key in experiment.swept_keys if all(lacked_by(engine, [key]) for engine in experiment.entrants)]


def uses_runtime(spec: Spec, *runtimes: Runtime) -> bool:
    return any(engine.runtime in runtimes for e in spec.experiment for engine in e.entrants)


def wants_tuned_gmp(spec: Spec, has_source: bool) -> bool:
    if not spec.tuned_gmp and not has_source:
        return False
    racing = [experiment for experiment in spec.experiment if GMP in experiment.entrants]
    chosen = [name for name in variables_in(racing) if name in CHOOSE_LIBRARIES]
    if chosen:
        raise UsageError(
            f"env sets {chosen[0]}, which would put another GMP in the place of the one built for this CPU"
        )
    if has_source and not racing:
        raise UsageError(f"--gmp-source is for a spec that races {GMP}")
    return bool(racing)


def tools_of(spec: Spec) -> list[str]:
    """Returns the optional programs that the spec needs."""
    tools = []
    if uses_runtime(spec, SMPI):
        tools.append("simgrid")
    if any(experiment.count_instructions for experiment in spec.experiment):
        tools.append("valgrind")
    return tools
