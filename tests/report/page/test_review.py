"""A review on screen, in the report and on the sheet."""

import re
import shutil

import pytest
from browsing import opened
from layout_support import FIND_FAULTS
from playwright.sync_api import expect
from qa_support import contour, run_of
from support import csv_rows

import segscore
from segscore.api.report import report_with_findings

CASE = '=007 "肝", <b>'
COMMENT = '=ran, "near" <img src=x> 肝'  # it holds the keys of several shortcuts
SCORES = {"tolerance": 2.0, "convention": "voxel", "prediction_volume_ml": 90.0}


def written(folder, cord_dice=0.5, **protocol):
    """Cord and Lens of the first case are flagged, and Lens of the second."""
    dices = {
        (CASE, "Cord"): cord_dice,
        (CASE, "Eye"): 0.9,
        (CASE, "Lens"): 0.6,
        ("p2", "Lens"): 0.4,
        ("p3", "Eye"): 0.9,
    }
    rows = [contour(case=case, structure=name, dice=dice, **SCORES) for (case, name), dice in dices.items()]
    run = run_of(*rows, metrics=["dice", "hd"], **protocol)
    segscore.qa(run, output=folder)
    return run


@pytest.fixture
def page(browser):
    context = browser.new_context(offline=True)
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    context.close()
    assert errors == []


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def start_sheet(page, folder, name="Ann"):
    page.goto((folder / "review.html").as_uri())
    page.fill(".reviewer", name)
    press(page, "Enter")


def ticked(page):
    return page.locator("[aria-pressed=true]").all_text_contents()


def download(page, path, within="body"):
    with page.expect_download() as saving:
        page.click(f"{within} .save")
    saving.value.save_as(path)
    return path


def test_a_patient_is_reviewed_by_keyboard_in_the_report(browser, tmp_path):
    run = written(tmp_path)
    with opened(browser, report_with_findings(run, {"output": tmp_path})[0], "open") as page:
        subject, hint = page.locator(".review-panel .subject"), page.locator(".review-panel .hint")
        page.click("#review .start button")
        expect(subject).to_have_text("Cord by auto (flagged, 1 of 2)")
        expect(hint).to_contain_text("Type your name")
        page.keyboard.type("Ann Parr")
        press(page, "Enter", "a", "e", "c")
        page.keyboard.type(COMMENT)
        press(page, "Escape", "Control+a")
        assert ticked(page) == ["edit"]
        page.set_viewport_size({"width": 390, "height": 844})
        assert page.evaluate(FIND_FAULTS, {"tablesMayScroll": True}) == []
        press(page, "n")
        expect(subject).to_have_text("Lens by auto (flagged, 2 of 2)")
        press(page, "a", "n")
        expect(hint).to_contain_text("This case has no later flagged contour")
        press(page, "Shift+N")
        expect(subject).to_have_text("Lens by auto (flagged, 1 of 1)")
        press(page, "r", "u")
        expect(page.locator("#review option")).to_have_text([f"{CASE}: 2 of 2 decided", "p2: 0 of 1 decided"])
        path = download(page, tmp_path / "saved.csv", ".review-panel")
        expect(page.locator("#review .progress")).to_have_text("2 of 3 flagged decided")
    assert [list(row.values())[1:] for row in segscore.qa(run, decisions=path).decisions.rows] == [
        [CASE, "Cord", "edit", COMMENT, "Ann Parr"],
        [CASE, "Lens", "accept", "", "Ann Parr"],
    ]
    first = csv_rows(path.read_text(encoding="utf-8-sig"))[0]
    assert (first["case"], first["comment"]) == (f"'{CASE}", f"'{COMMENT}")


def test_a_comment_that_is_typed_before_its_contour_opens_decides_nothing(browser, tmp_path):
    with opened(browser, report_with_findings(written(tmp_path), {"output": tmp_path})[0], "open") as page:
        page.fill("#review .reviewer", "Ann")
        page.click("#review .start button")
        expect(page.locator(".review-panel .subject")).to_contain_text("Cord")
        page.evaluate(
            """async () => {
                const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
                const viewer = document.querySelector("#viewer");
                const shown = new Promise((done) => viewer.addEventListener("rowshown", done));
                [..."nc"].forEach(press);
                await shown;
                [..."redraw"].forEach(press);
            }"""
        )
        expect(page.locator(".review-panel .hint")).to_contain_text("these keys are ignored")
        assert page.locator("#review .progress").text_content() == "0 of 3 flagged decided"


def test_decisions_survive_a_reload_but_not_a_change_or_another_run(page, tmp_path):
    written(tmp_path / "run")
    start_sheet(page, tmp_path / "run")
    press(page, "r", "n", "a", "c")
    page.keyboard.type(COMMENT)
    page.reload()
    assert ticked(page) == ["reject", "accept"]
    expect(page.locator(".progress")).to_have_text("2 of 3 flagged decided, 2 not yet saved to a file")
    expect(page.locator(".comment").nth(1)).to_have_value(COMMENT)
    expect(page.locator(".said").nth(1)).to_have_text(f"Ann: accept. {COMMENT}")
    assert page.locator("img").count() == 0

    shutil.copytree(tmp_path / "run", tmp_path / "run2")
    start_sheet(page, tmp_path / "run2")
    assert ticked(page) == []
    for changes, left in ({"cord_dice": 0.51}, ["accept"]), ({"tolerance": 1}, []):
        written(tmp_path / "run", **changes)
        start_sheet(page, tmp_path / "run")
        assert ticked(page) == left


def test_a_second_reviewer_at_one_browser_overwrites_nothing(page, tmp_path):
    run = written(tmp_path)
    start_sheet(page, tmp_path)
    press(page, "e")
    page.fill(".reviewer", "Bo")
    expect(page.locator(".said").first).to_have_text("Ann: edit")
    page.locator("button[value=accept]").first.click()
    rows = segscore.qa(run, decisions=download(page, tmp_path / "both.csv")).decisions.rows
    assert [(row["reviewer"], row["decision"]) for row in rows] == [("Ann", "edit"), ("Bo", "accept")]


@pytest.mark.parametrize(
    "refusal",
    [
        "Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('', 'SecurityError'); } })",
        "Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }",
    ],
)
def test_a_browser_that_keeps_nothing_says_so_and_still_saves(page, tmp_path, refusal):
    run = written(tmp_path)
    page.add_init_script(refusal)
    start_sheet(page, tmp_path)
    expect(page.locator(".refused")).to_be_visible()
    press(page, "r")
    assert segscore.qa(run, decisions=download(page, tmp_path / "saved.csv")).contours.rows[0]["decision"] == "reject"


def test_the_sheet_has_every_case_under_the_runs_name_and_date(tmp_path):
    folder = written(tmp_path / "unsaved").save(tmp_path / "spring-audit").folder
    sheet = segscore.qa(folder).review_sheet.read_text(encoding="utf-8")
    assert len(re.findall(r"Run “spring-audit”, saved on \d{4}-\d\d-\d\d", sheet)) == 1 + sheet.count("Signature") == 4
