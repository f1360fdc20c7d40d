"""The case viewer in a browser: what it draws, against the voxels, and what its controls do."""

import json
import re
import shlex

import nibabel
import numpy as np
import pytest
from browsing import blue, centre_of, everything_in, opened, orange, pixels
from dicom_support import PATIENT, Scan, square
from PIL import Image
from playwright.sync_api import expect
from report_inputs import SPACING, cohort, lopsided_pair
from scipy import ndimage
from scipy.spatial import KDTree
from support import ball, blobs, save_nifti

import segscore
from segscore.report.page import document, embedding

LONG_METHOD = "nnUNetTrainer__nnUNetResEncUNetLPlans__3d_fullres_fold_"
CHINESE_CASE = "患者甲_肝脏肿瘤随访_第二次扫描_门静脉期_0001_follow_up"
SCREENS = [(1920, 1080), (1280, 800), (390, 844)]

# The page keeps its views to itself, but hands each to this function of mesh.js.
RECORD_SURFACES = """() => {
    const build = surfacesOf;
    window.built = {};
    surfacesOf = (view, panel) => {
        built[panel.method] = { view, panel, surfaces: build(view, panel) };
        return []; // other tests draw them
    };
}"""
RECORD_MARKS = """() => {
    const write = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        (this.canvas.marks ??= {})[text] = [y, x];
        write.call(this, text, x, y);
    };
}"""


