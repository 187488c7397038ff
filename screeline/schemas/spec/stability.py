"""Settings for the resampling that says how far results can be trusted."""

from screeline.schemas.spec.section import Section


class StabilitySpec(Section):
    """How much resampling is done."""
