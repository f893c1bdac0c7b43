import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from matplotlib.backend_bases import MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg

from siamol import Estimate, State
from siamol.video.annotated import Annotator, video_writer
from siamol.video.counting import Line
from siamol.video.decoding import Frame
from siamol.video.sources import read_frames
from siamol.video.starts import draw_starts, parse_start, read_starts
from siamol.video.tables import mot_row
from twin_det.files.errors import InputError


def at(x, y, state=State.VISIBLE):
    return {1: Estimate((x - 20, y - 5, 40, 10), 0.9, state)}


def counted(ends, steps):
    line = Line(ends)
    for step in steps:
        line.observe(at(*step))
    return line.summary()


def test_crossings_are_counted_by_direction():
    steep, flat = (100, 0, 100, 50), (0, 30, 200, 30)
    assert (
        counted(steep, [(50, 20), (99, 20), (101, 20), (99, 20), (102, 20), (150, 20)]) == "left 0, right 1"
    )
    assert counted(steep, [(150, 20), (90, 20, State.OCCLUDED), (150, 20), (40, 20)]) == "left 1, right 0"
    assert counted(steep, [(50, 80), (150, 80)]) == "left 0, right 0"  # round its end
    assert counted(flat, [(50, 10), (50, 60)]) == "up 0, down 1"


@given(st.lists(st.floats(0, 200), max_size=30))
def test_a_ship_that_comes_back_crosses_as_often_each_way(xs):
    line = Line((100, 50, 100, 0))
    for x in [0, *xs, 0]:
        line.observe(at(x, 20))
    assert line.counts["left"] == line.counts["right"] and (line.counts["left"] > 0) == any(
        x > 106 for x in xs
    )


def test_states_differ_in_shape_and_not_only_in_colour():
    black = np.zeros((120, 200, 3), np.uint8)
    drawn = [Annotator().draw(black, {1: Estimate((20, 40, 150, 60), 0.5, state)}) for state in State]
    solid, dashed, corners = (frame[100].any(1).sum() for frame in drawn)
    assert solid > dashed > corners > 0 and not black.any()


def test_odd_sizes_and_uneven_times_survive_in_the_video(tmp_path):
    with video_writer(tmp_path / "odd.mp4") as write:
        for number, time in enumerate([0, 0.04, 1.5]):
            write(Frame(number, time, np.zeros((51, 75, 3), np.uint8)), at(30, 30))
    frames = list(read_frames(tmp_path / "odd.mp4"))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 1.5]) and frames[0].pixels.shape == (
        52,
        76,
        3,
    )


def test_mot_rows_count_from_one_and_leave_out_lost_ships():
    frame = Frame(0, 0, None)
    assert mot_row(frame, 2, at(20, 5)[1]) == "1,2,1.00,1.00,40.00,10.00,0.900,-1,-1,-1\n"
    assert mot_row(frame, 2, at(20, 5, State.LOST)[1]) == ""


@pytest.mark.parametrize("text", ["7,1,2,30,40", "X;Y;Width;Height;Frame\n1;2;30;40;7"])
def test_a_ship_can_start_later(tmp_path, text):
    (tmp_path / "ships.csv").write_text(text)
    assert read_starts(tmp_path / "ships.csv") == [parse_start("1, 2, 30, 40 @ 7")] == [(7, (1, 2, 30, 40))]


def test_boxes_can_be_drawn(monkeypatch):
    def drag():
        axes = plt.gca()
        axes.figure.canvas.draw()
        steps = {
            "button_press_event": (10, 20),
            "motion_notify_event": (60, 50),
            "button_release_event": (60, 50),
        }
        for name, point in steps.items():
            event = MouseEvent(name, axes.figure.canvas, *axes.transData.transform(point), button=1)
            axes.figure.canvas.callbacks.process(name, event)

    plt.switch_backend("agg")
    pixels = np.zeros((90, 160, 3), np.uint8)
    with pytest.raises(InputError, match="no display"):
        draw_starts(pixels)
    monkeypatch.setattr(FigureCanvasAgg, "required_interactive_framework", "headless")
    monkeypatch.setattr(plt, "show", drag)
    (start,) = draw_starts(pixels)
    assert start.box == pytest.approx((10, 20, 50, 30), abs=0.5)


def test_a_totals_row_is_not_a_ship(tmp_path):
    (path := tmp_path / "ships.csv").write_text("name,x,y,w,h\nA,1,2,30,40\nB,5,6,7,8\nTotal:,6,8,37,48")
    assert [start.box for start in read_starts(path)] == [(1, 2, 30, 40), (5, 6, 7, 8)]
    path.write_text("1,2,30,40\n5,6,7,8\n6,8,37,48")
    with pytest.raises(InputError, match="sum of the others"):
        read_starts(path)
