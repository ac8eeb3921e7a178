"""The guide's model as a scikit-learn estimator."""

from guidebuilder.estimator.regressor import AdditiveRegressor

__all__ = ["AdditiveRegressor"]
