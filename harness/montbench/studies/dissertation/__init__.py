"""Khalifa's 2011 dissertation: its claims, judged by this run, and its figures, redrawn."""

from montbench.analysis.claims import claims_layout
from montbench.studies import Study
from montbench.studies.dissertation.claims import claim_rows, tally
from montbench.studies.dissertation.figures import dissertation_drawings

STUDY = Study(
    answer=tally,
    tables=lambda results: {"claims": claim_rows(results)},
    shown={"claims": claims_layout("The dissertation's claims")},
    published=["khalifa-2011.csv"],
    figures=dissertation_drawings,
)
