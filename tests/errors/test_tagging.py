import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fitdoctor import InputError, analyze_errors, load_errors
from fitdoctor._core.formatting import figure

FIXTURES = Path(__file__).parents[1] / "fixtures"
MARKUP = "</script><img src=x onerror=alert(1)>"
ESSAY = "A long review. " * 300 + MARKUP


def first_format_rows(**options):
    """Those of the fixtures, in which rows 1, 3, 6, 8 and 10 are wrong."""
    proba = [0.1, 0.9, 0.2, 0.7, 0.3, 0.4, 0.05, 0.8, 0.35, 0.6, 0.45, 0.95]
    return analyze_errors(pd.Series(["no"] * 6 + ["yes"] * 6, name="spam"), proba=proba, **options)


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    """A regression and its report. Each row is worse than the next."""
    folder = tmp_path_factory.mktemp("reviews")
    Image.new("RGB", (900, 600), "teal").save(folder / "photo.jpg")
    Image.fromarray(np.arange(64, dtype=np.uint16).reshape(8, 8) * 900).save(folder / "scan.png")
    (folder / "broken.png").write_text("no image")
    files = ["photo.jpg", "https://example.invalid/a.png", "broken.png", "scan.png", *[None] * 26]
    X = pd.DataFrame({MARKUP: ESSAY, "file": files}, index=[f"=SUM({k})" for k in range(30)])
    analysis = analyze_errors(np.arange(30.5, 1, -1), np.zeros(30), X=X, images="file", image_folder=folder)
    analysis.save(folder / "report.html")
    return analysis, (folder / "report.html").as_uri()


def add_tag(page, name):
    page.get_by_label("New tag").fill(name)
    page.get_by_role("button", name="Add tag").click()


def exported(page, path, within=None):
    with page.expect_download() as download:
        (within or page).get_by_role("button", name="Export").click()
    download.value.save_as(path)
    return path


def shown_figures(page):
    rows = page.locator("#tag-figures tr").all()[1:]
    return [" ".join(row.inner_text().split()) for row in rows]


def test_tags_survive_a_reload_and_read_back_with_the_same_figures(page, reviews, tmp_path):
    analysis, address = reviews
    page.goto(address)
    add_tag(page, "blurry")
    assert shown_figures(page)[0].startswith("blurry 1 100%")
    page.get_by_role("button", name="Next").click()
    add_tag(page, "wrong label")
    page.get_by_role("button", name="blurry").click()
    for key in ("ArrowRight", "ArrowRight", "1", "2", "2", "ArrowRight", "t", *"1/2", "Enter"):
        page.keyboard.press(key)
    before = shown_figures(page)
    page.reload()
    assert shown_figures(page) == before
    assert page.locator("#tag-place").inner_text() == "5 of 30, read"

    tagged = analysis.with_tags(exported(page, tmp_path / "tags.csv"))
    assert {tag.name: tag.positions for tag in tagged.tags} == {"blurry": (0, 1, 3), "wrong label": (1,), "1/2": (4,)}
    assert tagged.tags[0].least_ceiling == pytest.approx((30.5**2 + 29.5**2 + 27.5**2) / 30)
    assert before == [
        f"{tag.name} {len(tag.positions)} {tag.share.value:.0%} {tag.share.low:.0%} to {tag.share.high:.0%} "
        f"{figure(tag.ceiling.value)} {figure(tag.ceiling.low)} to {figure(tag.ceiling.high)} "
        + figure(tag.least_ceiling)
        for tag in tagged.tags
    ]
    tagged.save(tmp_path / "again.html")
    page.goto((tmp_path / "again.html").as_uri())
    assert shown_figures(page) == before
    first_format_rows().save(tmp_path / "other.html")
    page.goto((tmp_path / "other.html").as_uri())
    assert shown_figures(page) == []


