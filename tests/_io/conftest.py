import pytest

from fitdoctor import read_table
from fitdoctor._io.reading import delimited


@pytest.fixture(scope="module", params=["row by row", "parallel"])
def either_scan(request):
    """The parallel scan is for large files, so small ones must be sent to it."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "parallel":
            patch.setattr(delimited, "PARALLEL_FROM", 0)
        yield


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write_and_read(content, name="table.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(folder / name, **options)

    return write_and_read
