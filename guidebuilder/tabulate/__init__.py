"""From a fit to a Guide: classes, rounding and spans."""
