"""Reads R's serialization format, versions 2 and 3. Code is passed over, and never run."""

import bz2
import gzip
import lzma
import struct
import zlib
from collections.abc import Callable, Generator
from typing import IO, TypeAlias

import numpy as np

from rflex.rfiles.objects import NULL, NUMBER_KINDS, Malformed, RObject

# Each yields to have one more item read, or another such generator run, so that nesting takes no Python stack.
Steps: TypeAlias = "Generator[Steps | None, RObject, RObject]"

MAX_DEPTH = 100_000
_BYTES_PER_OBJECT = 256  # of memory, about
_LONGEST_SYMBOL = 10_000
_CHUNK_BYTES = 2**20
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], IO[bytes] | gzip.GzipFile]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file), b"BZh": bz2.BZ2File, b"\xfd7zXZ": lzma.LZMAFile,
}  # fmt: skip
_ZSTD = b"\x28\xb5\x2f\xfd"
_WORKSPACES = (b"RDX2\n", b"RDX3\n")
_OTHER_FORMS = (b"A\n", b"A\r", b"B\n", b"RDA", b"RDB")

_SYMBOL, _PAIRLIST, _CLOSURE, _ENVIRONMENT, _PROMISE, _CALL, _STRING = 1, 2, 3, 4, 5, 6, 9
_STRINGS, _DOTS, _BYTE_CODE, _POINTER, _WEAK, _S4, _COMPACT, _NULL, _REFERENCE = 16, 17, 21, 22, 23, 25, 238, 254, 255
_CELLS, _LISTS, _BUILT_INS, _NAMED_PLACES = (_PAIRLIST, _CALL, _DOTS), (19, 20), (7, 8), (247, 248, 249)
_CODE_CELLS, _ATTRIBUTED_CODE_CELLS, _SHARED_CELL, _CELL_REFERENCE = (_PAIRLIST, _CALL), (239, 240), 244, 243
_VECTORS: dict[int, tuple[str, np.dtype]] = {
    10: ("logical", np.dtype(">i4")), 13: ("integer", np.dtype(">i4")), 14: ("double", np.dtype(">f8")),
    15: ("complex", np.dtype(">c16")), 24: ("raw", np.dtype("u1")),
}  # fmt: skip
_OPAQUE = RObject("opaque")
_CONSTANTS = {_NULL: NULL, 251: RObject("symbol", "")} | dict.fromkeys((241, 242, 250, 252, 253), _OPAQUE)
_HAS_ATTRIBUTES, _HAS_TAG, _BYTES, _LATIN_1, _UTF_8, _ASCII = 1 << 9, 1 << 10, 1 << 13, 1 << 14, 1 << 15, 1 << 18
_one_integer, _two_integers = struct.Struct(">i").unpack_from, struct.Struct(">ii").unpack_from


def read_file(file: IO[bytes], max_bytes: int, encoding: str | None) -> tuple[RObject, bool]:
    """The file's object, and whether it is a workspace from `save`."""
    data = _unpacked(file, max_bytes)
    is_workspace = data.startswith(_WORKSPACES)
    try:
        return _Reader(data, 7 if is_workspace else 2, max_bytes, encoding).read(), is_workspace
    except struct.error:
        raise Malformed("it ends too early") from None


def _unpacked(file: IO[bytes], max_bytes: int) -> bytearray:
    start = file.read(6)
    file.seek(0)
    if start.startswith(_ZSTD):
        raise ValueError('zstd compression cannot be read; in R, save again with compress = "gzip"')
    stream = next((unpacker(file) for magic, unpacker in _UNPACKERS.items() if start.startswith(magic)), file)
    try:
        data = bytearray(stream.read(7))
        if data.startswith(_OTHER_FORMS):
            raise ValueError("only R's binary format can be read; in R, save again with ascii = FALSE")
        if not data.startswith((b"X\n", *(mark + b"X\n" for mark in _WORKSPACES))):
            raise ValueError("this is no file from R's saveRDS() or save()")
        while chunk := stream.read(_CHUNK_BYTES):
            data += chunk
            if len(data) > max_bytes:
                raise _too_large(max_bytes)
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise Malformed(f"it cannot be unpacked ({error})") from None
    return data


def _too_large(max_bytes: int) -> ValueError:
    return ValueError(f"its contents take more than max_bytes={max_bytes:,}; raise that if you trust the file")


