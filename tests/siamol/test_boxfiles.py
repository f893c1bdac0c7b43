import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siamol.boxfiles import read_boxes
from twin_det.files.errors import InputError


@pytest.mark.parametrize(
    "text",
    [
        "1,2.5,30,40\n5,6,70,80\n",
        "1\t2.5\t30\t40\r\n5 6  70 80",
        "\ufeffShips of Monday\n\nX;Y;W;H\n1;2,5;30;40;\n;;;\n5;6;70;80\n",
        "1, 2.5, 30, 40\n5, 6, 7e1, +80\n",
        '"1","2,5","30","40"\n"5","6","70","80"\n',
        "frame,x,y,w,h,note\n0,1,2.5,30,40,barge\n1,5,6,70,80,tug\n",
        "name,x,y,w,h,note\nAnna Maria,1,2.5,30,40\nname,x,y,w,h,note\n,5,6,70,80,two words\n",
        "X (px);Y (px);Width (px);Height (px)\n1;2,5;30;40\n5;6;70;80\n",
        "x,y,w,h\n1 2.5 30 40\n5 6 70 80\n",
        "height,width,left,top\n40,30,1,2.5\n80,70,5,6\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "boxes.txt").write_bytes(text.encode())
    assert read_boxes(tmp_path / "boxes.txt").tolist() == [[1, 2.5, 30, 40], [5, 6, 70, 80]]


@given(
    st.lists(st.tuples(*[st.integers(-9999, 99999)] * 4), min_size=1, max_size=4),
    st.sampled_from([",", ", ", ";", "; ", "\t", " ", " | "]),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
def test_any_spelling_gives_the_same_boxes(tmp_path_factory, hundredths, separator, mark, end, header):
    boxes, quote = np.divide(hundredths, 100), '"' * (mark in separator)
    rows = [[f"{quote}{value:.2f}{quote}".replace(".", mark) for value in box] for box in boxes]
    path = tmp_path_factory.mktemp("boxes") / "boxes.txt"
    path.write_bytes(end.join(map(separator.join, ["XYWH"] * header + rows)).encode())
    assert read_boxes(path).tolist() == boxes.tolist()


def test_nan_rows_keep_their_place(tmp_path):
    (tmp_path / "boxes.txt").write_text("1,2,3,4\nNaN,NaN,NaN,NaN\n5,6,7,8\n")
    assert np.isnan(read_boxes(tmp_path / "boxes.txt")[:, 0]).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no boxes"),
        ("1,2,3,4\n1,2,3\n", "line 2"),
        ("1,2,x,4\n1,2,3,4\n", "line 1"),
        ("1,2,3,4\n1,2,3,4,5\n", "5 columns"),
        ("1,2,3,4,5,6,7,8\n", "8 columns"),
        ("n/a,2,3,4\n1,2,3,4\n", "line 1"),
        ("#DIV/0!,2,3,4\n1,2,3,4\n", "line 1"),
        ("x,y,w,h\n1,2,5,30,40\n", "expected 4"),
        ("frame,x,y,w,h\n0,1,2,3\n", "expected 5"),
        ("1,199;2;3;4\n", "thousands"),
        ("1.199;2,5;3;4\n", "thousands"),
        ("1,2,3,4,0.9\n1,2,3,4,0.8\n", "does not count the frames"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "x2"),
    ],
)
def test_unclear_files_are_refused(tmp_path, text, cause):
    (tmp_path / "boxes.txt").write_text(text)
    with pytest.raises(InputError, match=f"boxes.txt.*{cause}"):
        read_boxes(tmp_path / "boxes.txt")
