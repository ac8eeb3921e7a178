"""Applying a guide: one flat before a court, the legal limits around its rent, and whole portfolios."""
