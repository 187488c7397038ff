"""What every part of the spec has in common."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

Item = TypeVar("Item")
_LONGEST_RANGE = 10_000


class Section(BaseModel):
    """A frozen group of settings that remembers which of them the user gave."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    def asked(self, key: str) -> bool:
        """Whether the user gave this key. A default that a table cannot support is trimmed; a request is refused."""
        return key in self.model_fields_set


def _listed(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    return value if isinstance(value, list | tuple | range | set) else [value]


def _expand_ranges(value: Any) -> list[Any]:
    numbers: list[Any] = []
    for item in _listed(value):
        for part in item.split(",") if isinstance(item, str) else [item]:
            if isinstance(part, str) and (ends := re.fullmatch(r"\s*(\d+)\s*-\s*(\d+)\s*", part)):
                first, last = int(ends[1]), int(ends[2])
                if not 0 <= last - first < _LONGEST_RANGE:
                    raise ValueError(f"a range goes upwards and spans at most {_LONGEST_RANGE:,} values")
                numbers.extend(range(first, last + 1))
            else:
                numbers.append(part)
    return numbers


def alternatives(value: Any) -> list[Any]:
    """The values of a swept key. A range alone, such as 1-5, is five of them; in a list, it is one."""
    return _expand_ranges(value) if isinstance(value, str) else list(_listed(value))


# A single value stands for a list of one, and a repeat counts once.
Several = Annotated[
    tuple[Item, ...], BeforeValidator(_listed), AfterValidator(lambda items: tuple(dict.fromkeys(items)))
]

# Whole numbers from 1, sorted. They may be written as a range, such as 2-10.
Counts = Annotated[
    tuple[Annotated[int, Field(ge=1)], ...],
    BeforeValidator(_expand_ranges),
    AfterValidator(lambda counts: tuple(sorted(set(counts)))),
    Field(min_length=1),
]
