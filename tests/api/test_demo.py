import numpy as np
import pytest

import segscore


def test_the_demo_shows_its_three_faults_by_segment(demo_folder):
    summary = segscore.load_run(demo_folder / "demo/run").summary()
    median = summary.set_index(["metric", "method", "region"])["median"].sort_index()
    assert median["dice", :, "whole"].min() > 0.92
    assert median["signed_distance", "thinned"].between(-1, -0.5).all()
    for method, segment in [("lost-branch", "left carotid"), ("island", "abdominal aorta")]:
        assert median["hd", method].drop("whole").idxmax() == segment
    assert median["branches_missed", :, "whole"].to_dict() == {"thinned": 0, "lost-branch": 1, "island": 0}
    assert median["prediction_components", "island", "whole"] == 2


def test_the_demo_finds_its_own_segments_and_the_error_of_each_diameter(demo_folder):
    run = segscore.load_run(demo_folder / "demo/run")
    rows = run.to_frame()
    assert (rows.status == "absent").sum() == 0
    assert (rows.region.nunique(), set(rows.query("region == 'whole'").branches)) == (12, {7})
    comparison = segscore.compare(run)
    bias = comparison.agreement().query("region == 'whole' and quantity == 'vessel_diameter'").set_index("method").bias
    assert bias.to_dict() == pytest.approx({"thinned": -1.6, "lost-branch": 0, "island": 0}, abs=0.3)
    assert comparison.systematic_errors() == ["thinned, aorta: 0.8 mm too small all round."]
    lines = segscore.chart(run, "diameters", "case_01/aorta/largest").axes[0].get_lines()
    widest = rows.query("case == 'case_01' and region == 'whole'").reference_vessel_diameter.max()
    assert widest in [np.nanmax(line.get_ydata(), initial=0) for line in lines]


def test_the_demo_does_not_write_over_someones_data(tmp_path, command):
    (tmp_path / "reference").mkdir()
    status, _, error = command("demo", "-o", tmp_path)
    assert (status, "not the demo's" in error) == (2, True)
