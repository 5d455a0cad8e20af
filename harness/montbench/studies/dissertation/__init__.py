"""Khalifa's 2011 dissertation: its claims, judged by this run, and its figures, redrawn."""

from montbench.analysis.frames import table_of
from montbench.analysis.prose.claims import claims_layout
from montbench.studies import Study
from montbench.studies.dissertation.claims import answer, claim_records
from montbench.studies.dissertation.figures import dissertation_drawings

STUDY = Study(
    answer=answer,
    tables=lambda results: {"claims": table_of(claim_records(results))},
    shown={"claims": claims_layout("The dissertation's claims")},
    published=["khalifa-2011.csv"],
    figures=dissertation_drawings,
)
