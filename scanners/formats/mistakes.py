"""What people pass by mistake, by its first bytes."""

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats import site
from wifiloc.scanners.formats.source import NOT_UTF8

MISTAKES = {
    b"\xff\xfe": NOT_UTF8,
    b"\xfe\xff": NOT_UTF8,
    b"PK\3\4": "it is a spreadsheet or a zip archive; save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "it is a spreadsheet; save it as CSV",
    b"BZh": "it is compressed with bzip2; unpack it",
    b"\x28\xb5\x2f\xfd": "it is compressed with zstd; unpack it",
    site.SQLITE_MAGIC: "a site's survey must be a plain file, not compressed or piped",
}
MAGIC_BYTES = max(map(len, MISTAKES))


def refuse_mistakes(head: bytes) -> None:
    for magic, advice in MISTAKES.items():
        if head.startswith(magic):
            raise BadInput(advice)
