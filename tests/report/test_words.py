import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from screeline.report.words import clipped, listed, number, percent


@pytest.mark.parametrize(
    ("value", "difference", "text"),
    [
        (3675.9, 0, "3,676"),
        (999.7, 0, "1,000"),
        (-0.012345, 0, "−0.0123"),
        (-0.0, 0, "0"),
        (2.5e-12, 0, "2.5e-12"),
        (-2.5e-14, 17, "0"),
        (47.6123, 0.04, "47.61"),
        (1000.24, 0.3, "1,000.2"),
    ],
)
def test_a_number_keeps_the_digits_that_matter(value, difference, text):
    assert number(value, difference) == text


def test_a_share_never_rounds_to_none_or_all():
    shares = (0, 1e-6, 0.004, 0.5, 0.9999, 1)
    assert list(map(percent, shares)) == ["0%", "under 0.1%", "0.4%", "50%", "99.9%", "100%"]


def test_a_list_that_is_cut_short_counts_the_rest():
    assert listed("abc") == "a, b and c"
    assert listed("abc", 2, total=1_502) == "a, b and 1,500 more"


@given(st.text("a界\n\x1b\u202e ", max_size=80), st.integers(5, 40))
def test_a_clipped_name_is_one_printable_line_that_fits(name, most):
    short = clipped(name, most)
    assert short.isprintable()
    assert cell_len(short) <= most
