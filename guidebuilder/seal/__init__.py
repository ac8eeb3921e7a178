"""Signatures, the archive and the folder that a build leaves."""
