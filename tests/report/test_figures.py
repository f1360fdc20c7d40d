"""Charts and pictures for papers."""

from xml.etree import ElementTree

import nibabel
import numpy as np
import pandas as pd
import pytest
from browsing import blue, centre_of, orange
from made_runs import made_run, skewed
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from report_inputs import SHAPE, SPACING, cohort, lopsided_pair
from support import ball, save_nifti

import segscore
from segscore.api.figures import chart, contour_figure, distance_figure, qualitative_figure
from segscore.api.save_figures import save_figures
from segscore.report.charts import significance
from segscore.report.charts.topics import topics
from segscore.report.figures.charts import chart_figure
from segscore.report.subject import Subject
from segscore.report.viewer.selection import visible_contours

ODD_METHOD = r"_$\poor$ <1>"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    reference, predictions = cohort(folder, [f"c{number}" for number in range(7)], ("good", ODD_METHOD))
    return segscore.evaluate_cohort(reference, predictions, output=folder / "run", report=False, metrics=["dice", "hd"])


def charts_of(run):
    subject = Subject(run)
    return {topic.name: topic.charts for topic in topics(subject, visible_contours(subject.scores))}


def pane(figure, axes):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = np.asarray(canvas.buffer_rgba()).astype(int)
    left, bottom, right, top = axes.bbox.extents.astype(int)
    return picture[len(picture) - top : len(picture) - bottom, left:right]


def marks(axes):
    return {text.get_text(): text.get_position() for text in axes.texts}


def test_a_box_plot_has_every_row_once_and_the_failure_beyond_them(run):
    plot, frame = charts_of(run)["box"]["hd"](), run.to_frame()
    points = [mark for mark in plot.marks if mark.rows is not None]
    rows, y = (np.concatenate([getattr(mark, name) for mark in points]) for name in ("rows", "y"))
    assert sorted(rows) == list(frame.index)
    finite = np.isfinite(frame.hd[rows].to_numpy())
    assert y[finite] == pytest.approx(frame.hd[rows][finite])
    (failed,) = y[~finite]
    assert y[finite].max() < failed < plot.y.limits[1]
    assert (failed, "∞") in plot.y.ticks
    box = next(mark for mark in plot.marks if mark.kind == "areas" and mark.name == "good")
    quartiles = np.percentile(frame.hd[(frame.method == "good") & (frame.structure == "1")], [25, 75])
    assert [box.y[:5].min(), box.y[:5].max()] == pytest.approx(quartiles)


def test_the_figure_draws_the_charts_points(run):
    figure = chart(run.folder, "dice-distance", "HD")
    assert isinstance(figure, Figure)
    good = run.to_frame().query("method == 'good'")
    drawn = [np.asarray(points.get_offsets()) for points in figure.axes[0].collections]
    assert any(np.array_equal(points, good[["dice", "hd"]]) for points in drawn)
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_every_figure_is_saved_in_every_format(run, command):
    status, output, _ = command("report", run.folder, "--case", "c1", "--figures", "svg", "--charts", "all")
    assert (status, output.split()) == (0, [str(run.folder / "report.html"), str(run.folder / "figures")])
    saved = {path.stem for path in (run.folder / "figures").glob("*.svg")}
    assert {"box-dice", "dice-distance-hd", "differences-hd", "ranking-dice", "bland-altman-2"} < saved
    assert {name for name in saved if "c1" in name} == {f"{k}-c1-{s}" for k in ("contours", "distances") for s in "12"}
    for name in ("box-dice", "contours-c1-1", "distances-c1-1", "ranking-dice"):
        assert ODD_METHOD in ElementTree.parse(run.folder / "figures" / f"{name}.svg").getroot().itertext()


def test_a_cohort_gets_the_figures_of_its_main_table_with_their_captions(run, tmp_path):
    paths = save_figures(run, tmp_path, formats="svg")
    assert [path.name for path in paths] == ["qualitative.svg", "box-dice.svg", "captions.txt"]
    assert "the best, the median and the worst" in paths[-1].read_text(encoding="utf-8")