@pytest.fixture(autouse=True, scope="module")
def without_charts():
    """Loading them would take most of the time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(document, "topics", lambda *_: [])
        yield


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_function("document.querySelector('#viewer[open][aria-busy=false]')")


def open_row(page, search=""):
    """The first row of the table that a search finds."""
    page.fill("#rows input[type=search]", search)
    page.locator("#rows .open").first.dispatch_event("click")
    settle(page)


def choose(page, layout):
    page.locator(".layouts").get_by_text(layout, exact=True).dispatch_event("click")
    settle(page)


def shown(page):
    names = [page.locator(f"#viewer [name={name}]").input_value() for name in ("case", "structure")]
    return page.locator(".chosen h3").text_content(), *names


def of_built(page, method, expression):
    """As text, because Playwright is slow to hand over long lists."""
    script = f"(name) => (({{ view, panel, surfaces }}) => JSON.stringify({expression}))(built[name])"
    return json.loads(page.evaluate(script, method))


def built_prediction(page, method):
    """As the page decoded it, cropped to its voxels."""
    places, shape = of_built(page, method, "[[...panel.prediction], view.shape]")
    padded = np.add(shape, (0, 1, 1))
    voxels = (np.searchsorted(places, np.arange(padded.prod()), side="right") % 2).reshape(padded)
    return voxels[ndimage.find_objects(voxels)[0]].astype(bool)


def built_surfaces(page, method):
    """The positions of the vertices that are drawn, and their distances."""
    each = "({ mesh, distances }) => [[...mesh.positions], [...distances], [...new Set(mesh.triangles)]]"
    sides = of_built(page, method, f"surfaces.map({each})")
    return [(np.reshape(positions, (-1, 3))[used], np.array(distances)[used]) for positions, distances, used in sides]


def test_the_page_holds_every_voxel_and_colours_by_signed_distance(browser, tmp_path):
    spacing, shape = (0.5, 0.5, 0.8), (300, 90, 56)
    reference = ball(shape, (22, 22, 22), 15, spacing)
    grown, shrunk = (ball(shape, (22, 22, 22), radius, spacing) for radius in (19, 11))
    branched = reference.copy()
    branched[60:200, 44, 28] = branched[295, 80, 50] = True  # a branch and an island, one voxel wide
    ragged = np.pad(blobs((20, 20, 12), seed=1, smoothness=0.6) > 0, [(0, 280), (0, 70), (0, 44)])
    predictions = {"grown": grown, "shrunk": shrunk, "branched": branched, "ragged": ragged}
    paths = {name: save_nifti(tmp_path / f"{name}.nii", voxels, spacing) for name, voxels in predictions.items()}
    run = segscore.evaluate_cohort(save_nifti(tmp_path / "r.nii", reference, spacing), paths, output=tmp_path / "run")
    with opened(browser, run.folder / "report.html") as page:
        page.evaluate(RECORD_SURFACES)
        open_row(page)
        for method, voxels in predictions.items():
            expected = np.flip(voxels.T)  # from RAS to: towards the feet, the back and the left
            expected = expected[ndimage.find_objects(expected.view(np.uint8))[0]]
            assert np.array_equal(built_prediction(page, method), expected)
        for method, growth in (("grown", 4), ("shrunk", -4)):
            for (positions, distances), radius in zip(built_surfaces(page, method), (15, 15 + growth), strict=True):
                assert distances == pytest.approx(growth, abs=max(spacing))
                assert np.ptp(positions, axis=0) == pytest.approx(2 * radius, abs=max(spacing))
        (ball_positions, _), (positions, distances) = built_surfaces(page, "branched")
    centre = (ball_positions.min(axis=0) + ball_positions.max(axis=0)) / 2
    in_file = KDTree(22 - (positions - centre)[:, ::-1])
    for voxel in ((199, 44, 28), (130, 44, 28), (295, 80, 50)):
        assert in_file.query(np.multiply(voxel, spacing))[0] < 1.5
    assert distances.max() == pytest.approx(run.to_frame().set_index("method").hd["branched"], abs=0.01)


def test_left_and_right_are_the_patients(browser, tmp_path):
    reference, prediction, scan = lopsided_pair(tmp_path, "ILP")
    run = segscore.evaluate_cohort(reference, prediction, output=tmp_path / "run", image=scan)
    with opened(browser, run.folder / "report.html") as page:
        page.evaluate(RECORD_MARKS)
        open_row(page)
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

        def across():
            """How far right of the reference the prediction is on the screen, and where the compass has left."""
            picture = pixels(page, surface)
            offset = centre_of(orange(picture)) - centre_of(blue(picture))
            assert offset[0] < 0
            marks = surface.evaluate("(canvas) => canvas.marks")
            return np.sign(offset[1]), np.sign(marks["L"][1] - marks["S"][1])

        first = across()
        assert first[0] == -first[1]
        surface.hover(position={"x": 20, "y": 20})
        page.mouse.down()
        page.mouse.move(surface.bounding_box()["x"] + 334, surface.bounding_box()["y"] + 20)  # half a turn
        page.mouse.up()
        assert across() == (-first[0], -first[1])


def test_a_ball_is_round_on_thick_and_tilted_slices(browser, tmp_path):
    affine, shape = np.array([[0.5, 0, 0, 0], [0, 1, 1.5, 0], [0, 0, 4, 0], [0, 0, 0, 1]]), (100, 70, 14)
    positions = nibabel.affines.apply_affine(affine, np.indices(shape).T).T
    voxels = np.linalg.norm(positions.T - (25, 45, 26), axis=-1).T <= 20
    paths = [
        save_nifti(tmp_path / name, own, affine=affine) for name, own in (("r.nii", voxels), ("p.nii", voxels < 0))
    ]
    run = segscore.evaluate_cohort(*paths, output=tmp_path / "run")
    with opened(browser, run.folder / "report.html") as page:
        open_row(page)
        for canvas in page.locator(".panel canvas").all():
            height, width = np.ptp(np.argwhere(blue(pixels(page, canvas))), axis=0)
            assert height / width == pytest.approx(1, abs=0.1)
        expect(page.locator(".why")).to_contain_text("resampled")


def test_a_photograph_keeps_its_colours_and_lies_as_it_is_stored(browser, tmp_path):
    photograph = np.full((40, 60, 3), (30, 160, 60), np.uint8)
    photograph[:, 32:] = 170, 40, 150
    Image.fromarray(photograph).save(tmp_path / "eye.jpg", quality=95)
    result = segscore.evaluate(ball((40, 60), (28, 15), 8), ball((40, 60), (10, 45), 8))
    with opened(
        browser, segscore.write_report(result, output=tmp_path / "flat.html", image=tmp_path / "eye.jpg")
    ) as page:
        open_row(page)
        picture = pixels(page, page.locator(".panel canvas"))[..., :3]
        expect(page.locator(".why")).to_contain_text("no orientation")
    rows, columns, _ = picture.shape
    assert picture[rows // 4, columns // 4] == pytest.approx((30, 160, 60), abs=8)
    assert picture[3 * rows // 4, 3 * columns // 4] == pytest.approx((170, 40, 150), abs=8)
    down, across = centre_of(orange(picture)) - centre_of(blue(picture))
    assert across > 0 and down / across == pytest.approx(-18 / 30, abs=0.05)


def test_window_and_level_show_the_ct_in_hounsfield_units(browser, tmp_path):
    shape, stripes_hu = (48, 48, 8), np.array([-1000, -800, -100, 35, 120, 700])
    scan = np.broadcast_to(stripes_hu.repeat(8)[:, None, None], shape).astype(np.int16)
    tumour = save_nifti(tmp_path / "r.nii", ball(shape, (27, 24, 12), 3, SPACING), SPACING)
    run = segscore.evaluate_cohort(
        tumour, tumour, image=save_nifti(tmp_path / "ct.nii", scan, SPACING), output=tmp_path / "run"
    )
    with opened(browser, run.folder / "report.html") as page:
        open_row(page)

        def assert_window(width, level):
            picture = pixels(page, page.locator("canvas.slice").first)
            row = picture[len(picture) // 4]
            greys = row[row[:, 3] == 255, 0][::-1]  # the first stripe is on the patient's left
            # The view spans the voxels 4 to 47.
            seen = greys[((np.array([5, 11, 19, 27, 35, 43]) - 3.5) / 44 * len(greys)).astype(int)]
            assert seen == pytest.approx((255 * ((stripes_hu - level) / width + 0.5)).clip(0, 255), abs=10)

        expect(page.locator("[name=preset]")).to_have_value("Soft tissue")
        assert_window(400, 40)
        page.select_option("[name=preset]", "Lung")
        assert_window(1500, -600)
        page.fill("[name=level]", "400")
        expect(page.locator("[name=preset]")).to_have_value("Own")
        assert_window(1500, 400)


@pytest.mark.parametrize("slices", [range(12), [0, 2, 4, 5, 6, 7, 8, 10]], ids=["even", "uneven"])
def test_one_flag_shows_the_series_beside_the_contours_with_its_z(browser, command, tmp_path, slices):
    affine = np.diag([-2, -2, 2.5, 1])
    affine[2, 3] = -101.25
    scan = Scan(affine, (16, 16, 12))
    scan.save_series(tmp_path / "ct", np.where(np.indices(scan.shape)[2] == 6, 200, -1000), slices)
    sides = {"clinic.dcm": (4, 5, 6), "auto.dcm": (4, 5)}
    pair = [
        scan.save_rtstruct(tmp_path / name, {"Heart": [square((8, 8), 3.5, k) for k in sides[name]]}) for name in sides
    ]
    assert command("evaluate", *pair, "-o", tmp_path / "run")[0] == 0
    path = tmp_path / "run" / "report.html"
    assert b"JFIF" not in everything_in(path)
    assert command("report", tmp_path / "run", "--scans")[::2] == (0, "")
    assert not any(value.encode() in everything_in(path) for value in (*PATIENT.values(), scan.series, scan.frame))
    with opened(browser, path) as page:
        open_row(page)  # at the slice that is missing, which alone is bright
        expect(page.locator(".slider output").first).to_contain_text("z = −86.25 mm")
        axial = page.locator("canvas.slice").first
        assert pixels(page, axial)[30, 200].tolist() == [255] * 4
        axial.press("ArrowDown")
        expect(page.locator(".slider output").first).to_contain_text("z = −88.75 mm")
        assert pixels(page, axial)[30, 200] == pytest.approx((60, 60, 60, 255), abs=5)  # air, in the window for lungs


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Three cases with two regions. The first breaks a constraint, and the second has a damaged prediction."""
    folder = tmp_path_factory.mktemp("cohort")
    reference, predictions = cohort(folder, ["c0", "c1", "c2"])
    (predictions["poor"] / "c1.nii.gz").write_bytes(b"damaged")
    x, y, _ = np.indices((36, 30, 12))
    for case in ("c0", "c1", "c2"):
        save_nifti(folder / "regions" / f"{case}.nii", (1 + (y >= 15)).astype(np.uint8), SPACING)
        save_nifti(folder / "dose" / f"{case}.nii", x.astype(np.float32), SPACING)  # 1 Gy for each mm
    companions = {"regions": folder / "regions", "dose": folder / "dose"}
    settings = {"clinical": {"constraints": {"1": "Dmax < 19.5 Gy"}}}
    return segscore.evaluate_cohort(reference, predictions, **companions, settings=settings, output=folder / "run")


