"""How a table of a paper's claims is shown and summed up."""

import pandas as pd

from montbench.analysis.prose.layouts import Layout, named
from montbench.analysis.tables.claims import FAILS, HOLDS, INCONCLUSIVE, UNTESTABLE


def claims_layout(title: str) -> Layout:
    columns = {**named("Claim", "Verdict", "Figure", "Leaning"), "Direction alone": "direction"}
    rule = "A claim holds if its whole interval meets the rule, and fails if none of it does"
    return f"{title}. {rule}", {**columns, **named("Here", "Source", "In 2011", "Rule")}


def tally(claims: pd.DataFrame, whose: str) -> str:
    counts = claims.verdict.value_counts().reindex([HOLDS, FAILS, INCONCLUSIVE, UNTESTABLE], fill_value=0)
    text = (
        f"This run can test {len(claims) - counts[UNTESTABLE]} of {whose} {len(claims)} claims. "
        f"Claims that hold: {counts[HOLDS]}. Claims that do not hold: {counts[FAILS]}. "
        f"Inconclusive: {counts[INCONCLUSIVE]}."
    )
    if counts[UNTESTABLE]:
        text += " The others need points that were not measured, such as those on more cores."
    return text
