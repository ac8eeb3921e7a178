"""The stages in order. This is the only place that wires them."""
