from pathlib import Path

import pytest

from fitdoctor import InputError
from fitdoctor.core.files import write_whole


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    path = tmp_path / "out.json"
    path.write_text("old")

    def fills_the_disk(self, content):
        self.write_text("ne")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fills_the_disk)
    with pytest.raises(InputError, match="No space"):
        write_whole(path, b"new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.json": "old"}


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="no folder"):
        write_whole(tmp_path / "absent" / "out.json", b"")
