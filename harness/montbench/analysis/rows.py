"""The rows of every table. A row is a dataclass, and its CSV columns follow from its fields."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, get_args

from pydantic import BaseModel
from typing_extensions import dataclass_transform

from montbench.analysis.stats import Estimate
from montbench.base.quoting import guard_cell
from montbench.store.calm import Conditions
from montbench.vocabulary.settings import PARAMETER, Settings

_ENDS = ("", "_lo", "_hi", "_min", "_max")


def _columns(types: Mapping[str, Any]) -> Iterator[tuple[str, bool]]:
    for name, hint in types.items():
        kinds = {hint, *get_args(hint)}
        if any(isinstance(kind, type) and issubclass(kind, Estimate) for kind in kinds):
            yield from ((name + end, False) for end in _ENDS[:3])
        elif inner := getattr(hint, "model_fields", None):
            yield from _columns({key: field.annotation for key, field in inner.items() if not field.exclude})
        else:
            yield name, not kinds & {int, float}


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True)
class Row:
    """An Estimate gives NAME, NAME_lo and NAME_hi, and a pydantic model gives a column for each of its own fields."""

    ranged: ClassVar[Sequence[str]] = ()
    """The Estimates that also give NAME_min and NAME_max."""
    left_out: ClassVar[Sequence[str]] = ()

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def columns(cls) -> dict[str, bool]:
        """In order, each with whether it holds text."""
        found = dict(_columns({f.name: f.type for f in fields(cls)}))
        found |= {name + end: False for name in cls.ranged for end in _ENDS[3:]}
        return {name: is_text for name, is_text in found.items() if name not in cls.left_out}

    def cells(self) -> dict[str, object]:
        cells: dict[str, object] = {}
        for name, value in vars(self).items():
            if isinstance(value, Estimate):
                cells.update(zip((name + end for end in _ENDS), value, strict=True))
            else:
                cells.update(value if isinstance(value, BaseModel) else {name: value})
                cells.update(value.parameters_by_key if isinstance(value, Settings) else {})
        return cells


class PointRow(Row):
    """The columns that name a point."""

    experiment: str
    engine: str
    variant: str
    op: str
    bits: int
    cores: int
    source: str


class RatioRow(PointRow):
    """With the columns of Comparison.setting."""

    conditions: Conditions | None = None
    distance: str = ""
    distance_ns: float | None = None


def as_csv(rows: Sequence[Row], kind: type[Row] | None = None) -> str:
    """`kind` is needed only if there may be no rows."""
    text = io.StringIO()
    cells = [row.cells() for row in rows]
    parameters = sorted({key for row in cells for key in row if key.startswith(PARAMETER)})
    writer = csv.DictWriter(
        text, [*(kind or rows[0]).columns(), *parameters], extrasaction="ignore", lineterminator="\n"
    )
    writer.writeheader()
    for row in cells:
        writer.writerow({key: f"{v:.9g}" if isinstance(v, float) else guard_cell(v) for key, v in row.items()})
    return text.getvalue()
