"""The report as its reader meets it: opened from disk, in a browser."""

import pytest
from browsing import blue, orange, pixels
from playwright.sync_api import expect
from report_inputs import cohort

import segscore

AWKWARD_METHOD = "<img src=x onerror=\"document.title='run'\"></script>"
AWKWARD_CASE = "肝脏 <b>it's & more"
CASES = [AWKWARD_CASE, *(f"case{number}" for number in range(1, 30))]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    reference, predictions = cohort(folder, CASES, ("good", AWKWARD_METHOD))
    return segscore.evaluate_cohort(reference, predictions, output=folder / "run", labels=["<i>肾</i>=1", "node=2"])


@pytest.fixture
def page(shared_page):
    yield shared_page
    shared_page.evaluate("document.querySelector('#viewer').close()")
    shared_page.fill("#rows input[type=search]", "")
    for select in shared_page.locator("#rows select").all():
        select.select_option("-1")


def shown(page, name):
    page.wait_for_selector("#viewer[open]")
    return page.locator(f"#viewer [name={name}] option:checked").text_content()


def test_the_first_screen_gives_the_findings(page, run):
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator(".verdict").first).to_contain_text(f"ahead of {AWKWARD_METHOD}, and the data support that lead")
    expect(page.locator(".health")).to_contain_text("30 of 30 cases paired and scored; of 120 contours, 1 missed.")
    frame = run.to_frame()
    mean = frame[(frame.method == "good") & (frame.structure == "node")].dice.mean()
    cell = page.locator("[data-method=good][data-structure=node][data-metric=dice]")
    expect(cell.locator(".value")).to_have_text(f"{mean:.3f}")
    first = page.locator(".thumbnail").first
    expect(first).to_contain_text("Missed")
    expect(first).to_be_in_viewport(ratio=1)
    assert blue(picture := pixels(page, first.locator("canvas"))).any() and not orange(picture).any()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_point_opens_its_case(page):
    cross = page.locator("#chart-box .scatterlayer .trace").last.locator(".point")
    cross.scroll_into_view_if_needed()
    box = cross.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator("#chart-box .hovertext")).to_contain_text(f"{AWKWARD_METHOD} · {AWKWARD_CASE} · node")
    page.mouse.down()
    page.mouse.up()
    assert (shown(page, "case"), shown(page, "structure")) == (AWKWARD_CASE, "node")
    expect(page.locator(".chosen h3")).to_have_text(AWKWARD_METHOD)


def test_names_stay_text(page):
    assert page.title() != "run"
    assert page.locator("img").count() == page.locator("main i:not(.key i)").count() == 0
    assert AWKWARD_METHOD in page.locator("#chart-box .legendtext").all_text_contents()
    assert "<i>肾</i>" in page.locator("#chart-box .xtick").all_text_contents()
    page.fill("#rows input[type=search]", "肝脏 <b>")
    expect(page.locator("#rows tbody td:nth-child(3)")).to_have_text([AWKWARD_CASE] * 4)
    expect(page.locator("#table-1")).to_contain_text(AWKWARD_METHOD)


def test_rows_sort_worst_first_and_filter(page, run):
    page.locator("#rows thead").get_by_text("HD95 (mm)").click()
    column = page.locator("#rows thead tr > *").all_text_contents().index("HD95 (mm)") + 1
    worst = run.to_frame().hd95.sort_values(ascending=False)[1:25]
    expect(page.locator(f"#rows tbody td:nth-child({column})")).to_have_text(["∞", *(f"{v:.2f}" for v in worst)])
    page.select_option("#rows [name=status]", label="missed")
    expect(page.locator("#rows .range")).to_have_text("1 to 1 of 1")


def test_a_number_opens_its_worst_contour(page):
    page.locator(".by-structure [data-structure=node][data-metric=dice]").nth(1).click()
    assert (shown(page, "case"), shown(page, "structure")) == (AWKWARD_CASE, "node")


