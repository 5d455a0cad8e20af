"""The builds and programs that a spec needs."""

from montbench.base.errors import UsageError
from montbench.machine.build import has_simgrid
from montbench.spec.schema import Spec
from montbench.spec.variables import CHOOSE_LIBRARIES
from montbench.vocabulary.engines import GMP, SMPI, Declared, Runtime
from montbench.vocabulary.settings import BuildVariant, lacked_by


def builds_of(spec: Spec) -> list[BuildVariant]:
    """The usual build comes first. It is always needed, to describe the machine."""
    swept = [
        build._replace(simulated=simulated)
        for e in spec.experiment
        for build in e.builds
        for simulated in {False, any(each.is_simulated for each in e.engines) and has_simgrid()}
    ]
    return list(dict.fromkeys([BuildVariant(), *swept]))


def builds_of_engine(spec: Spec, name: str) -> list[BuildVariant]:
    """Of an own engine. A simulation loads the real build's."""
    having = (e for e in spec.experiment if any(engine.alg.name == name for engine in e.entrants))
    return list(dict.fromkeys(build for e in having for build in e.builds))


def refuse_unfit_engine(spec: Spec, name: str, traits: Declared) -> None:
    """Where the spec would label its times with something that it does not do."""
    for e in spec.experiment:
        shares_products = e.op != "prime" and "product" in e.values_of("split")
        for engine in (engine for engine in e.entrants if engine.alg.name == name):
            if engine.is_parallel and shares_products and not traits.uses_team:
                raise UsageError(f"{engine} needs .uses_team = true in {spec.engine[name].source}. Or use seq:{name}")
            for key in (key for key in e.swept_keys if key in traits.parameters and key not in e.parameters):
                if all(lacked_by(each, [key]) for each in e.entrants):
                    raise UsageError(
                        f"{key} is a parameter of {engine}. Write: parameters = {{ {key} = {list(e.values_of(key))} }}"
                    )
            if traits.has_power and "exp" in e.model_fields_set and not engine.is_peer:
                raise UsageError(
                    f"{engine} has its own .power, which `exp` cannot change. Use peer:{name}, or drop `exp`"
                )


def unused_tables(spec: Spec) -> list[str]:
    """Caveats."""
    used = {build.toolchain for e in spec.experiment for build in e.builds}
    idle = [f"[engine.{name}]" for name in spec.engine if name not in spec.own_engines]
    idle += [f"[toolchain.{name}]" for name in spec.toolchain if name not in used]
    return [f"No experiment names the spec's {table}, so that changes nothing." for table in idle]


def idle_sweeps(spec: Spec) -> list[str]:
    """Caveats."""
    return [
        f"No engine of {e.name} has the setting `{key}`, so its values change nothing."
        + " An engine's own settings go under `parameters`." * any(each.is_own for each in e.entrants)
        for e in spec.experiment
        for key in e.swept_keys
        if all(lacked_by(engine, [key]) for engine in e.entrants)
    ]


def uses_runtime(spec: Spec, *runtimes: Runtime) -> bool:
    return any(engine.runtime in runtimes for e in spec.experiment for engine in e.entrants)


def wants_tuned_gmp(spec: Spec, has_source: bool) -> bool:
    racing = [e for e in spec.experiment if GMP in e.entrants and (spec.tuned_gmp or has_source)]
    for name in (name for e in racing for table in e.values_of("env") for name, _ in table if name in CHOOSE_LIBRARIES):
        raise UsageError(f"env sets {name}, which would put another GMP in the place of the one built for this CPU")
    if has_source and not racing:
        raise UsageError(f"--gmp-source is for a spec that races {GMP}")
    return bool(racing)


def tools_of(spec: Spec) -> list[str]:
    """The optional programs that the spec needs."""
    counts = any(experiment.count_instructions for experiment in spec.experiment)
    return ["simgrid"] * uses_runtime(spec, SMPI) + ["valgrind"] * counts


def too_few_nodes(spec: Spec, nodes: int) -> list[str]:
    """A caveat, or none."""
    said = f"The spec is meant for {spec.nodes} nodes or more, and this run has {nodes}. Submit it with --nodes."
    return [said] if nodes < spec.nodes else []
