"""From a rent survey to a signed, re-checkable rental guide."""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

# Loaded on first use, so that pricing one flat does not wait for pandas or WeasyPrint.
_HOMES = {
    "AdditiveRegressor": "estimator",
    "Guide": "guide",
    "GuidebuilderError": "errors",
    "Proof": "seal.proof",
    "Revocations": "seal.revocation",
    "SigningKey": "seal.keys",
    "build": "pipeline.build",
    "compare": "editions.comparison",
    "export": "audit.export",
    "plot_curves": "report.curves",
    "sign": "pipeline.sign",
    "update": "pipeline.update",
    "verify": "audit.verify",
}
__all__ = list(_HOMES)

# pyHanko imports a key type that we never use. Its deprecation would alarm users at each signature.
warnings.filterwarnings("ignore", "DSA is deprecated", module="pyhanko")

# Type checkers get each name of the table here. They must not see __getattr__, or a misspelt name would pass as Any.
if TYPE_CHECKING:
    from guidebuilder.audit.export import export as export
    from guidebuilder.audit.verify import verify as verify
    from guidebuilder.editions.comparison import compare as compare
    from guidebuilder.errors import GuidebuilderError as GuidebuilderError
    from guidebuilder.estimator import AdditiveRegressor as AdditiveRegressor
    from guidebuilder.guide import Guide as Guide
    from guidebuilder.pipeline.build import build as build
    from guidebuilder.pipeline.sign import sign as sign
    from guidebuilder.pipeline.update import update as update
    from guidebuilder.report.curves import plot_curves as plot_curves
    from guidebuilder.seal.keys import SigningKey as SigningKey
    from guidebuilder.seal.proof import Proof as Proof
    from guidebuilder.seal.revocation import Revocations as Revocations
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
