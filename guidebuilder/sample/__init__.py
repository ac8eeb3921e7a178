"""From every row read to the weighted sample: derive, exclude, judge outliers, weight."""
