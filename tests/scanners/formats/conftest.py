import pytest

from wifiloc.positioning.errors import BadInput
from wifiloc.scanners.formats import ReadOptions, ScanFile


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes exactly as given, and returns the path."""

    def save(content, name="survey"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """The scans in this content. `read.file` then says what it was and what was skipped."""

    def scans(content, name="survey", **options):
        scans.file = ScanFile(saved(content, name), ReadOptions(**options))
        return list(scans.file)

    return scans


@pytest.fixture
def refusal(read, tmp_path):
    """The message with which this content is refused."""

    def message(content, **options):
        with pytest.raises(BadInput) as error:
            read(content, **options)
        return str(error.value).removeprefix(f"{tmp_path}/")

    return message
