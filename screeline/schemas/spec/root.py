"""The whole spec, and how its sources combine."""

import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, ValidationError, field_validator
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from screeline.errors import SpecError
from screeline.schemas.spec.completion import ImputeSpec
from screeline.schemas.spec.grid import GridSpec
from screeline.schemas.spec.input import InputSpec
from screeline.schemas.spec.publish import PublishSpec
from screeline.schemas.spec.report import ReportSpec
from screeline.schemas.spec.section import Section, Several, alternatives
from screeline.schemas.spec.segments import SegmentsSpec
from screeline.schemas.spec.stability import StabilitySpec
from screeline.schemas.spec.structure import HierarchySpec, KmeansSpec, PcaSpec

Stage = Literal["grid", "pca", "kmeans", "hierarchy", "stability", "report"]


class Spec(Section):
    """Everything that decides a run."""

    name: str | None = Field(
        None, min_length=1, description="Runs of one name form a series. The file's stem; other folders stay apart."
    )
    input: InputSpec = Field(default_factory=InputSpec)
    normalize: Literal["none", "total"] = Field(
        "none", description="total brings each row's numeric features to the median total, before any log."
    )
    log: Several[str] = Field(
        (), description="Columns to transform by log(1 + x); or all, or skewed for the amounts with a long upper tail."
    )
    scale: Literal["standard", "robust", "none"] = Field(
        "standard", description="Mean and standard deviation (divisor n), median and interquartile range, or neither."
    )
    impute: ImputeSpec = Field(default_factory=ImputeSpec)
    stages: Several[Stage] = Field(
        ("grid", "pca", "kmeans", "hierarchy", "stability", "report"), description="The stages to run."
    )
    grid: GridSpec = Field(default_factory=GridSpec)
    pca: PcaSpec = Field(default_factory=PcaSpec)
    kmeans: KmeansSpec = Field(default_factory=KmeansSpec)
    hierarchy: HierarchySpec = Field(default_factory=HierarchySpec)
    stability: StabilitySpec = Field(default_factory=StabilitySpec)
    segments: SegmentsSpec = Field(default_factory=SegmentsSpec)
    report: ReportSpec = Field(default_factory=ReportSpec)
    publish: PublishSpec = Field(default_factory=PublishSpec)
    seed: int = Field(0, ge=0, description="Every random draw comes from it.")
    threads: int | None = Field(None, ge=1, description="Threads to use. Every allowed core; results are the same.")
    match: bool = Field(True, description="Keep the cluster numbers and signs of the previous run of this series.")
    keep: int | None = Field(None, ge=1, description="Delete all but this many runs of this series. All are kept.")
    sweep: dict[str, list[Any]] = Field(
        default_factory=dict, description="Alternatives for any keys, such as kmeans.init. Each combination is a run."
    )

    @field_validator("sweep", mode="before")
    @classmethod
    def _dotted_alternatives(cls, sweep: Any) -> Any:
        """Keys may be nested as in the rest of the spec, and a single value or a range stands for a list."""
        if not isinstance(sweep, Mapping):
            return sweep or {}
        flat: dict[str, Any] = {}
        for key, values in sweep.items():
            if isinstance(values, Mapping):
                flat |= {f"{key}.{name}": each for name, each in cls._dotted_alternatives(values).items()}
            else:
                flat[key] = alternatives(values)
        return flat

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Validate nested or dotted keys, with errors that say how to mend them."""
        try:
            return cls.model_validate(_merged({}, settings))
        except ValidationError as error:
            raise SpecError("\n".join(dict.fromkeys(map(_explain, error.errors())))) from None

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """Read a YAML spec. Its paths are relative to it, and its stem is the default name."""
        path = Path(path)
        try:
            settings = yaml.safe_load(path.read_bytes())
        except OSError as error:
            raise SpecError(f"{path}: cannot read the spec: {error.strerror}.") from None
        except yaml.YAMLError as error:
            raise SpecError(f"{path}: not valid YAML: {error}") from None
        if not isinstance(settings, dict):
            raise SpecError(f"{path}: a spec is a mapping of keys, such as `input: {{path: data.csv}}`.")
        try:
            spec = cls.of(settings)
        except SpecError as error:
            raise SpecError(f"{path}: {error}") from None
        return spec.anchored(path.parent).updated({"name": spec.name or path.stem})

    def updated(self, settings: Mapping[str, Any]) -> Self:
        """This spec with some keys replaced. The other keys of a section stay as they are."""
        return self.of(_merged(self.model_dump(exclude_unset=True), settings))

    def anchored(self, folder: Path) -> Self:
        """This spec with its relative paths made absolute from a folder."""

        def absolute(path: Any) -> Any:
            is_file = isinstance(path, str | Path) and str(path) != "-" and "://" not in str(path)
            return os.path.abspath(folder / Path(path).expanduser()) if is_file else path  # noqa: PTH100

        paths = {
            "input.path": self.input.path,
            "input.labels_file": self.input.labels_file,
            "publish.to": self.publish.to,
        }
        found = {key: absolute(path) for key, path in paths.items() if path}
        if swept := {key: list(map(absolute, values)) for key, values in self.sweep.items() if key in paths}:
            found["sweep"] = self.sweep | swept
        return self.updated(found)

    def requested(self) -> dict[str, Any]:
        """Only the keys that the user gave, as JSON values. `Spec.of` rebuilds an equal spec from them."""
        return self.model_dump(mode="json", exclude_unset=True)

    def to_yaml(self) -> str:
        """Every key, as a spec file."""
        settings = self.model_dump(mode="json")
        return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)


def spec_keys(section: type[Section] = Spec, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting, under its dotted name."""
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from spec_keys(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def unknown_key(key: str) -> str:
    """The message for a key that does not exist, with the nearest one that does."""
    known = [name for name, _ in spec_keys()]
    misplaced = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
    nearest = get_close_matches(key, misplaced, 1, 0) or get_close_matches(key, [*known, *Spec.model_fields], 1, 0)
    return f'Unknown key "{key}". Did you mean "{nearest[0]}"?'


def _merged(base: Mapping[str, Any], settings: Mapping[str, Any], section: type[Section] = Spec) -> dict[str, Any]:
    merged = dict(base)
    for key, value in settings.items():
        name, _, rest = str(key).partition(".")
        kind = section.model_fields[name].annotation if name in section.model_fields else None
        if isinstance(value, Section):
            value = value.model_dump(exclude_unset=True)
        if isinstance(kind, type) and issubclass(kind, Section) and (rest or isinstance(value, Mapping | None)):
            merged[name] = _merged(merged.get(name, {}), {rest: value} if rest else value or {}, kind)
        elif name == "sweep" and rest:
            merged[name] = {**merged.get(name, {}), rest: value}
        else:
            merged[str(key)] = value
    return merged


def _explain(fault: ErrorDetails) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        return unknown_key(key)
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{key or 'The spec'} cannot be {fault['input']!r}: {reason[0].lower()}{reason[1:]}."
