"""Nothing overflows or overlaps, however many and long the names are, on any screen and on paper."""

import pytest
from browsing import opened
from layout_support import FIND_FAULTS, SCREENS, SHAPES, layout_faults, made_up_run

import segscore
from segscore.api.report import report_with_findings

PLACES = [*SCREENS, "paper"]
# Each place has plotly draw every chart again, so only the hardest report is tried in all of them.
PLACES_OF_REPORT = {
    "one method, 100 structures": ["phone", "paper"],
    "two methods, one structure": ["phone"],
    "three methods": ["laptop"],
    "ten methods": PLACES,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_report_and_the_sheets_fit(browser, tmp_path, shape):
    run = made_up_run(*SHAPES[shape])
    report, _ = report_with_findings(run, {"output": tmp_path})
    sheets = segscore.qa(run, output=tmp_path)
    with opened(browser, report) as page:
        faults = {("report", "as opened"): page.evaluate(FIND_FAULTS, {"tablesMayScroll": False})}
        faults |= {("report", place): layout_faults(page, place) for place in PLACES_OF_REPORT[shape]}
        assert page.locator("#paper .paper-table").first.is_visible()  # however many rows it has
    page = browser.new_page()
    for path in sheets.review_sheet, sheets.commissioning_report:
        page.goto(path.as_uri())
        faults |= {(path.stem, place): layout_faults(page, place) for place in PLACES}
    page.close()
    assert {where: own for where, own in faults.items() if own} == {}


def test_the_check_sees_each_kind_of_fault(browser):
    page = browser.new_page(viewport={"width": 400, "height": 400})
    page.set_content(
        """<p style="width: 900px">wide</p><p style="margin: 0">under</p><p style="margin-top: -1em">over</p>
        <p style="width: 1ch; overflow-wrap: anywhere">name</p>
        <div class="scrolls" style="overflow: auto"><p style="width: 500px">table</p></div>
        <table style="table-layout: fixed; width: 20px"><td>cell_text</td></table>"""
    )
    faults = " ".join(page.evaluate(FIND_FAULTS, {"tablesMayScroll": False}))
    page.close()
    for words in "908 px wide", "overlaps", "narrow for its text: name", "px: table", "Sticks out: cell_text":
        assert words in faults
