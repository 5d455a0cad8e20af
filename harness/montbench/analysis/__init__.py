"""From stored launches to the summary and the findings."""
