"""The report's first sentences, and the names and colours of many methods."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from layout_support import LONG_METHODS, TEN_METHODS, made_up_run
from made_runs import made_run, skewed
from PIL import ImageColor
from skimage.color import deltaE_ciede2000, rgb2lab

from segscore.report import colours, overview
from segscore.report.charts.comparisons import difference_chart, ranking_chart
from segscore.report.short_names import short_names
from segscore.report.subject import Subject

BASE = np.linspace(0.6, 0.8, 20)
STEPS = np.linspace(0.01, 0.03, 20)


def subject_of(**dice):
    """HD95 is the same for all."""
    scores = {method: {"liver": [(value, 3.0) for value in own]} for method, own in dice.items()}
    return Subject(made_run(scores))


@pytest.mark.parametrize(
    ("new", "sentence"),
    [
        (BASE + STEPS, "new leads in mean Dice with 0.720, 0.020 ahead of old, and the data support that lead (adj"),
        (BASE - STEPS, "old leads in mean Dice with 0.700, 0.020 ahead of new, and the data support that lead"),
        (
            BASE + np.where(BASE < 0.61, 0.3, -STEPS / 4),
            "0.010 ahead of old, but the paired test of the cases favours old",
        ),
        (BASE + STEPS / 1000, "new leads in mean Dice with 0.700, just ahead of old, and"),
        (BASE, "No method leads: old and new have the same mean Dice, 0.700."),
    ],
)
def test_the_first_sentence_names_the_leader_its_margin_and_the_evidence(new, sentence):
    assert sentence in overview.opening(subject_of(old=BASE, new=new))[0]


def test_a_lead_by_chance_or_on_one_case_is_called_so():
    noisy = BASE + np.tile([1, -1], 10) * STEPS[::-1]
    assert "the data do not show that this is more than chance" in overview.opening(subject_of(a=BASE, b=noisy))[0]
    assert overview.opening(subject_of(a=[0.7], b=[0.9])) == [
        "b leads in Dice with 0.900, 0.200 ahead of a, but there are too few cases to tell that from chance."
    ]


def test_methods_are_sorted_and_keep_their_colours():
    qualities = {"fair": 1, "poor": 0, "best": 2}
    subject = Subject(made_run({name: {"liver": skewed(1, 20, own)} for name, own in qualities.items()}))
    assert subject.best_first == ["best", "fair", "poor"] and subject.place_of("best") == 2
    assert [figure.best for figure in overview.figures(subject, "liver", "hd95")] == [True, False, False]
    assert overview.opening(subject)[1:] == [
        "In Dice, best is significantly better than both other methods.",
        "best also has the best HD95.",
    ]


def test_another_metrics_leader_is_named():
    scores = {"overlap": {"liver": [(0.9, 9.0)]}, "distance": {"liver": [(0.8, 2.0)]}, "lost": {"liver": ["missed"]}}
    assert overview.opening(Subject(made_run(scores)))[1:] == ["distance has the best HD95."]


def test_the_leaders_share_of_the_review_is_said():
    run = made_up_run(["poor", "good"], ["liver"], 12)
    flagged = run.to_frame().query("hd > 20 or dice < 0.7").method.tolist()
    expected = f"QA sends {len(flagged)} contours to review, {flagged.count('good')} of them by good."
    assert overview.review_line(Subject(run)) == expected


def test_long_names_keep_what_tells_them_apart():
    assert short_names(TEN_METHODS)[LONG_METHODS[3]] == "nn…3d_fullres_fold_3"
    subject = Subject(made_up_run(TEN_METHODS, ["liver"], 3))
    for chart, count in (difference_chart(subject, "dice"), 45), (ranking_chart(subject, "dice"), 10):
        assert len({text for _, text in chart.y.ticks}) == count


@given(st.sets(st.lists(st.sampled_from(["nnUNetTrainer_", "Plans_", "fold_", "0_", "…"]), max_size=9).map("".join)))
def test_no_two_names_are_shortened_to_one(names):
    assert len(set(short_names(sorted(names)).values())) == len(names)


def test_twelve_methods_have_colours_that_differ_plainly():
    texts = [*map(colours.method_colour, range(12)), colours.REFERENCE, colours.PREDICTION]
    lab = rgb2lab(np.array([ImageColor.getrgb(text) for text in texts]) / 255)
    assert min(deltaE_ciede2000(one, other) for one, other in combinations(lab, 2)) > 14
    assert len({(colours.method_colour(place), colours.method_symbol(place)) for place in range(60)}) == 60
