"""A guide's life after publication: its update after two years, and what changed between two editions."""
