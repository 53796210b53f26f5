"""`make bench`. docs/measurements.md has the method and the figures."""
