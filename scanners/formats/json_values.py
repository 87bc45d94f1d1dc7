"""JSON values one after another. With one to a line they are streamed; otherwise the rest is read as one document."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

import msgspec

from wifiloc.positioning import limits
from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats.source import CUT_SHORT, InputFile

REMARKS = ("#", "//", "```")  # how lines begin that people add, or paste along
TOO_LARGE = (
    f"the JSON is longer than the limit of {limits.MAX_DOCUMENT_BYTES >> 20} MB for one document; "
    "write one scan a line, as `jq -c '.[]'` does"
)

S = TypeVar("S", bound=msgspec.Struct)


def json_values(
    file: InputFile, decode: Callable[[str], object] = msgspec.json.decode, *, unpack_arrays: bool = True
) -> Iterator[object]:
    lines = file.lines(split_long=True)
    for line in lines:
        if line.isspace() or line.startswith(REMARKS):
            continue
        if len(line) > limits.MAX_LINE_BYTES or line.lstrip().startswith("["):
            break
        try:
            value = decode(line)
        except (msgspec.DecodeError, RecursionError):
            break
        yield value
    else:
        return
    for text in _values_in_document(file, chain([line], lines), unpack_arrays):
        try:
            yield decode(text)
        except msgspec.DecodeError as error:
            raise BadInput(str(error)) from None


def converted(value: Any, kind: type[S], file: InputFile, tool: str) -> S:
    """Another tool's object as a struct. Its other keys are noted as unused."""
    try:
        struct = msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"not a scan as {tool} writes them: {error}") from None
    file.ignore("key", [key for key in value if key not in kind.__struct_encode_fields__])
    return struct


def _values_in_document(file: InputFile, lines: Iterable[str], unpack_arrays: bool) -> Iterator[str]:
    first_line, document, whole = file.line, bytearray(), True
    for line in lines:
        document += b"\n" if whole and line.startswith(REMARKS) else line.encode()
        whole, file.idle_lines = line.endswith("\n"), 0
        if len(document) > limits.MAX_DOCUMENT_BYTES:
            break
    file.line = first_line
    try:
        values = msgspec.json.Decoder(msgspec.Raw).decode_lines(document)
    except RecursionError:
        raise BadInput("the JSON is nested too deeply") from None
    except msgspec.DecodeError as error:
        raise BadInput(_fault(str(error), document, first_line)) from None
    if len(document) > limits.MAX_DOCUMENT_BYTES:
        raise BadInput(TOO_LARGE)
    at, number = 0, first_line
    for value in values:
        is_array = unpack_arrays and memoryview(value)[0] == ord("[")
        for item in msgspec.json.decode(value, type=list[msgspec.Raw]) if is_array else [value]:
            start = document.index(item, at)
            file.line = number = number + document.count(b"\n", at, start)
            number, at = number + document.count(b"\n", start, start + len(item)), start + len(item)
            yield str(item, "utf-8")


def _fault(error: str, document: bytearray, first_line: int) -> str:
    found = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", error)
    if not found or (at := int(found[2])) >= len(document) or document.endswith(b"\0"):
        cut_short = "the file is cut short, inside its JSON" if b"\n" in document.rstrip() else CUT_SHORT
        return TOO_LARGE if len(document) > limits.MAX_DOCUMENT_BYTES else cut_short
    line, column = first_line + document.count(b"\n", 0, at), at - document.rfind(b"\n", 0, at)
    hint = "; write null for NaN and Infinity" if re.search(b"NaN|Infinity", document[max(at - 2, 0) : at + 9]) else ""
    return f"not valid JSON: {found[1]} at line {line}, column {column}{hint}"