@pytest.fixture
def page(shared_page):
    yield shared_page
    shared_page.evaluate("document.querySelector('#viewer').close()")


def test_the_slider_moves_every_method_and_gives_slice_z_and_dose(page):
    open_row(page, "good c0")
    canvases = [panel.locator("canvas").first for panel in page.locator(".panel").all()]
    axial, _, sagittal = page.locator(".slider").all()
    axial.locator("input").fill("5")
    assert all(blue(pixels(page, canvas)).any() for canvas in canvases)
    expect(axial.locator("output")).to_have_text("slice 6, z = 18 mm")  # 12 slices, shown from the head down
    axial.locator("input").fill("0")
    assert not any(blue(pixels(page, canvas)).any() for canvas in canvases)
    sagittal.locator("input").fill("10")
    expect(sagittal.locator("output")).to_have_text("slice 25")
    expect(page.locator("[name=doseHere]")).to_have_text(re.compile(r"about (24.9|25|25.1) Gy at the cursor"))
    expect(page.locator(".isodoses")).to_have_text("51015202530 Gy")
    lines = pixels(page, canvases[0])[60]
    page.uncheck("[name=dose]")
    is_line = (lines != pixels(page, canvases[0])[60]).any(axis=1)
    page.check("[name=dose]")
    middles = np.ravel(ndimage.center_of_mass(is_line, *[ndimage.label(is_line)[0], range(1, 7)]))
    assert np.diff(middles) == pytest.approx(5 / 36 * len(lines), abs=2)


