"""study.toml as typed, immutable settings."""

from guidebuilder.study.settings import Study
from guidebuilder.study.variables import Variables

__all__ = ["Study", "Variables"]
