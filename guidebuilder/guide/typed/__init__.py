"""A guide typed in from its brochure: a TOML file, and tables beside it. It becomes a Guide like any other."""