def test_the_card_gives_the_verdict_and_its_reasons(page):
    open_row(page, "poor c0")
    expect(page.locator(".panel .badge")).to_have_text(["accept", "review"])
    expect(page.locator(".chosen .reasons")).to_contain_text("constraint Dmax < 19.5 Gy goes from met to broken")
    spots = page.locator(".chosen .spots button").all_text_contents()
    assert len(set(spots)) == len(spots) > 1 and spots[1].startswith("2: ") and "z = " in spots[1]


def test_a_region_opens_with_its_own_numbers_and_voxels(page, run):
    frame = run.to_frame().query("method == 'poor' and case == 'c2' and structure == '2'").set_index("region")
    open_row(page, "poor c2")
    page.select_option("#viewer [name=structure]", "2")
    centres = {}
    for region in ("1", "2"):
        settle(page)
        page.select_option("#viewer [name=region]", region)
        expect(page.locator(".chosen dd").first).to_have_text(f"{frame.dice[region]:.3f}")
        settle(page)
        page.locator(".slider input").first.fill("5")
        page.locator("[name=zoom]").fill("0")
        centres[region] = centre_of(blue(pixels(page, page.locator(".chosen canvas").first)))
    assert frame.dice.is_unique
    assert centres["2"][0] < centres["1"][0] - 10  # region 2 is in front, and so at the top


def test_a_method_that_could_not_be_scored_says_why_beside_the_others(page):
    open_row(page, "poor c1")
    expect(page.locator(".panel h3")).to_have_text(["good", "poor"])
    expect(page.locator(".chosen .absence")).to_contain_text("This prediction could not be scored. poor/c1.nii.gz")
    assert blue(pixels(page, page.locator(".panel canvas").first)).any()


def test_next_follows_the_table_or_else_stays_with_the_patient(page):
    open_row(page, 'good whole "label 2"')
    steps = [shown(page)]
    for _ in range(3):
        page.locator(".later").dispatch_event("click")
        settle(page)
        steps.append(shown(page))
    assert steps == [("good", case, "2") for case in ("c0", "c1", "c2", "c2")]
    expect(page.locator("[name=place]")).to_have_text("3 of 3")
    page.keyboard.press("Escape")
    page.locator(".thumbnail").first.click()
    settle(page)
    assert shown(page) == ("poor", "c0", "2")
    page.click(".earlier")
    settle(page)
    assert shown(page) == ("poor", "c0", "1")


def test_back_closes_the_viewer_and_closing_leaves_no_step_behind(page):
    open_row(page)
    page.click(".later")
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    page.go_forward()
    settle(page)
    expect(page.locator("[name=place]")).to_contain_text("2 of")
    page.click("#viewer .close")
    page.wait_for_function("history.state === null")


def test_the_keyboard_reaches_the_viewer_and_comes_back(page):
    thumbnail = page.locator(".thumbnail").nth(1)
    thumbnail.focus()
    page.keyboard.press("Enter")
    settle(page)
    for _ in range(12):
        if not page.locator("canvas:focus").count():
            page.keyboard.press("Tab")
    slider = page.locator(".slider input").first
    before = int(slider.input_value())
    page.keyboard.press("ArrowDown")
    expect(slider).to_have_value(str(before + 1))
    page.keyboard.press("Escape")
    expect(thumbnail).to_be_focused()


