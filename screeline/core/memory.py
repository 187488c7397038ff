"""Refusing work that would not fit in memory, before any of it is allocated."""

from screeline.errors import InputError

_ALWAYS_FITS = 1 << 28


def check_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse if `what` needs more bytes than are available."""
    if needed > _ALWAYS_FITS:
        import psutil

        if needed > (available := psutil.virtual_memory().available):
            raise InputError(
                f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB is free. {remedy}"
            )
