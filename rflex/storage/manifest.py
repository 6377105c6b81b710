"""A model as a manifest of plain JSON, with its arrays attached.

The manifest lists records, each under its tag in "$", with the model last. A field holds a JSON scalar, a list,
{"record": i} for an earlier record, or {"attachment": k}. Whatever the model holds twice is listed once.
"""

import dataclasses
import json
import math
from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from rflex.language.call import Dispensable
from rflex.numerics.aligned import aligned
from rflex.storage import tags, values

_SCALARS = frozenset({type(None), bool, int, str})
_CONTAINERS = (pd.DataFrame, pd.Series, dict, str)


def is_plain_array(value: object) -> TypeGuard[np.ndarray]:
    return isinstance(value, np.ndarray) and type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject


def _describe(value: Any) -> values.Record | None:
    """A tagged class is a dataclass, a named tuple or a subclass of a container, or else has `stored_fields`."""
    if (tag := tags.tag_of(type(value))) is None:
        if type(value).__module__.startswith("rflex.") and not isinstance(value, Dispensable):
            raise TypeError(f"a {type(value).__name__} cannot be saved, since it has no tag in rflex.storage.tags")
        return values.describe(value)
    if hasattr(type(value), "stored_fields"):
        return tag, value.stored_fields()
    base = next((base for base in _CONTAINERS if isinstance(value, base)), None)
    return tag, {"content": tags.converted(value, base)} if base else fields_of(value)


def fields_of(record: Any) -> dict[str, Any]:
    names = record._fields if hasattr(record, "_fields") else [field.name for field in dataclasses.fields(record)]
    return {name: getattr(record, name) for name in names}


def encode(model: object, *, for_pickle: bool = False) -> tuple[str, list[object]]:
    """The manifest and its attachments: the arrays, and any object of the user's own, which only a pickle can hold."""
    records: list[dict[str, object]] = []
    attachments: list[object] = []
    references: dict[int, tuple[dict[str, int], object]] = {}  # with the value, so that its id is not reused

    def plain(value: Any) -> object:
        kind = type(value)
        if kind in _SCALARS or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return value if _SCALARS.issuperset(map(type, value)) else list(map(plain, value))
        if kind is Dispensable and not for_pickle:
            return plain({name: item for name, item in value.items() if all(map(is_plain_array, encode(item)[1]))})
        if id(value) not in references:
            if record := None if is_plain_array(value) else _describe(value):
                tag, fields = record
                records.append({"$": tag, **dict(zip(fields, map(plain, fields.values())))})
                references[id(value)] = {"record": len(records) - 1}, value
            else:
                attachments.append(value)
                references[id(value)] = {"attachment": len(attachments) - 1}, value
        return references[id(value)][0]

    plain(model)
    return json.dumps({"format": tags.FORMAT, "records": records}, separators=(",", ":")), attachments


def require_known_format(format: int) -> None:
    if format > tags.FORMAT:
        raise NewerFormat(f"in format {format}, and this rflex reads up to format {tags.FORMAT}")


class NewerFormat(ValueError):
    def __str__(self) -> str:
        return f"this model was saved by a newer rflex, {self.args[0]}; upgrade rflex to load it"


def decode(manifest: str | bytes, attachments: Sequence[object]) -> object:
    content = json.loads(manifest)
    require_known_format(content["format"])
    attached = [aligned(np.asarray(item)) if is_plain_array(item) else item for item in attachments]
    built: list[object] = []

    def value_of(plain: object) -> object:
        if type(plain) is dict:
            return built[plain["record"]] if "record" in plain else attached[plain["attachment"]]
        if type(plain) is list and not _SCALARS.issuperset(map(type, plain)):
            return list(map(value_of, plain))
        return plain

    for record in content["records"]:
        tag = record.pop("$")
        fields = {name: value_of(plain) for name, plain in record.items()}
        if tag not in values.BUILDERS and tag not in tags.CLASSES:
            raise NewerFormat(f"and holds a {tag!r}, which this one does not know")
        built.append(values.BUILDERS[tag](**fields) if tag in values.BUILDERS else tags.build(tag, **fields))
    return built[-1]
