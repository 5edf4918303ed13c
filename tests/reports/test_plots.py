import sys
from xml.etree import ElementTree

import matplotlib
import pytest
from sample_records import CONTROLS, plot

from lqcert.reports.plots import draw

pytestmark = pytest.mark.filterwarnings("error")


def texts(drawing):
    return [node.text for node in ElementTree.fromstring(drawing.svg).findall(".//{*}text")]


def test_labels_stay_text():
    label = r"<script> $\bad{x}$ & 中"
    drawn = texts(draw(plot(x_label=label, y_label="$x$", x_ticks=["$a$", CONTROLS])))
    assert {label, "$x$", "$a$"} <= set(drawn) and {"10⁻⁵", "10⁻⁶"} & set(drawn)


def test_drawing_neither_reads_nor_changes_the_users_settings():
    expected = draw(plot())
    pyplot_was_loaded = "matplotlib.pyplot" in sys.modules
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        before = matplotlib.rcParams.copy()
        assert draw(plot()) == expected
        assert dict.items(matplotlib.rcParams) == dict.items(before)
    assert ("matplotlib.pyplot" in sys.modules) == pyplot_was_loaded


@pytest.mark.parametrize("style", ["line", "points", "bars"])
@pytest.mark.parametrize(
    ("y", "log", "hidden"),
    [
        ([], True, 0),
        ([None, None], False, 0),
        ([0, -1], True, 2),
        ([1e-320, 1e-140, 1e140, 1.7e308], True, 2),
        ([-1.7e308, 1, 1.7e308], False, 2),
    ],
)
def test_points_that_an_axis_cannot_show_are_counted(style, y, log, hidden):
    series = {"label": "_a", "style": style, "x": list(range(len(y))), "y": y, "lower": y, "upper": y}
    drawing = draw(plot(series=[series], y_log=log))
    assert drawing.hidden == hidden
    assert [key.label for key in drawing.legend] == ["_a"]


@pytest.mark.parametrize(("y", "labels"), [([0.15, 0.6], {"0.2", "0.5"}), ([1.1e-9, 1.9e-9], {"1.4×10⁻⁹"})])
def test_a_log_axis_within_one_decade_has_labels(y, labels):
    series = {"label": "a", "style": "line", "x": [0, 1], "y": y}
    assert labels <= set(texts(draw(plot(series=[series]))))


def test_regions_set_the_scales_and_the_legend():
    regions = [
        {"label": "stable", "verdict": "proved", "rectangles": [[200, 300, 0, 1], [300, 400, 0, 1]]},
        {"label": "unknown", "verdict": "undecided", "rectangles": []},
    ]
    drawing = draw(plot(series=[], y_log=False, y_label="", regions=regions))
    assert [key.label for key in drawing.legend] == ["stable"]
    assert {"200", "400"} <= set(texts(drawing)) and "0.4" not in texts(drawing)


@pytest.mark.parametrize(
    ("stable", "x", "label"),
    [
        ("left", [-1e4, -0.1], "−1000"),
        ("left", [], "0.00"),
        ("disc", [0.98, 0.99], "0.985"),
        ("disc", [0], "−1"),
    ],
)
def test_poles_far_apart_or_in_a_cluster_can_be_read(stable, x, label):
    series = {"label": "a", "style": "points", "x": x, "y": [0] * len(x)}
    assert label in texts(draw(plot(series=[series], y_log=False, stable=stable)))
