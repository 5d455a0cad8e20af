"""Khalifa's 2011 dissertation: its claims, judged by this run, and its figures, redrawn."""

from montbench.studies import Study
from montbench.studies.dissertation.claims import CLAIMS, claim_rows, tally
from montbench.studies.dissertation.figures import dissertation_drawings

STUDY = Study(
    answer=tally,
    tables=lambda results: {CLAIMS.name: claim_rows(results)},
    shown=[CLAIMS],
    published=["khalifa-2011.csv"],
    figures=dissertation_drawings,
)
