"""The part of the model that fills gaps."""

from screeline.model.imputer.imputer import Filled, Imputer

__all__ = ["Filled", "Imputer"]
