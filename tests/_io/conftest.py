import pytest

from fitdoctor import read_table
from fitdoctor._io.reading import delimited


@pytest.fixture(scope="module", params=["one block", "a block for each line"])
def any_block_size(request):
    """A large file is read in many blocks. Tiny blocks make a small file take the same course."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "one block":
            patch.setattr(delimited, "BLOCK_SIZE", 1)
        yield


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write_and_read(content, name="table.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(folder / name, **options)

    return write_and_read
