import io
import itertools
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from pyspk._native.text import LineReader
from pyspk.files.paths import File
from pyspk.files.plain import Lines
from pyspk.files.splits import Split


def read_in_splits(data, cuts, delimiter=None):
    bounds = sorted({0, len(data), *(cut for cut in cuts if cut < len(data))})
    splits = [Split(File("/text", len(data)), start, stop) for start, stop in itertools.pairwise(bounds)]
    return [line for split in splits for line in Lines(delimiter).read(io.BytesIO(data), split, lambda: None)]


def without_last_empty(lines):
    return lines if lines[-1] else lines[:-1]


@settings(max_examples=500)
@given(st.text("ab\r\né😀", max_size=30), st.lists(st.integers(1, 40)), st.sampled_from(["", "\ufeff"]))
def test_each_line_is_read_once_wherever_the_splits_fall(text, cuts, mark):
    assert read_in_splits((mark + text).encode(), cuts) == without_last_empty(re.split("\r\n|\r|\n", text))


@settings(max_examples=500)
@given(st.text("ab|\n", max_size=30), st.lists(st.integers(1, 30)), st.sampled_from(["|", "||", "\n\n", "a|a", "ab"]))
def test_and_so_with_a_delimiter_that_overlaps_itself(text, cuts, delimiter):
    assert read_in_splits(text.encode(), cuts, delimiter.encode()) == without_last_empty(text.split(delimiter))


def test_lines_and_line_ends_that_straddle_chunks():
    for length in (2**18 - 2, 2**18 - 1, 2**18, 3 * 2**18):
        lines = ["x" * length, "é" * length, "", "end"]
        assert read_in_splits("\r\n".join(lines).encode(), []) == lines


@given(
    st.lists(
        st.sampled_from(
            [b"abcdefgh", *(bytes([n]) for n in b"a\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5")]
        )
    )
)
def test_a_line_is_repaired_just_when_it_is_not_utf8(pieces):
    data, repairs = b"".join(pieces), []
    list(LineReader(io.BytesIO(data), 0, 0, len(data), lambda: repairs.append(1)))
    assert bool(repairs) == (data.decode(errors="replace").encode() != data)