def test_any_tag_stays_text(page, reviews, tmp_path):
    names = ["=1+1", '"so", he said; twice', MARKUP, "__proto__", "007", "NA", "размыто 模糊"]
    page.goto(reviews[1])
    for name in names:
        add_tag(page, name)
    file = exported(page, tmp_path / "tags.csv")
    assert [tag.name for tag in reviews[0].with_tags(file).tags] == names
    cells = [cell for line in csv.reader(file.read_text(encoding="utf-8-sig").splitlines()) for cell in line]
    assert "'=SUM(0)" in cells
    assert not [cell for cell in cells if re.match(r"\s*[=+@]", cell)]


def test_text_shows_in_full_and_images_as_thumbnails(page, reviews):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(reviews[1])
    row = page.locator("#tag-row")
    assert ESSAY in row.inner_text()
    assert row.locator("img").evaluate("image => [image.naturalWidth, image.naturalHeight]") == [256, 171]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for fault in ("no such file", "cannot be read"):
        page.get_by_role("button", name="Next").click()
        assert fault in row.inner_text()
    page.get_by_role("button", name="Next").click()
    assert row.locator("img").count() == 1


def test_tagging_works_in_a_notebook_without_storage(page, tmp_path):
    analysis = first_format_rows()
    page.set_content(analysis._repr_html_())
    frame = page.frame_locator("iframe")
    add_tag(frame, "sarcasm")
    assert "cannot be kept here" in frame.locator("#tag-storage").inner_text()
    assert analysis.with_tags(exported(page, tmp_path / "tags.csv", frame)).tags[0].positions == (6,)


def test_hundreds_of_classes_give_a_bounded_matrix(tmp_path):
    y = np.arange(6000) % 600
    analyze_errors(y, np.where(y == 417, 599, y), task="classification").save(tmp_path / "many.html")
    page = (tmp_path / "many.html").read_text(encoding="utf-8")
    assert "30 most confused of 600 classes" in page
    assert "<span>417</span>" in page
    assert len(page) < 100_000


@pytest.mark.parametrize("analysis", [first_format_rows(), first_format_rows(keep=1), None])
def test_the_first_tag_format_still_opens(analysis):
    tagged = (analysis or load_errors(FIXTURES / "errors_v1.json")).with_tags(FIXTURES / "tags_v1.csv")
    assert tagged.read == (1, 3, 6, 8)
    assert [(tag.name, tag.positions) for tag in tagged.tags] == [("blurry", (1, 6)), ("wrong label", (1,))]
    assert (tagged.tags[0].share.value, tagged.tags[0].ceiling.value) == pytest.approx((1 / 2, 1 / 2 * 5 / 12))


def test_a_spreadsheet_may_resave_and_extend_the_tags(tmp_path):
    table = pd.read_csv(FIXTURES / "tags_v1.csv").iloc[::-1, ::-1]
    table["Tag: dark"], table["remark"] = np.where(table.row == 10, "x", ""), "03/04/2024"
    table["tag: blurry"] = table["tag: blurry"].map({0: "FALSE", 1: "TRUE"})
    (tmp_path / "tags.csv").write_text(table.to_csv(sep=";", index=False) + ";" * (table.shape[1] - 1) + "\n")
    table.to_excel(tmp_path / "tags.xlsx", index=False)
    for name in ("tags.csv", "tags.xlsx"):
        tags = {tag.name: tag.positions for tag in first_format_rows().with_tags(tmp_path / name).tags}
        assert tags == {"blurry": (1, 6), "wrong label": (1,), "dark": (10,)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"analysis": "k0"}, "belong to other rows"),
        ({"format_version": 2}, "format version 2"),
        ({"row": 1}, "repeated or no number"),
        ({"row": [0, 1, 3, 8, 10]}, "rows '0', which are not among these errors"),
        ({"read": 0, "tag: blurry": 0, "tag: wrong label": 0}, "is read or tagged"),
    ],
)
def test_tags_that_do_not_match_are_refused_by_name(change, message, tmp_path):
    pd.read_csv(FIXTURES / "tags_v1.csv").assign(**change).to_csv(tmp_path / "mine.csv", index=False)
    with pytest.raises(InputError, match=f"mine.csv.*{message}"):
        first_format_rows().with_tags(tmp_path / "mine.csv")
