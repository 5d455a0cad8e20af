"""goal.json: how much a folder is to be measured, where flags have overridden its spec. All are totals."""

import math

from pydantic import PositiveFloat

from montbench.base.files import Stored
from montbench.plan.entries import Plan
from montbench.spec.schema import Experiment, Spec
from montbench.vocabulary.values import Precision, Repeats

DEFAULT_BUDGET_SECONDS = 600


class Goal(Stored):
    launches: Repeats | None = None
    precision: Precision | None = None
    budget: PositiveFloat | None = None
    only: tuple[str, ...] = ()
    """These experiments are to be measured. An empty tuple means all."""

    def covers(self, experiment: str) -> bool:
        return not self.only or experiment in self.only

    def precision_of(self, spec: Spec, experiment: Experiment) -> float | None:
        """Returns None if the experiment's number of launches is exact."""
        if experiment.count_instructions or not self.covers(experiment.name):
            return None
        return self.precision or experiment.precision or spec.precision

    def budget_of(self, spec: Spec, cores: int = 1) -> float | None:
        """Returns the seconds for a machine of so many cores, or None if nothing would use them."""
        if not spec.strict_budget and not any(self.precision_of(spec, experiment) for experiment in spec.experiment):
            return None
        doublings = max(0, math.log2(cores / 2))
        return self.budget or (spec.budget or DEFAULT_BUDGET_SECONDS) + (spec.budget_per_doubling or 0) * doublings

    def applied_to(self, spec: Spec, plan: Plan) -> Plan:
        """Returns the plan of the minimum launches."""
        entries = [entry for entry in plan.entries if self.covers(entry.point.experiment)]
        if self.launches:
            repeated = {experiment.name for experiment in spec.experiment if not experiment.count_instructions}
            entries = [
                entry.model_copy(update={"launches": self.launches})
                if entry.launches and entry.point.experiment in repeated
                else entry
                for entry in entries
            ]
        return plan.model_copy(update={"entries": entries})
