"""Whose tags are whose, what counts as read, and the way back from a page."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression

import fitdoctor
from fitdoctor import InputError, analyze_errors


def add_tag(page, name):
    page.get_by_label("New tag").fill(name)
    page.get_by_role("button", name="Add tag").click()


def exported(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    download.value.save_as(path)
    return path


def tags_shown(page):
    return [" ".join(text.split()) for text in page.locator("#tag-choices button").all_inner_texts()]


@pytest.fixture
def twins(tmp_path):
    """Two models that both predict the common class for every row, each with its report's address."""
    y, rng = np.arange(200) < 12, np.random.default_rng(0)
    analyses = [analyze_errors(y, proba=rng.uniform(0, 0.4, 200)) for _ in range(2)]
    for k, each in enumerate(analyses):
        each.save(tmp_path / f"{k}.html")
    return [(each, (tmp_path / f"{k}.html").as_uri()) for k, each in enumerate(analyses)]


def test_models_with_the_same_predictions_keep_their_own_tags(page, twins, tmp_path):
    (first, address), (second, other_address) = twins
    page.goto(address)
    add_tag(page, "blurry")
    file = exported(page, tmp_path / "tags.csv")
    page.goto(other_address)
    assert tags_shown(page) == []
    assert first.with_tags(file).tags[0].name == "blurry"
    with pytest.raises(InputError, match="another model"):
        second.with_tags(file)


def test_tags_that_the_first_release_left_in_a_browser_still_open(page, twins):
    analysis, address = twins[0]
    page.goto(address)
    row = analysis.worst_rows.positions[0]
    # That release named the entry after the analysis, and a hash of the tags that the page began with.
    name, state = f"fitdoctor tags {analysis.key} ef49d816", {"read": [row], "tags": [["dark", [row]]]}
    page.evaluate("([name, state]) => localStorage.setItem(name, state)", [name, json.dumps(state)])
    page.reload()
    assert tags_shown(page) == ["1 dark"]
    page.get_by_role("button", name="start afresh").click()
    page.reload()
    assert tags_shown(page) == []


def test_stepping_marks_nothing_and_a_tag_keeps_its_key(page, twins, tmp_path):
    analysis, address = twins[0]
    page.goto(address)
    add_tag(page, "first")
    add_tag(page, "second")
    page.keyboard.press("1")  # no row has "first" now
    add_tag(page, "third")
    assert tags_shown(page) == ["1 first", "2 second", "3 third"]
    for key in ("ArrowRight", "ArrowRight", "0", "ArrowRight", "0", "0", "ArrowRight"):
        page.keyboard.press(key)
    read = analysis.with_tags(exported(page, tmp_path / "tags.csv")).read
    assert sorted(read) == sorted(analysis.worst_rows.positions[k] for k in (0, 2))
    assert "leave out 2 rows" in page.locator("#tag-skipped").inner_text()


def test_tags_from_a_diagnosis_page_read_back_with_that_page_alone(page, command, tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 3))
    fitdoctor.diagnose(X, X[:, 0] * X[:, 1] > 0, LogisticRegression(), max_fits=1).save(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    add_tag(page, "sarcasm")
    exported(page, tmp_path / "tags.csv")
    hint = page.locator("#tag-storage code").inner_text()
    assert "sarcasm" in command(*hint.split()[1:]).stdout


def test_a_page_rebuilt_from_json_keeps_its_thumbnails_when_the_files_are_gone(page, command, tmp_path):
    files = [tmp_path / f"{k}.png" for k in range(70)]
    for k, file in enumerate(files):
        Image.new("RGB", (20, 20), (3 * k, 0, 0)).save(file)
    analysis = analyze_errors(np.arange(70.5, 1, -1), np.zeros(70), X=pd.DataFrame({"file": list(map(str, files))}))
    analysis.save(tmp_path / "new.json")
    older = json.loads((tmp_path / "new.json").read_text())
    del older["worst_rows"]["thumbnails"]
    (tmp_path / "old.json").write_text(json.dumps(older))
    for file in files[7:]:
        file.unlink()
    for name, pictures in (("new", 70), ("old", 7)):
        command("report", f"{name}.json", "--report", "again.html")
        page.goto((tmp_path / "again.html").as_uri())
        rows = json.loads(page.locator("#tag-data").text_content())["rows"]
        assert sum("source" in row["image"] for row in rows) == pictures
        assert ("No file was found for 63 images" in page.inner_text("body")) == (name == "old")
