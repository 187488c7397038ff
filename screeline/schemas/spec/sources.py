"""One spec from what a caller gives: a file, a spec file, a Spec or a table, and keys that override it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from screeline.schemas.spec.root import Spec

NAMES_OF_THE_UNNAMED = _FRAME, _PIPE = "table", "stdin"
_SPEC_SUFFIXES = (".yaml", ".yml")


def spec_for(source: Any, overrides: Mapping[str, Any]) -> tuple[Spec, Any]:
    """The spec, named and with absolute paths; and the table, if `source` is one in memory."""
    spec, data = Spec(), None
    if isinstance(source, Spec):
        spec = source
    elif not isinstance(source, str | Path):
        data = source
    elif Path(source).suffix.lower() in _SPEC_SUFFIXES:
        spec = Spec.from_file(source)
    else:
        spec = Spec.of({"input.path": source})
    spec = spec.updated(overrides).anchored(Path.cwd())
    return spec.updated({"name": spec.name or _stem(spec.input.path)}), data


def named_after(source: Any, overrides: Mapping[str, Any], spec: Spec) -> Path | None:
    """The file from which `spec_for` took the name of `spec`, unless somebody chose that name."""
    if overrides.get("name") is not None or (isinstance(source, Spec) and source.name):
        return None
    if isinstance(source, str | Path) and Path(source).suffix.lower() in _SPEC_SUFFIXES:
        # `screeline init` writes the input's stem into a spec file, which is no choice either.
        return Path(source).resolve() if spec.name in (Path(source).stem, _stem(spec.input.path)) else None
    return None if spec.input.path == Path("-") else spec.input.path


def _stem(path: Path | None) -> str:
    if path is None or path == Path("-"):
        return _FRAME if path is None else _PIPE
    stem = Path(path.name.removesuffix(".gz")).stem or "table"
    return stem.encode(errors="replace").decode()  # a file's name need not be UTF-8
