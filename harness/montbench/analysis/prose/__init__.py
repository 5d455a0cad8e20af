"""What a reader is told. The terminal, the report and the tables for a paper all take their words from here."""
