"""Spares the quick commands what they would load and never use."""

import sys
from importlib import util


def defer_numpy_tools() -> None:
    """SciPy copies every name in NumPy, which loads its Fortran and testing tools. They now wait until used."""
    import numpy

    for name in ("f2py", "testing"):
        if name not in vars(numpy) and (spec := util.find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = util.LazyLoader(spec.loader)
            vars(numpy)[name] = sys.modules[spec.name] = module = util.module_from_spec(spec)
            spec.loader.exec_module(module)
