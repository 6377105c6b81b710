"""The file of a saved model: a zip of `manifest.json` and `arrays/<k>.npy`."""

import math
import os
import uuid
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from rflex.numerics.memory import require_memory
from rflex.storage.manifest import NewerFormat, decode, encode, is_plain_array

_MANIFEST = "manifest.json"
_JSON_GROWTH = 30  # bytes of Python objects for each byte of JSON, at worst


def write_archive(model: object, path: Path) -> None:
    """Write beside `path` and then rename, so that a failure leaves an earlier file whole."""
    manifest, attachments = encode(model)
    arrays = list(filter(is_plain_array, attachments))
    for item in attachments:
        if not is_plain_array(item):
            name = getattr(item, "__name__", type(item).__name__)
            raise TypeError(f"a model file holds no code, and this model uses your own {name}; save it with pickle")
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {path}: there is no folder {target.parent}")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest, zipfile.ZIP_DEFLATED)
                for position, array in enumerate(arrays):
                    with archive.open(f"arrays/{position}.npy", "w", force_zip64=True) as member:
                        npy.write_array(member, array, (1, 0), allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def read_archive(path: Path) -> object:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                sizes = {member.filename: member.file_size for member in archive.infolist()}
                require_memory(sum(sizes.values()) + _JSON_GROWTH * sizes[_MANIFEST], f"the model in {path}")
                names = [f"arrays/{position}.npy" for position in range(len(sizes) - 1)]
                return decode(archive.read(_MANIFEST), [_read_array(archive.open(name), sizes[name]) for name in names])
        except (NewerFormat, MemoryError):
            raise
        except Exception as error:  # damage can show in zipfile, zlib, json, numpy or a record's constructor
            raise ValueError(
                f"{path} is damaged, or is not a file from save_model ({type(error).__name__}: {error}); "
                "open a pickle with pickle.load or joblib.load"
            ) from None


def _read_array(member: IO[bytes], size: int) -> np.ndarray:
    with member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"an array of shape {shape} cannot have {size} bytes")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
