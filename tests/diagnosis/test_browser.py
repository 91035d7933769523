"""The reports as Chromium shows them. The `page` fixture fails on any console error or network request."""

import re

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs
from sklearn.tree import DecisionTreeClassifier

import fitdoctor
from fitdoctor._core.formatting import figure

WIDE_NAME = "价格（万元）" + "_and_a_very_long_name" * 4
HOSTILE = "<img src=x onerror=alert(1)> $\\bad{$"
# WCAG's ratio, from the computed colours of the text and the page.
CONTRAST = """selector => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => ((c / 255 + .055) / 1.055) ** 2.4)
    .reduce((sum, c, k) => sum + c * [.2126, .7152, .0722][k], .05);
  const style = getComputedStyle(document.querySelector(selector));
  const [a, b] = [selector.includes('svg') ? style.fill : style.color, getComputedStyle(document.body).backgroundColor];
  return Math.max(light(a) / light(b), light(b) / light(a));
}"""


@pytest.fixture(scope="module")
def ringed(friedman):
    """Two oddly named columns, and classes that a circle parts."""
    X = friedman(300)[0][["a", "b"]].set_axis([WIDE_NAME, HOSTILE], axis=1)
    return X, np.where(((X - 0.5) ** 2).sum(axis=1) < 0.12, "_inside", "<b>外</b>")


@pytest.fixture(scope="module")
def results(ringed, biased):
    return {
        "regression": biased,
        "classification": fitdoctor.diagnose(*ringed, n_jobs=1),
        "tuning": fitdoctor.tune(*ringed, "linear", min_recall=0.8, n_jobs=1),
    }


