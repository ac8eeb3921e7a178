"""Musterstadt: an invented town with a raw survey export and known true effects."""
