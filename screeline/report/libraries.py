"""The JavaScript that draws the charts: Vega, Vega-Lite and Vega-Embed in one script."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from screeline.store import replacing


@cache
def javascript() -> str:
    """Bundling takes vl-convert longer than a small analysis, so the result is kept on disk, as Numba's kernels are."""
    import vl_convert

    folders = [Path(__file__).parent / "__pycache__"]
    with suppress(RuntimeError):  # a user may have no home
        folders.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "screeline")
    paths = [folder / f"vega-{vl_convert.__version__}.js" for folder in folders]  # type: ignore[attr-defined]
    for path in paths:
        with suppress(OSError):
            return path.read_bytes().decode()
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    for path in paths:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as temporary:
                temporary.write_bytes(script.encode())
            break
    return script