@pytest.fixture(scope="module")
def files(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for name, found in results.items():
        found.save(folder / f"{name}.html")
    return {name: folder / f"{name}.html" for name in results}


@pytest.mark.parametrize("name", ["regression", "classification", "tuning"])
def test_it_fits_every_screen_and_is_legible_in_both_schemes(page, files, name):
    assert files[name].stat().st_size < 500_000
    page.goto(files[name].as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width, scheme in ((320, "dark"), (700, "light"), (1400, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert min(page.evaluate(CONTRAST, selector) for selector in ("h1", ".hint", "svg text")) >= 4.5


def test_the_evidence_follows_the_verdict_in_order(page, files):
    page.goto(files["classification"].as_uri())
    assert page.locator("h1").inner_text().startswith("High bias")
    assert page.locator("h2").all_inner_texts() == [
        *(
            "Error ladder",
            "Learning curve",
            "The fit",
            "Remedies",
            "Validation curves",
            "Errors",
            "Findings",
            "This run",
        )
    ]
    assert all("Healthy" in section.inner_text() for section in page.locator("section:has(svg)").all())


def test_users_text_shows_as_it_is_in_plots(page, files):
    page.goto(files["classification"].as_uri())
    drawn = "".join("".join(page.locator("svg text").all_text_contents()).split())  # long names wrap, then are cut
    for name in (WIDE_NAME[:50], HOSTILE, "_inside", "<b>外</b>"):
        assert name.replace(" ", "") in drawn
    assert page.locator("img, b").count() == 0


def test_it_prints_dark_on_white_even_from_a_dark_screen(page, files):
    page.goto(files["regression"].as_uri())
    page.emulate_media(media="print", color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.pdf().startswith(b"%PDF")


def test_the_keyboard_opens_a_remedys_code(page, files):
    page.goto(files["regression"].as_uri())
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == "Copy"
    for _ in range(5):  # on the way are the other copy button, and code that scrolls
        if page.evaluate("document.activeElement.tagName") != "SUMMARY":
            page.keyboard.press("Tab")
    shown = page.locator("details[open]").count()
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.textContent") == "Code"
    assert abs(page.locator("details[open]").count() - shown) == 1


def test_in_a_notebook_it_leaves_the_page_alone(page, results, tmp_path):
    cells = Markup("<meta charset=utf-8><h1>Notebook</h1>") + Markup(results["classification"]._repr_html_()) * 2
    (tmp_path / "notebook.html").write_text(cells, encoding="utf-8")
    page.goto((tmp_path / "notebook.html").as_uri())
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    assert page.frame_locator("iframe >> nth=1").locator("h1").inner_text().startswith("High bias")


SPECIES = ["Adelie penguin", "Chinstrap penguin", "Gentoo penguin", "Emperor penguin", "Macaroni penguin", "Rockhopper"]
# For each text of a chart: its words, its height on the screen, and whether it lies within the chart.
CHART_TEXTS = """() => [...document.querySelectorAll('svg text')].map(text => {
  const [box, chart] = [text, text.closest('svg')].map(each => each.getBoundingClientRect());
  const {a, b} = text.getScreenCTM();
  const inside = box.left >= chart.left - 2 && box.right <= chart.right + 2
    && box.top >= chart.top - 2 && box.bottom <= chart.bottom + 2;
  return [text.textContent, parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b), inside];
})"""
# The words that the browser has broken over two lines.
BROKEN_WORDS = """words => {
  const broken = [], texts = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
  for (let node; node = texts.nextNode();) for (const word of words) {
    const start = node.data.indexOf(word), range = new Range();
    if (start < 0 || node.parentElement.closest('svg, script')) continue;
    range.setStart(node, start), range.setEnd(node, start + word.length);
    if (new Set([...range.getClientRects()].map(box => Math.round(box.top))).size > 1) broken.push(word);
  }
  return broken;
}"""


@pytest.fixture(scope="module")
def six_classes(tmp_path_factory):
    X, y = make_blobs(240, centers=6, cluster_std=2, random_state=0)
    file = tmp_path_factory.mktemp("classes") / "report.html"
    X = pd.DataFrame(X, columns=["bill length", "flipper length"])
    fitdoctor.diagnose(X, np.array(SPECIES)[y], DecisionTreeClassifier(max_depth=2), n_jobs=1).save(file)
    return file.as_uri()


@pytest.mark.parametrize("width", [390, 1200])
def test_six_classes_keep_their_legend_labels_and_whole_names(page, six_classes, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(six_classes)
    texts = page.evaluate(CHART_TEXTS)
    assert {*SPECIES, "bill length", "flipper length"} <= {words.strip() for words, _, _ in texts}
    assert [words for words, size, inside in texts if size < 11 or not inside] == []
    assert page.evaluate(BROKEN_WORDS, [word for name in SPECIES for word in name.split()]) == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_six_classes_have_six_colours(page, six_classes, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(six_classes)
    marks = page.locator("section:has(h2:text('The fit')) svg").first.locator("use[style*=fill]")
    fills = set(marks.evaluate_all("all => all.map(each => getComputedStyle(each).fill)"))
    fills -= {page.locator(".hint").first.evaluate("hint => getComputedStyle(hint).color")}  # that of the ticks
    colours = np.array([re.findall(r"\d+", each)[:3] for each in fills], float)
    assert len(colours) == 6
    assert pdist(colours).min() > 60


@pytest.mark.parametrize("name", ["regression", "classification", "tuning"])
def test_every_chart_names_its_y_axis(page, files, name):
    page.goto(files[name].as_uri())
    upright = "svg => [...svg.querySelectorAll('text')].some(text => text.getScreenCTM().b < -0.5)"
    assert all(chart.evaluate(upright) for chart in page.locator("figure svg").all())


def test_printing_keeps_closed_sections_and_headings_with_their_text(page, files):
    page.goto(files["regression"].as_uri())
    page.emulate_media(media="print")
    assert (
        page.evaluate(
            "[...document.querySelectorAll('details:not([open]) pre')].map(each => each.checkVisibility())"
        ).count(True)
        > 3
    )
    assert page.evaluate(
        "[...document.querySelectorAll('h2, h3')].every(each => getComputedStyle(each).breakAfter == 'avoid')"
    )


def test_the_best_remedys_code_is_on_the_first_screen_and_can_be_copied(page, files, results):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(files["regression"].as_uri())
    button = page.get_by_role("button", name="Copy").first
    assert button.bounding_box()["y"] < 600
    button.click()
    page.get_by_role("button", name="Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == results["regression"].remedies[0].code


def test_the_tuning_page_names_its_winner_and_candidates_and_gives_one_recall(page, files, results):
    tuned = results["tuning"]
    page.goto(files["tuning"].as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.locator("#leaderboard li").count() == len(tuned.leaderboard) > 3
    assert page.locator("header pre").text_content() == tuned.winner.code
    assert "Its lead on the nearest is" in page.inner_text("header")
    page.evaluate("document.querySelectorAll('svg').forEach(each => each.remove())")  # an axis is no claim
    recalls = re.findall(r"(?i)recall(?: is)?\s+(\d[\d.]*)", page.inner_text("main"))
    assert recalls == [figure(tuned.threshold.metrics["recall"].value)]