class _Reader:
    def __init__(self, data: bytearray, start: int, max_bytes: int, encoding: str | None) -> None:
        self.data, self.at, self.max_bytes, self.spent = data, start, max_bytes, len(data)
        self.references: list[RObject] = []
        version, _, _ = self.integer(), self.integer(), self.integer()
        if version not in (2, 3):
            raise Malformed(f"its format is {version}, and only 2 and 3 are known")
        native = self.take(self.length(1)).decode("latin-1") if version == 3 else "UTF-8"
        self.encoding = encoding or _KNOWN_ENCODINGS.get(native.upper(), "utf-8")

    def read(self) -> RObject:
        waiting: list[Steps] = []
        found = self.item()
        while True:
            if isinstance(found, RObject) and not waiting:
                return found
            try:
                if isinstance(found, RObject):
                    wanted = waiting[-1].send(found)
                else:
                    waiting.append(found)
                    if len(waiting) > MAX_DEPTH:
                        raise Malformed(f"its objects are nested more than {MAX_DEPTH:,} deep")
                    wanted = next(found)
                found = wanted or self.item()
            except StopIteration as finished:
                waiting.pop()
                found = finished.value

    def integer(self) -> int:
        self.at += 4
        return _one_integer(self.data, self.at - 4)[0]

    def length(self, bytes_each: int) -> int:
        """A count of things that the rest of the file has room for."""
        count = self.integer()
        if count == -1:
            count = self.integer() << 32 | self.integer() & 0xFFFFFFFF
        if not 0 <= count * bytes_each <= len(self.data) - self.at:
            raise Malformed("it ends too early")
        return count

    def take(self, count: int) -> bytearray:
        self.at += count
        return self.data[self.at - count : self.at]

    def spend(self, n_bytes: int) -> None:
        self.spent += n_bytes
        if self.spent > self.max_bytes:
            raise _too_large(self.max_bytes)

    def strings(self, count: int) -> list[str | None]:
        data, at, size, native = self.data, self.at, len(self.data), self.encoding
        texts: list[str | None] = []
        self.spend(56 * count)
        try:
            for _ in range(count):
                flags, length = _two_integers(data, at)
                at += 8
                if flags & 255 != _STRING or not -1 <= length <= size - at:
                    raise Malformed("a string is cut short")
                if length < 0:
                    texts.append(None)
                    continue
                marked = "utf-8" if flags & (_ASCII | _UTF_8) else "latin-1" if flags & (_LATIN_1 | _BYTES) else native
                texts.append(data[at : at + length].decode(marked))
                at += length
        except UnicodeDecodeError as error:
            raise ValueError(f"its text is not {error.encoding}; name the encoding, as in encoding='cp1252'") from None
        self.at = at
        return texts

    def shared(self, found: RObject) -> RObject:
        self.references.append(found)
        return found

    def item(self) -> "RObject | Steps":
        flags = self.integer()
        kind = flags & 255
        if kind == _REFERENCE:
            position = (flags >> 8 & 0xFFFFFF) or self.integer()
            if not 0 < position <= len(self.references):
                raise Malformed("it refers to an object that it does not hold")
            return self.references[position - 1]
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        self.spend(_BYTES_PER_OBJECT)
        if kind in _VECTORS:
            name, dtype = _VECTORS[kind]
            count = self.length(dtype.itemsize)
            found = RObject(name, np.frombuffer(self.data, dtype, count, self.at))
            self.at += count * dtype.itemsize
        elif kind == _STRINGS:
            found = RObject("character", self.strings(self.length(8)))
        elif kind == _SYMBOL:
            if len(name := self.strings(1)[0] or "") > _LONGEST_SYMBOL:
                raise Malformed("a name is too long")
            return self.shared(RObject("symbol", name))
        elif kind in _NAMED_PLACES:
            self.integer()
            self.strings(self.length(8))
            return self.shared(_OPAQUE)
        elif kind in _CELLS:
            return self.cells(flags)
        else:
            return self.container(flags)
        return self.attributed(found) if flags & _HAS_ATTRIBUTES else found

    def attributed(self, found: RObject) -> Steps:
        found.attributes = dict((yield None).pairs())
        return found

    def cells(self, flags: int) -> Steps:
        values: list[RObject] = []
        tags: list[str] = []
        found = RObject("call" if flags & 255 == _CALL else "pairlist", values, tags)
        while True:
            attributes = (yield None) if flags & _HAS_ATTRIBUTES else NULL
            if attributes is not NULL and not values:
                found.attributes = dict(attributes.pairs())
            tag = (yield None) if flags & _HAS_TAG else NULL
            tags.append(tag.string() if tag.kind == "symbol" else "")
            values.append((yield None))
            flags = self.integer()
            if flags & 255 not in _CELLS:
                break
        if flags & 255 != _NULL:  # the state of a compact vector is a pair
            self.at -= 4
            tags.append("")
            values.append((yield None))
        return found

    def container(self, flags: int) -> Steps:
        kind, found = flags & 255, RObject("opaque")
        if kind in _LISTS:
            items: list[RObject] = []
            for _ in range(self.length(4)):
                items.append((yield None))
            found = RObject("list", items)
        elif kind in (_CLOSURE, _PROMISE):
            attributes = (yield None) if flags & _HAS_ATTRIBUTES else NULL
            environment = (yield None) if flags & _HAS_TAG else NULL
            value = yield None
            yield None
            found = RObject("closure", environment) if kind == _CLOSURE else RObject("promise", value)
            found.attributes = dict(attributes.pairs())
            return found
        elif kind == _ENVIRONMENT:
            return (yield from self.environment())
        elif kind == _COMPACT:
            about, state, attributes = (yield None), (yield None), (yield None)
            found = self.expanded(about.items[0].string() if about.items else "", state)
            found.attributes = dict(attributes.pairs())
            return found
        elif kind == _BYTE_CODE:
            self.integer()
            yield self.code()
        elif kind in _BUILT_INS:
            self.take(self.length(1))
        elif kind in (_POINTER, _WEAK):
            self.shared(found)
            for _ in range(2 * (kind == _POINTER)):
                yield None
        elif kind == _S4:
            found.kind = "S4"
        else:
            raise Malformed(f"it has an object of the unknown type {kind}")
        return (yield from self.attributed(found)) if flags & _HAS_ATTRIBUTES else found

    def environment(self) -> Steps:
        found = self.shared(RObject("environment", [], []))
        self.integer()
        found.parent, listed, hashed = (yield None), (yield None), (yield None)
        variables = [pair for bucket in (listed, *hashed.items) if bucket.kind == "pairlist" for pair in bucket.pairs()]
        found.tags, found.content = [name for name, _ in variables], [value for _, value in variables]
        return (yield from self.attributed(found))

    def expanded(self, kind: str, state: RObject) -> RObject:
        """The ordinary vector that a compact one stands for."""
        if kind in ("compact_intseq", "compact_realseq"):
            count, first, step = state.numbers(3).tolist()
            if not (0 <= count < 2**53 and abs(first) < 2**53 and abs(step) == 1):
                raise Malformed("a sequence has impossible limits")
            self.spend(8 * int(count))
            values = range(int(first), int(first) + int(count) * int(step), int(step))
            return RObject("integer" if kind == "compact_intseq" else "double", values)
        if kind != "deferred_string" and not kind.startswith("wrap_"):
            return RObject("opaque")
        inner = state.items[0] if state.items else NULL
        if kind == "deferred_string" and inner.kind in NUMBER_KINDS:
            return RObject("character", inner)
        if kind == "deferred_string" or inner.kind not in (*NUMBER_KINDS, "complex", "raw", "character", "list"):
            return RObject("opaque")
        return RObject(inner.kind, inner.content)

    def code(self) -> Steps:
        """Byte code has no length, and the symbols in it take places among the references, so it must be walked."""
        yield None
        for _ in range(self.length(4)):
            kind = self.integer()
            yield self.code() if kind == _BYTE_CODE else self.code_cell(kind)
        return NULL

    def code_cell(self, kind: int) -> Steps:
        while True:
            if kind == _CELL_REFERENCE:
                self.integer()
                return NULL
            if kind == _SHARED_CELL:
                self.integer()
                kind = self.integer()
            if kind not in _CODE_CELLS and kind not in _ATTRIBUTED_CODE_CELLS:
                return (yield None)
            if kind in _ATTRIBUTED_CODE_CELLS:
                yield None
            yield None
            first = self.integer()
            yield self.code_cell(first) if first else None
            kind = self.integer()


# A file names its writer's encoding, and Python would import a codec of that name, so only these are heeded.
_KNOWN_ENCODINGS = {
    "LATIN1": "latin-1",
    **{f"ISO{dash}8859-{part}": f"iso8859-{part}" for dash in ("", "-") for part in (1, 2, 5, 7, 9, 15)},
    **{f"CP{page}": f"cp{page}" for page in (874, 932, 936, 949, 950, *range(1250, 1259))},
}