def test_every_chart_draws(page):
    figures = page.locator("figure.chart").all()
    kinds = [figure.get_attribute("id") for figure in figures]
    assert kinds == [f"chart-{kind}" for kind in ("box", "dice-distance", "differences", "ranking", "bland-altman")]
    for figure in figures:
        title = figure.locator("option").nth(1).text_content()
        figure.locator("select").select_option(index=1)
        expect(figure.locator("figcaption")).to_contain_text(title, timeout=60_000)
        assert figure.locator(".point").count() > 1
        figure.locator("select").select_option(index=0)
    labels = page.locator("#chart-dice-distance .annotation-text")
    expect(labels).to_have_text(["pass", "low overlap", "local error", "failed"])


def test_the_papers_text_is_copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tables = {"Copy LaTeX": r"\toprule", "Copy for Word": "HD95 (mm)"}
    paragraph = {"Copy": "Wilcoxon", "Copy for LaTeX": r"signed-rank tests~\cite{", "Copy BibTeX": "@article{"}
    for caption, words in (tables | paragraph).items():
        button = page.get_by_role("button", name=caption, exact=True).first.element_handle()
        button.click()
        page.wait_for_function("(button) => button.textContent === 'Copied'", arg=button)
        assert words in page.evaluate("navigator.clipboard.readText()")


def test_a_word_that_is_a_name_finds_that_name_alone(page, run):
    spots = run.details["hotspots"].to_frame().query("rank == 1 and method == 'good'")
    beside = spots[spots.description.str.contains("node")]
    assert len(beside) and "node" not in set(beside.structure)
    page.fill("#rows input[type=search]", "GOOD node")
    expect(page.locator("#rows .range")).to_have_text("1 to 25 of 30")
    page.fill("#rows input[type=search]", 'good " node"')
    expect(page.locator("#rows h2")).to_have_text(f"{len(beside)} of 120 rows")


def test_the_table_gives_the_verdicts_and_reasons_of_qa(page, run, tmp_path):
    flagged = segscore.qa(run, output=tmp_path, pictures=False).to_frame().query("verdict == 'review'")
    page.select_option("#rows [name=qa]", label="review")
    page.fill("#rows input[type=search]", "case8")
    reasons = flagged.reasons[flagged.case == "case8"]
    assert sorted(page.locator("#rows .reasons").all_text_contents()) == sorted(reasons) and len(reasons) > 1
    expect(page.locator("#qa [data-qa=review]").last).to_have_text(str(sum(flagged.method == AWKWARD_METHOD)))


def test_a_zoomed_chart_has_numbers_for_what_it_shows(page):
    area, ticks = page.locator("#chart-dice-distance .nsewdrag"), page.locator("#chart-dice-distance .xtick")
    area.scroll_into_view_if_needed()
    before, box = ticks.all_text_contents(), area.bounding_box()
    page.mouse.move(box["x"] + 0.62 * box["width"], box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.66 * box["width"], box["y"] + 180, steps=3)
    page.mouse.up()
    expect(ticks.first).to_contain_text("0.6")
    low, high = page.locator("#chart-dice-distance .plot").evaluate("(plot) => plot.layout.xaxis.range")
    numbers = list(map(float, ticks.all_text_contents()))
    assert len(numbers) >= 3 and low <= min(numbers) and max(numbers) <= high
    assert page.locator("#chart-dice-distance .ytick").count() >= 3
    page.locator("#chart-dice-distance .modebar [data-title='Reset axes']").click()
    expect(ticks).to_have_text(before)


def test_print_has_every_chosen_row_under_a_heading_that_says_which(page):
    page.select_option("#rows [name=method]", label="good")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    printed, count = page.locator("#rows").inner_text(), page.locator("#rows tbody tr").count()
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert printed.split()[:6] == ["60", "of", "120", "rows", "Method:", "good."] and count == 60
    expect(page.locator("#rows tbody tr")).to_have_count(25)
