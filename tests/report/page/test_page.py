"""The report as its reader meets it: opened from disk, in a browser."""

import shlex

import numpy as np
import pytest
from browsing import blue, centre_of, opened, orange, pixels
from playwright.sync_api import expect
from report_inputs import cohort, lopsided_pair
from support import ball, save_nifti

import segscore
from segscore.api.report import write_report

AWKWARD_METHOD = "<img src=x onerror=\"document.title='run'\"></script>"
AWKWARD_CASE = "肝脏 <b>it's & more"
CASES = [AWKWARD_CASE, *(f"case{number}" for number in range(1, 30))]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    reference, predictions = cohort(folder, CASES, ("good", AWKWARD_METHOD))
    return segscore.evaluate_cohort(reference, predictions, output=folder / "run", labels=["<i>肾</i>=1", "node=2"])


@pytest.fixture(scope="module")
def shared_page(browser, run):
    with opened(browser, run.folder / "report.html") as page:
        yield page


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
    expect(page.locator(".verdict").first).to_contain_text(f"good is significantly better than {AWKWARD_METHOD}")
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
    expect(page.locator(".chosen .badge")).to_have_text("missed")


def test_the_slider_moves_every_method_through_the_slices(page):
    page.locator(".thumbnail").nth(1).click()
    canvases = [panel.locator("canvas").first for panel in (page.locator(".panel").nth(n) for n in (0, 1))]
    shown(page, "case")
    slider = page.locator(".slider input").first
    slider.fill("5")
    assert all(blue(pixels(page, canvas)).any() for canvas in canvases)
    expect(page.locator(".slider output").first).to_have_text("slice 6")  # 12 slices, shown from the head down
    slider.fill("0")
    assert not any(blue(pixels(page, canvas)).any() for canvas in canvases)
    expect(page.locator(".slider output").first).to_have_text("slice 11")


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
    column = page.locator("#rows thead th").all_text_contents().index("HD95 (mm)") + 1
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
    for caption, words in (("Copy LaTeX", r"\toprule"), ("Copy for Word", "HD95 (mm)"), ("Copy", "Wilcoxon")):
        button = page.get_by_role("button", name=caption, exact=True).first.element_handle()
        button.click()
        page.wait_for_function("(button) => button.textContent === 'Copied'", arg=button)
        assert words in page.evaluate("navigator.clipboard.readText()")


def test_the_keyboard_reaches_the_viewer_and_comes_back(page):
    thumbnail = page.locator(".thumbnail").nth(1)
    thumbnail.focus()
    page.keyboard.press("Enter")
    shown(page, "case")
    page.keyboard.press("Tab")
    while not page.evaluate("document.activeElement.matches('canvas')"):
        assert page.evaluate("document.activeElement.matches('.spots button, .card, .panels')")
        page.keyboard.press("Tab")
    slider = page.locator(".slider input").first
    pixels(page, page.locator("canvas:focus"))
    before = int(slider.input_value())
    page.keyboard.press("ArrowDown")
    expect(slider).to_have_value(str(before + 1))
    page.keyboard.press("Escape")
    expect(thumbnail).to_be_focused()


def test_a_row_without_pictures_gives_the_command_that_adds_them(page, browser, run, command, tmp_path):
    while not page.locator("#rows .elsewhere").count():
        page.click("#rows .next")
    page.locator("#rows .elsewhere").first.click()
    case = shown(page, "case")
    expect(page.locator(".remedy")).to_be_visible()
    words = shlex.split(page.locator(".command").text_content())
    assert words == ["segscore", "report", "RUN", "--case", case]
    assert command("report", run.folder, *words[3:], "-o", tmp_path / "one.html")[0] == 0
    with opened(browser, tmp_path / "one.html", "open") as again:
        assert shown(again, "case") == case
        assert pixels(again, again.locator("canvas.surface").first)[..., 3].mean() > 20