def test_brackets_join_just_the_pairs_that_the_tests_tell_apart():
    qualities = {"a": 0, "b": 3, "c": 0.05, "d": -2}
    scores = {name: {"1": skewed(n, 20, own), "2": skewed(n, 20)} for n, (name, own) in enumerate(qualities.items())}
    run = made_run(scores)
    plot = charts_of(run)["box"]["hd95"]()
    places = {}
    for mark in plot.marks:
        if mark.kind == "areas" and mark.name:
            places |= {round(mark.x[start : start + 2].mean(), 6): (mark.name, s) for start, s in ((0, "1"), (6, "2"))}
    own = [mark for mark in plot.marks if mark.name == significance.NAME]
    stars = {
        y: places[round(x, 6)] for mark in own if mark.kind == "points" for x, y in zip(mark.x, mark.y, strict=True)
    }
    ticks = [tick for mark in own[1:] if mark.kind == "lines" for tick in zip(mark.x[::3], mark.y[::3], strict=True)]
    tests = segscore.compare(run).to_frame().query("metric == 'hd95' and better != '' and structure in ('1', '2')")
    expected = {(t.better, t.structure, *{t.method_a, t.method_b} - {t.better}) for t in tests.itertuples()}
    assert {(*stars[y], places[round(x, 6)][0]) for x, y in ticks} == expected
    assert len(expected) == 5
    assert run.to_frame().hd95.max() < min(stars) and max(stars) < plot.y.limits[1]


def test_the_qualitative_figure_has_the_best_median_and_worst_case_in_their_fullest_slice(run):
    means = run.to_frame().groupby("case").dice.mean().sort_values(ascending=False)
    figure = qualitative_figure(run)
    roles = zip(means.index[[0, 3, 6]], ("best", "median", "worst"), strict=True)
    assert [axes.get_ylabel() for axes in figure.axes[::3]] == [f"{case}\n{role}, slice 6" for case, role in roles]
    assert [axes.get_title() for axes in figure.axes[:3]] == ["Reference", "good", ODD_METHOD]
    good = run.to_frame().query(f"method == 'good' and case == '{means.index[0]}'")
    assert f"{good.dice.mean():.3f}" in marks(figure.axes[1])


@pytest.mark.parametrize("orientation", ["RAS", "ILP"])
@pytest.mark.parametrize(("plane", "axis"), [("axial", 2), ("coronal", 1), ("sagittal", 0)])
def test_a_named_slice_is_that_of_the_reference_file(tmp_path, orientation, plane, axis):
    paths = lopsided_pair(tmp_path, orientation)
    stored_axis = axis if orientation == "RAS" else (1, 2, 0)[axis]
    areas = [np.asarray(nibabel.load(path).dataobj).swapaxes(0, stored_axis).sum((1, 2)) for path in paths[:2]]
    number = int(np.minimum(*areas).argmax())
    result = segscore.evaluate(*paths[:2])
    figure = qualitative_figure(result, slices=number, plane=plane, image=paths[2])
    drawn = [(axes.images[-1].get_array()[..., 3] > 0).sum() for axes in figure.axes]
    assert drawn == [own[number] for own in areas] and len(figure.axes[0].images) == 2
    assert qualitative_figure(result, plane=plane).axes[0].get_ylabel() == f"phantom\nslice {areas[0].argmax()}"


def test_many_methods_go_on_in_a_second_block_and_a_lost_file_says_so(tmp_path):
    reference, predictions = cohort(tmp_path, "ab")
    (predictions["poor"] / "a.nii.gz").unlink()
    methods = {f"method {number}": predictions["good"] for number in range(6)} | {"lost": predictions["poor"]}
    figure = qualitative_figure(segscore.evaluate_cohort(reference, methods, metrics="dice"), "a")
    shown = [axes for axes in figure.axes if axes.get_visible()]
    assert [axes.get_title() for axes in shown] == ["Reference", *list(methods)[:4], "Reference", *list(methods)[4:]]
    assert list(marks(shown[-1])) == ["not scored"]


def test_one_pair_has_its_pictures_in_three_formats(tmp_path):
    result = segscore.evaluate(*lopsided_pair(tmp_path)[:2])
    paths = {path.name: path for path in save_figures(result, tmp_path / "figures")}
    stems = "qualitative", "contours-phantom-1", "distances-phantom-1"
    assert set(paths) == {"captions.txt", *(f"{stem}.{suffix}" for stem in stems for suffix in ("png", "svg", "pdf"))}
    assert Image.open(paths["contours-phantom-1.png"]).width == 7.2 * 300
    assert paths["distances-phantom-1.pdf"].read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("orientation", ["RAS", "ILP"])
def test_left_and_right_are_the_patients(tmp_path, orientation):
    result = segscore.evaluate(*lopsided_pair(tmp_path, orientation)[:2])
    for azimuth, left, right in ((0, "R", "L"), (90, "A", "P"), (180, "L", "R")):
        figure = distance_figure(result, azimuth=azimuth)
        picture, sides = pane(figure, figure.axes[0]), marks(figure.axes[0])
        down, across = centre_of(orange(picture)) - centre_of(blue(picture))
        assert down < 0 and (across < 0) == (azimuth < 180)
        assert sides[left][0] < sides[right][0] and sides["I"][1] < sides["S"][1]


