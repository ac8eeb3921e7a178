"""The additive spline regression: basis, penalised fit, inference and folds."""
