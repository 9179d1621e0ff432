"""The work: training, scoring, probing and exporting."""
