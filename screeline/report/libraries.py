"""What takes longer to make than a small analysis, and is kept on disk as Numba's kernels are."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from screeline.store import replacing


@cache
def javascript() -> str:
    """The script that draws the charts: Vega, Vega-Lite and Vega-Embed, as vl-convert bundles them."""
    import vl_convert

    name = f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    if (kept := _kept(name)) is not None:
        return kept.decode()
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    _keep(name, script.encode())
    return script


class CompiledTemplates(jinja2.BytecodeCache):
    """Jinja itself rejects code that is of another source or another Python."""

    def load_bytecode(self, bucket: Bucket) -> None:
        """Leave the bucket empty if there is none."""
        bucket.bytecode_from_string(_kept(self._name(bucket)) or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        """Keep it if there is anywhere to."""
        _keep(self._name(bucket), bucket.bytecode_to_string())

    @staticmethod
    def _name(bucket: Bucket) -> str:
        return f"template-{bucket.key}.cache"


def _paths(name: str) -> list[Path]:
    folders = [Path(__file__).parent / "__pycache__"]
    with suppress(RuntimeError):  # a user may have no home
        folders.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "screeline")
    return [folder / name for folder in folders]


def _kept(name: str) -> bytes | None:
    for path in _paths(name):
        with suppress(OSError):
            return path.read_bytes()
    return None


def _keep(name: str, content: bytes) -> None:
    for path in _paths(name):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as temporary:
                temporary.write_bytes(content)
            return
