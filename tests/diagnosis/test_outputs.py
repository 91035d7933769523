import json
import re
from html.parser import HTMLParser

import pytest
from msgspec.structs import replace
from sklearn.tree import DecisionTreeRegressor

import fitdoctor
from fitdoctor import Finding, InputError
from fitdoctor.diagnosis import wording
from fitdoctor.diagnosis.page import diagnosis_page

HOSTILE = "<img src=x onerror=alert(1)> $\\bad{$ [/bold] \x1b[2J"


def tags_of(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_a_saved_diagnosis_opens_whole(biased, tmp_path):
    biased.save(tmp_path / "found.json")
    again = fitdoctor.load(tmp_path / "found.json")
    assert again == replace(biased, remedies=tuple(replace(remedy, estimator=None) for remedy in biased.remedies))
    assert (again.forecast(5000), diagnosis_page(again)) == (biased.forecast(5000), diagnosis_page(biased))
    stored = json.loads((tmp_path / "found.json").read_text())
    assert stored["format_version"] == 1
    assert {"verdict", "train", "dev", "baseline", "reference", "curve", "findings", "remedies"} <= set(stored)


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"format_version": 2}', "format version 2"), ('{"format_version": 1}', "not a saved"), ("a,b", "not a saved")],
)
def test_other_files_are_refused_by_name(tmp_path, content, cause):
    (tmp_path / "other.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        fitdoctor.load(tmp_path / "other.json")


def test_an_unknown_suffix_is_refused(biased, tmp_path):
    with pytest.raises(InputError, match=r"\.json or \.html"):
        biased.save(tmp_path / "found.pdf")


def test_the_report_is_one_offline_file_with_every_part(biased, tmp_path):
    biased.save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for part in (wording.headline(biased), "Error ladder", "Learning curve", "Validation curves", "Find new features"):
        assert part in page
    links = [
        value for _, attributes in tags_of(page) for name, value in attributes.items() if re.search("href|src", name)
    ]
    assert links
    assert all(link.startswith(("#", "data:")) for link in links)
    assert len(page) < 300_000


def test_the_summary_answers_in_order_and_fits_the_width(biased):
    summary = repr(biased)
    places = [summary.index(part) for part in ("High bias", "Do this", "falls from", "Skip")]
    assert places == sorted(places)
    assert max(map(len, summary.splitlines())) <= 80


def test_users_text_stays_text(biased):
    found = replace(
        biased,
        run=replace(biased.run, target=HOSTILE),
        metric=HOSTILE,
        findings=(Finding("failed_fit", HOSTILE),),
        remedies=(replace(biased.remedies[0], detail=HOSTILE, code=HOSTILE), *biased.remedies[1:]),
        validation_curves=(replace(biased.curve, setting=HOSTILE, metric=HOSTILE),),
    )
    assert "img" not in {tag for tag, _ in tags_of(diagnosis_page(found))}
    assert "&lt;img src=x" in diagnosis_page(found)
    assert "\x1b" not in repr(found)
    assert "[/bold]" in repr(found)


def test_a_notebook_gets_the_report_in_a_frame(biased):
    ((tag, attributes),) = tags_of(biased._repr_html_())
    assert (tag, attributes["srcdoc"]) == ("iframe", diagnosis_page(biased))


def test_the_split_adds_up(biased):
    assert wording.split(biased) == "384 train, 96 dev in each of 5 folds, 120 test rows sealed"


def test_more_rows_are_priced_in_a_sentence_that_says_where_it_reaches_too_far(biased):
    doubled, far = biased.more_rows(384), biased.more_rows(50_000)
    assert (doubled.gain, doubled.caveat) == (wording.more_rows(biased).gain, "")
    assert "From 384 to 768 training rows, dev MSE goes from" in str(doubled)
    assert str(biased.forecast(768)) in doubled.detail
    assert "Past 6,144 rows" in str(far)
    with pytest.warns(UserWarning, match="Past 6,144 rows"):
        assert far.gain.value == biased.dev.value - biased.forecast(50_384).value
    with pytest.raises(InputError, match="whole number"):
        biased.more_rows(0.5)


def test_the_headline_quotes_the_gain_of_the_first_remedy(friedman):
    diagnosis = fitdoctor.diagnose(*friedman(300), DecisionTreeRegressor(), n_jobs=1)
    assert not diagnosis.remedies[0].keeps_family
    headline, advice = " ".join(str(diagnosis).split()).split("Do this")
    assert re.search(r"by \d+%", headline)[0] == re.search(r"by \d+%", advice)[0]
    assert diagnosis.reason in headline
