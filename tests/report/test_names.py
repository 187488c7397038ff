from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from screeline.report.names import Names, distinct, two_lines

BEAKS = [f"Mesure du bec à la {place} du côté gauche, en longueur (mm)" for place in ("base", "pointe", "narine")]


def test_names_that_differ_in_the_middle_keep_the_middle():
    assert list(distinct(BEAKS, 24).values()) == [f"Mesure du…{place}…(mm)" for place in ("base", "pointe", "narine")]


def test_a_name_of_ordinary_length_is_never_cut_however_little_room_there_is():
    names = Names(lambda: ["NumCatalogPurchases", "NumWebVisitsMonth", *BEAKS])
    assert names.quoted("NumCatalogPurchases", 10) == "NumCatalogPurchases"
    assert names.within("high NumCatalogPurchases, low NumWebVisitsMonth", 10).count("…") == 0
    assert cell_len(names.short(BEAKS[0], 10)) <= 10


def test_a_name_that_fits_two_lines_is_whole():
    assert (
        two_lines(["Mesure du bec à la base, en longueur (mm)"]).popitem()[1]
        == "Mesure du bec à la base,\n en longueur (mm)"
    )


@given(st.lists(st.text("ab界 \n", max_size=6), max_size=12), st.text("ab界 ", max_size=40), st.integers(10, 40))
def test_different_names_never_read_the_same_and_fit(cores, shared, most):
    names = {shared + core + shared for core in cores}
    short = distinct(names, most)
    assert len(set(short.values())) == len(names)
    assert all(cell_len(text) <= most and text.isprintable() for text in short.values())
