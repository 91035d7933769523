"""The reports as Chromium shows them. The `page` fixture fails on any console error or network request."""

import numpy as np
import pytest
from markupsafe import Markup

import fitdoctor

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
    drawn = {text.strip() for text in page.locator("svg text").all_text_contents()}
    assert {WIDE_NAME, HOSTILE, "_inside", "<b>外</b>"} <= drawn
    assert page.locator("img, b").count() == 0


def test_it_prints_dark_on_white_even_from_a_dark_screen(page, files):
    page.goto(files["regression"].as_uri())
    page.emulate_media(media="print", color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.pdf().startswith(b"%PDF")


def test_the_keyboard_opens_a_remedys_code(page, files):
    page.goto(files["regression"].as_uri())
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
