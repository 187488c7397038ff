"""The spec: one model for the YAML file, the flags, the keywords of `analyze` and the Prefect parameters."""

from screeline.schemas.spec.root import Spec

__all__ = ["Spec"]
