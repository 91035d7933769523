import shlex
import sys

import pytest

from fitdoctor.__main__ import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def command(line, log=""):
        (tmp_path / "log.csv").write_text(log, encoding="utf-8")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["fitdoctor", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return command
