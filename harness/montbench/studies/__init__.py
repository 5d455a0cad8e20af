"""A study adds the findings, tables and figures of one paper or one question. Every module here is one, and defines
STUDY. A spec picks it with `study`, and it is imported only after that spec's launches."""

import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from montbench.analysis.prose.answer import Tables
from montbench.analysis.prose.layouts import Layout
from montbench.analysis.results import Results
from montbench.spec.schema import Experiment, Spec
from montbench.vocabulary.conclusions import Answer

if TYPE_CHECKING:
    from montbench_plots.figures.sheet import Drawing
    from montbench_plots.run import Run


@dataclass(frozen=True, kw_only=True)
class Study:
    answer: Callable[[Results, Tables], Answer | None] = lambda results, tables: None
    """Without one, the run's answer is the study's findings, or else the usual answer."""
    findings: Callable[[Results, Experiment], list[str] | None] = lambda results, experiment: None
    """It gives sentences in place of an experiment's usual ones, or None for those."""
    caveats: Callable[[Results], Iterable[str]] = lambda results: ()
    tables: Callable[[Results], Tables] = lambda results: {}
    """Each becomes tables/NAME.csv."""
    shown: Mapping[str, Layout] = field(default_factory=dict)
    """These tables stand in the answer."""
    published: Sequence[str] = ()
    """These files of results/published are copied beside the tables."""
    figures: "Callable[[Run], Iterable[Drawing]]" = lambda run: ()


def studies_of(spec: Spec) -> list[Study]:
    return [importlib.import_module(f"{__name__}.{name.replace('-', '_')}").STUDY for name in spec.studies]
