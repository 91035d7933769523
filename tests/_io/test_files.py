import os
from pathlib import Path

import pytest

from fitdoctor import InputError
from fitdoctor._io.files import check_writable, write_whole


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    path = tmp_path / "out.json"
    path.write_text("old")

    def fills_the_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fills_the_disk)
    with pytest.raises(InputError, match="No space"):
        write_whole(path, b"new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.json": "old"}


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="no folder"):
        write_whole(tmp_path / "absent" / "out.json", b"")


def test_a_file_keeps_its_permissions_and_a_link_stays_a_link(tmp_path):
    private, link = tmp_path / "private.json", tmp_path / "link.json"
    private.touch(0o600)
    link.symlink_to(private)
    write_whole(link, b"new")
    assert (link.is_symlink(), private.read_text(), private.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_places_that_only_look_writable_are_refused_beforehand(tmp_path):
    (tmp_path / "dangling").symlink_to(tmp_path / "absent" / "out.json")
    for name in ("dangling", "x" * 300):
        with pytest.raises(InputError, match="Cannot write"):
            check_writable(tmp_path / name)
    check_writable(Path(os.devnull))
