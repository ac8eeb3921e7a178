"""A first study, proposed from a survey's columns."""
