"""From a rent survey to a signed, re-checkable rental guide."""

import warnings
from importlib import import_module
from typing import Any

# Loaded on first use, so that pricing one flat does not wait for pandas or WeasyPrint.
_HOMES = {
    "AdditiveRegressor": "estimator",
    "Guide": "guide",
    "GuidebuilderError": "errors",
    "Proof": "seal.proof",
    "Revocations": "seal.revocation",
    "SigningKey": "seal.keys",
    "build": "pipeline.build",
    "export": "audit.export",
    "compare": "editions.comparison",
    "sign": "pipeline.sign",
    "update": "pipeline.update",
    "verify": "audit.verify",
}
__all__ = list(_HOMES)

# pyHanko imports a key type that we never use. Its deprecation would alarm users at each signature.
warnings.filterwarnings("ignore", "DSA is deprecated", module="pyhanko")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