def test_a_row_beyond_the_size_gives_the_command_that_adds_it(browser, run, command, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "MAX_BYTES", 0)
    assert command("report", run.folder, "-o", tmp_path / "none.html")[0] == 0
    with opened(browser, tmp_path / "none.html") as page:
        open_row(page, "c2")
        words = shlex.split(page.locator(".absence").text_content().rpartition(": ")[2])
    assert words == ["segscore", "report", "RUN", "--case", "c2"]
    assert command("report", run.folder, *words[3:], "-o", tmp_path / "one.html")[0] == 0
    with opened(browser, tmp_path / "one.html") as page:
        settle(page)
        assert shown(page)[1] == "c2"
        assert pixels(page, page.locator("canvas.surface").first)[..., 3].mean() > 20


FAULTS_OF_LAYOUT = """() => {
    const all = (what) => [...document.querySelectorAll(`#viewer ${what}`)].filter((one) => one.checkVisibility());
    const boxes = (...ones) => ones.map((one) => one.getBoundingClientRect());
    const within = ([a, b]) =>
        a.left > b.left - 1 && a.right < b.right + 1 && a.top > b.top - 1 && a.bottom < b.bottom + 1;
    const overlap = ([a, b]) =>
        a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
    const faults = [];
    const note = (what, one) => faults.push(`${what}: ${one.tagName} ${one.className} ${one.name ?? ""}`);
    for (const one of all(":is(form, .bar, .panels, .card, .slot)"))
        if (one.scrollWidth > one.clientWidth + 1) note("too wide", one);
    for (const canvas of all("canvas")) {
        if (!within(boxes(canvas, canvas.closest(".panel")))) note("outside its panel", canvas);
        if (Math.min(canvas.clientWidth, canvas.clientHeight) < 110) note("too small", canvas);
    }
    for (const frame of [all("form")[0], all(".panels")[0], document.querySelector("#viewer")])
        for (const canvas of all(".chosen canvas")) if (!within(boxes(canvas, frame))) note("cut off", canvas);
    const groups = [
        "form > *",
        ".bar :is(select, button, label, output, .key, .ramp)",
        ":is(canvas, .card)",
        ".chosen :is(h3, .badge, p, dt, dd, .spots > *)",
    ];
    for (const group of groups.map(all))
        for (const a of group)
            for (const b of group) if (!a.contains(b) && !b.contains(a) && overlap(boxes(a, b))) note("overlaps", a);
    return faults;
}"""


@pytest.mark.parametrize("count", [1, 2, 3, 10])
def test_nothing_overflows_or_overlaps(browser, tmp_path, count):
    shape = (14, 14, 40)  # tall, like an aorta
    voxels = np.zeros(shape, bool)
    voxels[5:9, 5:9, 2:38] = True
    reference = save_nifti(tmp_path / f"{CHINESE_CASE}.nii", voxels, SPACING)
    prediction = save_nifti(tmp_path / "p.nii", np.roll(voxels, 3, axis=0), SPACING)
    scan = save_nifti(tmp_path / "ct.nii", np.where(voxels, 50, -1000).astype(np.int16), SPACING)
    dose = save_nifti(tmp_path / "dose.nii", np.indices(shape)[2].astype(np.float32), SPACING)
    methods = {f"{LONG_METHOD}{number}": prediction for number in range(count)}
    labels = ["左侧颌下腺及其周围的淋巴结_Glnd_Submand_L_with_nodes=1"]
    run = segscore.evaluate_cohort(reference, methods, labels=labels, image=scan, dose=dose, output=tmp_path / "run")
    with opened(browser, run.folder / "report.html") as page:
        if count > 1:
            page.evaluate("surfacesOf = () => []")  # drawing them all without a graphics card would take long
        open_row(page, f"fold_{count - 1}")
        for width, height in SCREENS:
            page.set_viewport_size({"width": width, "height": height})
            for layout in ("Coronal", "3D", "All"):
                choose(page, layout)
                assert page.evaluate(FAULTS_OF_LAYOUT) == [], (width, layout)
        if count == 1:
            drawn = np.argwhere(blue(picture := pixels(page, page.locator(".surface"))))[:, 0]
            assert 0 < drawn.min() < 0.15 * len(picture) < 0.85 * len(picture) < drawn.max() < len(picture) - 1