def test_the_overlay_marks_the_side_that_the_error_is_on(tmp_path):
    reference = ball(SHAPE, (24, 24, 24), 12, SPACING)
    prediction = reference | ball(SHAPE, (50, 24, 24), 4, SPACING)  # x grows to the patient's right
    figure = contour_figure(
        segscore.evaluate(
            *(save_nifti(tmp_path / f"{n}.nii", v, SPACING) for n, v in enumerate([reference, prediction]))
        )
    )
    for axes in figure.axes[:2]:
        picture = pane(figure, axes)
        assert centre_of(orange(picture) & (picture[..., 0] < 160))[1] < 0.4 * picture.shape[1]
        assert marks(axes)["R"][0] < 0.5 < marks(axes)["L"][0]
    assert figure.axes[0].get_title() == "Axial, slice 8"


def test_a_run_with_every_detail_has_every_chart(tmp_path):
    reference, predictions = cohort(tmp_path, "abc")
    x = np.indices((36, 30, 12))[0]
    for name in "abc":
        save_nifti(tmp_path / "regions" / f"{name}.nii.gz", (1 + (x > 10)).astype(np.uint8), SPACING)
        save_nifti(tmp_path / "dose" / f"{name}.nii.gz", x.astype(np.float32), SPACING)
    companions = {role: tmp_path / role for role in ("regions", "dose")}
    run = segscore.evaluate_cohort(
        reference, predictions, metrics=["dice", "hd", "lesion_f1", "slice_dice"], **companions
    )
    found = charts_of(run)
    assert {"regions", "lesions", "slices", "dvh"} < found.keys()
    made = {name: [make() for make in charts.values()] for name, charts in found.items()}
    assert all(chart_figure(charts[0]).axes[0].has_data() for charts in made.values())
    assert "good: 3 found, 0 missed, 0 false" in found["lesions"]["1"]().caption
    curve = found["dvh"]["a/1"]().marks[0]
    assert np.interp(11, curve.x, curve.y) == pytest.approx(50, abs=6)  # a ball around x = 11, where the dose is 11


def test_a_raters_run_shows_their_range(tmp_path):
    reference, others = cohort(tmp_path, "abcd")
    segscore.raters([reference, others["good"]], model=[others["poor"]], output=tmp_path / "run")
    run = segscore.load_run(tmp_path / "run")
    band = charts_of(run)["raters"]["dice"]().marks[1]
    row = next(row for row in run.details["rater_range"].rows if row["metric"] == "dice")
    assert [band.y[:5].min(), band.y[:5].max()] == [row["raters_low"], row["raters_high"]]
    assert "against the raters’ range" in segscore.write_report(run).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: chart(run, "boxes"), "Did you mean 'box'"),
        (lambda run: chart(run, "box", "hd95"), "Unknown metric 'hd95'"),
        (lambda run: contour_figure(run, "c9"), "Unknown case 'c9'"),
        (lambda run: distance_figure(run, limit=0), "above 0"),
        (lambda run: save_figures(run, charts="rankings"), "Did you mean 'ranking'"),
        (lambda run: save_figures(run, cases="c1", slices=12), "no slice 12 .* from 0 to 11"),
        (lambda run: qualitative_figure(run, slices=[1, 2, 3]), "one number for each case"),
        (lambda run: qualitative_figure(run, methods="god"), "Did you mean 'good'"),
        (lambda run: qualitative_figure(run, plane="side"), "axial, coronal, sagittal"),
        (lambda run: save_figures(run, formats=["bmp"]), "png, svg, pdf"),
    ],
)
def test_bad_requests_are_refused(run, call, message):
    with pytest.raises(segscore.InputError, match=message):
        call(run)


def test_whiskers_end_at_the_patients_means():
    dice = [0.1, 0.9, 0.52, 0.52, 0.54, 0.54, 0.56, 0.56, 0.3, 0.86]
    table = pd.DataFrame({"case": [f"{number:03d}" for number in range(10)], "patient": list("aabbccddee")})
    figure = chart(made_run({"x": {"liver": [(own, 1) for own in dice]}}), "box", "dice", case_table=table)
    heights = np.concatenate([line.get_ydata() for line in figure.axes[0].lines if line.get_linestyle() != "None"])
    assert (np.nanmin(heights), np.nanmax(heights)) == pytest.approx((0.5, 0.58))


def test_drawing_one_figure_again_renews_its_other_formats_and_keeps_the_other_captions(run, tmp_path):
    save_figures(run, tmp_path, formats=["svg"], charts=["qualitative", "ranking"], cases=["c0"])
    paths = save_figures(run, tmp_path, formats=["png"], charts="qualitative", cases=["c1"], plane="coronal")
    assert [path.name for path in paths] == ["qualitative.png", "qualitative.svg", "captions.txt"]
    captions = (tmp_path / "captions.txt").read_text(encoding="utf-8")
    assert "coronal" in captions and "axial" not in captions and "ranking-dice" in captions
