"""VTK's XML polydata. polyxios fails on several of its encodings, among them the one that PyVista writes."""

import base64
import lzma
from collections.abc import Callable, Iterator
from math import ceil
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from segscore.base.types import Floats, Ints


class Piece(NamedTuple):
    points: Floats
    polygons: tuple[Ints, Ints]  # the points of all cells, and how many each cell has
    strips: tuple[Ints, Ints]


class Polydata:
    """Raises ValueError, or whatever its parts raise, on a damaged file."""

    def __init__(self, content: bytes) -> None:
        # Appended data may be raw bytes, which are no XML.
        head, tag, tail = content.partition(b"<AppendedData")
        attributes, _, self._appended = tail.partition(b"_")
        self._is_raw = b"raw" in attributes
        self._root = ElementTree.fromstring(head + b"</VTKFile>" if tag else head)
        if self._root.get("type") != "PolyData":
            raise ValueError("it holds no polydata")
        self._order: Literal["<", ">"] = ">" if self._root.get("byte_order") == "BigEndian" else "<"
        self._size_type = self._type(self._root.get("header_type", "UInt32"))

    def space(self) -> str:
        """What 3D Slicer notes of the coordinates; empty if nothing."""
        array = self._root.find(".//FieldData/*[@Name='SPACE']")
        return "" if array is None else self._values(array).tobytes().strip(b"\0").decode("ascii", "replace")

    def pieces(self) -> Iterator[Piece]:
        for piece in self._root.iter("Piece"):
            if count := int(piece.attrib["NumberOfPoints"]):
                points = self._values(piece.findall("Points/DataArray")[0]).reshape(count, 3).astype(float)
                yield Piece(points, self._cells(piece, "Polys"), self._cells(piece, "Strips"))

    def _cells(self, piece: ElementTree.Element, kind: str) -> tuple[Ints, Ints]:
        if not int(piece.get(f"NumberOf{kind}", 0)):
            return np.empty(0, np.int64), np.empty(0, np.int64)
        arrays = {array.get("Name"): array for array in piece.findall(f"{kind}/DataArray")}
        corners, ends = (self._values(arrays[name]).astype(np.int64) for name in ("connectivity", "offsets"))
        return corners, np.diff(ends, prepend=0)

    def _type(self, name: str) -> np.dtype[Any]:
        return np.dtype("uint8" if name == "String" else name.lower()).newbyteorder(self._order)

    def _values(self, array: ElementTree.Element) -> NDArray[Any]:
        value_type = self._type(array.attrib["type"])
        if array.get("format") == "appended":
            content = self._unpacked(memoryview(self._appended)[int(array.attrib["offset"]) :], self._is_raw)
            return np.frombuffer(content, value_type)
        text = " ".join([array.text or "", *(child.tail or "" for child in array)])
        if array.get("format") == "binary":
            return np.frombuffer(self._unpacked(memoryview("".join(text.split()).encode()), False), value_type)
        return np.array(text.split(), value_type)

    def _unpacked(self, stored: memoryview, is_raw: bool) -> bytes:
        """An array follows its size. A compressed one follows its blocks' sizes, and is encoded apart from them."""

        def stored_length(size: int) -> int:
            return size if is_raw else 4 * ceil(size / 3)

        def take(size: int, after: int = 0) -> bytes:
            own = stored[stored_length(after) :][: stored_length(size)]
            found = bytes(own) if is_raw else base64.b64decode(own)
            if len(found) < size:
                raise ValueError("it ends too early")
            return found[:size]

        width, compressor = self._size_type.itemsize, self._root.get("compressor")
        first = int(np.frombuffer(take(width), self._size_type)[0])
        if not compressor:
            return take(width + first)[width:]
        _, block_size, _, *sizes = np.frombuffer(take(width * (3 + first)), self._size_type).tolist()
        blocks, ends = take(sum(sizes), after=width * (3 + first)), np.cumsum(sizes).tolist()
        unpack = _unpacker(compressor, block_size)
        return b"".join(unpack(blocks[end - size : end]) for size, end in zip(sizes, ends, strict=True))


def _unpacker(compressor: str, block_size: int) -> Callable[[bytes], bytes]:
    if compressor == "vtkLZ4DataCompressor":
        import imagecodecs

        return lambda block: bytes(imagecodecs.lz4_decode(block, out=block_size))
    return lzma.decompress if compressor == "vtkLZMADataCompressor" else zlib_ng.decompress
