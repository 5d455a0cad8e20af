"""The binaries, hardware and launcher at hand."""
