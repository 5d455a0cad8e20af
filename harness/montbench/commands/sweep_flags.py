"""The flags that run and submit share."""

import argparse

from montbench.base.errors import UsageError
from montbench.base.wording import unknown
from montbench.plan.expand import check_size
from montbench.plan.goal import Goal
from montbench.spec.load import SpecFile, refuse_thousands_commas
from montbench.spec.variables import refuse_build_variables
from montbench.store.folder import RunFolder

_TOTALS = ("launches", "precision", "budget")


def goal_of(arguments: argparse.Namespace, given: SpecFile, folder: RunFolder) -> Goal:
    """A total that was given once holds for the folder until another is. --only holds for one command."""
    spec = given.spec
    folder.check_usable()
    if not folder.has_started:
        refuse_build_variables(spec)
        refuse_thousands_commas(given)
    for name in arguments.only:
        if name not in spec.by_name:
            raise UsageError(f"--only: {unknown('experiment', name, spec.by_name)}")
    totals = {name: getattr(arguments, name) for name in _TOTALS if getattr(arguments, name) is not None}
    goal = folder.read_goal().model_copy(update=totals | {"only": tuple(arguments.only)})
    check_size(spec, launches_each=goal.launches)
    if arguments.budget and not goal.budget_of(spec):
        raise UsageError("--budget limits the rounds that a precision adds, so it needs one, such as --precision 0.03")
    return goal


def flags_to_go_on(arguments: argparse.Namespace) -> list[str]:
    """Returns those that must be given again to go on in the same way."""
    values = {name.replace("_", "-"): value for name, value in vars(arguments).items()}
    flags = [f"--{name}={values[name]}" for name in ("launcher", "timeout", "gmp-source", *_TOTALS) if values[name]]
    flags += [f"--only={name}" for name in arguments.only]
    return flags + [f"--{name}" for name in ("retry", "no-report", "full") if values[name]]