def test_print_keeps_the_charts_inside_the_page(page):
    page.set_viewport_size({"width": 690, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    width, has_menu = page.evaluate("document.documentElement.scrollWidth"), page.locator("nav").is_visible()
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1366, "height": 768})
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert width <= 690 and not has_menu


RECORD_MARKS = """() => {
    const write = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        (this.canvas.marks ??= {})[text] = [y, x];
        write.call(this, text, x, y);
    };
}"""


@pytest.mark.parametrize("orientation", ["RAS", "ILP"])
def test_left_and_right_are_the_patients(browser, tmp_path, orientation):
    reference, prediction, scan = lopsided_pair(tmp_path, orientation)
    run = segscore.evaluate_cohort(reference, prediction, output=tmp_path / "run", image=scan)
    with opened(browser, run.folder / "report.html") as page:
        page.evaluate(RECORD_MARKS)
        page.click(".thumbnail")
        shown(page, "case")
        for slider in page.locator(".slider input").all():
            slider.fill(str(int(slider.get_attribute("max")) // 2))
        *slices, surface = page.locator(".panel canvas").all()
        axial = pixels(page, slices[0])
        page.uncheck("[name=scan]")
        for canvas, (top, bottom, left, right) in zip(slices, ("APRL", "SIRL", "SIAP"), strict=True):
            picture, marks = pixels(page, canvas), canvas.evaluate("(canvas) => canvas.marks")
            assert marks[top][0] < marks[bottom][0] and marks[left][1] < marks[right][1]
            # The prediction lies to the right, the front and the head: up and to the left in every plane.
            assert (centre_of(orange(picture)) < centre_of(blue(picture)) - 20).all()
        corner, middle = axial[30], axial.shape[1] // 2
        assert corner[middle - 100, 0] > corner[middle + 100, 0] + 60  # the scan is bright on the right

        page.select_option("[name=surface]", "colours")
        page.get_by_text("3D", exact=True).first.click()

        def across():
            """How far right of the reference the prediction is on the screen, and where the compass has left."""
            picture = pixels(page, surface)
            offset = centre_of(orange(picture)) - centre_of(blue(picture))
            assert offset[0] < 0
            marks = surface.evaluate("(canvas) => canvas.marks")
            return np.sign(offset[1]), np.sign(marks["L"][1] - marks["S"][1])

        first = across()
        assert first[0] == -first[1]
        page.mouse.move(500, 300)
        page.mouse.down()
        page.mouse.move(814, 300, steps=2)  # half a turn
        page.mouse.up()
        assert across() == (-first[0], -first[1])


def test_thick_slices_keep_their_shape(browser, tmp_path):
    spacing, shape = (0.5, 1.0, 4.0), (100, 50, 14)
    reference = save_nifti(tmp_path / "ball.nii.gz", ball(shape, (25, 25, 26), 20, spacing), spacing)
    empty = save_nifti(tmp_path / "none.nii.gz", np.zeros(shape, bool), spacing)
    run = segscore.evaluate_cohort(reference, empty, output=tmp_path / "run")
    with opened(browser, run.folder / "report.html") as page:
        page.click(".thumbnail")
        shown(page, "case")
        for canvas in page.locator(".panel canvas").all():
            height, width = np.ptp(np.argwhere(blue(pixels(page, canvas))), axis=0)
            assert height / width == pytest.approx(1, abs=0.08)


def test_a_2d_image_is_shown_as_it_is_stored(browser, tmp_path):
    reference, prediction = ball((40, 60), (28, 15), 8), ball((40, 60), (10, 45), 8)
    path = write_report(segscore.evaluate(reference, prediction), output=tmp_path / "flat.html")
    with opened(browser, path) as page:
        page.click(".thumbnail")
        shown(page, "case")
        picture = pixels(page, canvas := page.locator(".panel canvas:visible"))
        expect(canvas).to_have_count(1)
        down, across = centre_of(orange(picture)) - centre_of(blue(picture))
        assert across > 0 and down / across == pytest.approx(-18 / 30, abs=0.03)
        expect(page.locator(".why")).to_contain_text("no orientation")
