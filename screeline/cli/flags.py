"""The keys of the spec as flags: `--kmeans.k 2-6`, `--stages pca kmeans`, `--input.transpose`."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

import yaml
from pydantic.fields import FieldInfo

from screeline.errors import SpecError
from screeline.schemas.spec.root import spec_keys, unknown_key

_TRUTH = {"true": True, "yes": True, "false": False, "no": False}

# These hold the user's own column names or spellings, in which a comma may be a comma.
_NAMES = ("input.features", "input.exclude", "input.labels", "input.categorical", "input.missing", "log")


def parse(tokens: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The one file that the tokens name, and the keys that they set."""
    fields = dict(spec_keys())
    files: list[str] = []
    settings: dict[str, Any] = {}
    for flag, values in _grouped(tokens):
        key = flag.replace("-", "_")
        negated = key.removeprefix("no_").replace(".no_", ".")
        kinds = _kinds(fields[key].annotation) if key in fields else set()
        if not flag:
            files += values
        elif key not in fields and negated in fields and bool in _kinds(fields[negated].annotation):
            settings[negated] = False
            files += values
        elif {bool, int} <= kinds and values and values[0].isdigit():
            settings[key] = int(values.pop(0))
            files += values
        elif bool in kinds:
            settings[key] = _TRUTH[values.pop(0).lower()] if values and values[0].lower() in _TRUTH else True
            files += values
        elif key not in fields and not key.startswith("sweep."):
            raise SpecError(unknown_key(key))
        elif not values:
            raise SpecError(f"--{flag} needs a value.")
        elif tuple in kinds or key not in fields:
            if not files and len(values) > 1 and values[-1] is tokens[-1]:  # the file comes after the flags
                files.append(values.pop())
            settings[key] = _several(key, values, settings.get(key))
        else:
            settings[key] = _yaml(flag, values[0]) if dict in kinds or values[0] == "null" else values[0]
            files += values[1:]
    if len(files) != 1:
        raise SpecError(f"Give one table or spec file{', not ' + ', '.join(files) if files else ''}.")
    return files[0], settings


def described() -> str:
    """Every key with its default and meaning, as a Markdown table."""
    lines = (f"| `{key}` | {_default(field)} | {field.description}{_choices(field)} |" for key, field in spec_keys())
    return "\n".join(["| key | default | meaning |", "| --- | --- | --- |", *lines])


def _grouped(tokens: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    flag, values = "", list[str]()
    for token in tokens:
        if token.startswith("--"):
            yield flag, values
            flag, equals, value = token[2:].partition("=")
            values = [value] if equals else []
        else:
            values.append(token)
    yield flag, values


def _kinds(annotation: Any) -> set[Any]:
    """The outermost types that an annotation allows."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return _kinds(get_args(annotation)[0])
    return {origin or annotation} if origin in (None, tuple, dict) else set().union(*map(_kinds, _types(annotation)))


def _types(annotation: Any) -> list[Any]:
    return [each for each in get_args(annotation) if isinstance(each, type) or get_origin(each)]


def _several(key: str, values: list[str], before: Any) -> Any:
    if values == ["null"]:
        return None
    if len(values) == 1 and (values[0][:1], values[0][-1:]) in (("[", "]"), ("{", "}")):
        return _yaml(key, values[0])
    if key.startswith("sweep."):
        return values[0] if len(values) == 1 else values
    items = values if key in _NAMES else [item.strip() for value in values for item in value.split(",")]
    return [*(before or ()), *items]


def _yaml(flag: str, text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise SpecError(f"--{flag} takes YAML, such as '[a, b]' or '{{a: [0, 1]}}', not {text!r}.") from None


def _default(field: FieldInfo) -> str:
    value = field.get_default(call_default_factory=True)
    if isinstance(value, tuple):
        if len(value) > 2 and isinstance(value[0], int) and value == tuple(range(value[0], value[-1] + 1)):
            return f"{value[0]}-{value[-1]}"
        return " ".join(map(str, value))
    return "" if value in (None, {}) else str(value).lower()


def _choices(field: FieldInfo) -> str:
    pending, choices = [field.annotation], list[str]()
    while pending:
        annotation = pending.pop()
        choices += get_args(annotation) if get_origin(annotation) is Literal else ()
        pending += _types(annotation)
    unsaid = [choice for choice in choices if choice not in str(field.description)]
    return f" Choose from {', '.join(choices)}." if any(map(str.isalpha, map(str.lower, unsaid))) else ""
