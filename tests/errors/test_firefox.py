"""Tagging and export in Firefox. Playwright drives only its own build, so this uses Mozilla's Marionette."""

import shutil
import socket

import numpy as np
import pytest

from fitdoctor import analyze_errors

driver = pytest.importorskip("marionette_driver")


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    browser = driver.marionette.Marionette(
        port=port, bin=program, headless=True, prefs=prefs, workspace=str(tmp_path), gecko_log=str(tmp_path / "log")
    )
    browser.start_session()
    yield browser
    browser.quit(in_app=False)
    browser.cleanup()


def test_tags_survive_a_reload_and_their_export_reads_back(firefox, tmp_path):
    analysis = analyze_errors(np.arange(30.5, 1, -1), np.zeros(30))
    analysis.save(tmp_path / "report.html")
    firefox.navigate((tmp_path / "report.html").as_uri())
    keys = driver.keys.Keys
    firefox.find_element("id", "tag-new").send_keys("размыто", keys.ENTER)
    firefox.find_element("id", "tagging").send_keys(keys.ARROW_RIGHT, "0", keys.ARROW_RIGHT, "1")
    firefox.refresh()
    assert firefox.find_element("id", "tag-place").text == "3 of 30, read"
    firefox.find_element("id", "tag-export").click()
    file = tmp_path / "tags.csv"
    driver.Wait(firefox, timeout=60).until(lambda _: file.is_file() and file.read_bytes().count(b"\n") == 31)
    tagged = analysis.with_tags(file)
    assert (sorted(tagged.read), tagged.tags[0].name, tagged.tags[0].positions) == ([0, 1, 2], "размыто", (0, 2))
