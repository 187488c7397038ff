import csv
import gzip
import io
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from screeline.errors import InputError
from screeline.inputs.readers import delimited
from tests.inputs.helpers import column, content, load, notices, roles

PLAIN = "id,a,b\nr1,1.5,20\nr2,2.5,10\nr3,4,35\n"
FORMS = {
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "aligned": PLAIN.replace(",", "   "),
    "spaces and decimal commas": PLAIN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": PLAIN.replace("1.5", '"1,5"').replace("2.5", '"2,5"'),
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "bom": "\ufeff" + PLAIN,
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 with no bom": PLAIN.encode("utf-16-le"),
    "gzip": gzip.compress(PLAIN.encode()),
    "declared separator": "sep=;\n" + PLAIN.replace(",", ";"),
    "titles": "Sales, by region\n\nExported:,today,\n" + PLAIN,
    "comments": "# made by hand, twice, even\n" + PLAIN.replace("r2", "# checked\nr2"),
    "a comment with a word for each column": "# a comment\n" + PLAIN.replace(",", " "),
    "group names": ",size,\n" + PLAIN,
    "units": PLAIN.replace("r1", ",mm,(g)\nr1"),
    "blank rows": PLAIN.replace("r2", "\n,,\nr2") + ",,\n\n",
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators in the data alone": PLAIN.replace("0\n", "0,\n").replace("35", "35,"),
    "empty first column": "".join(f",{line}\n" for line in PLAIN.splitlines()),
    "totals": PLAIN + "Total,8,65\n",
    "totals and means": PLAIN + "\nTotal,8,65\nMean,2.67,21.67\n",
    "nameless totals": PLAIN + ",8,65\n",
    "footnote": PLAIN + "Source: a survey\n",
    "padded footnote": PLAIN + ",,\nProvisional,,\n",
    "signs": "id,a,b\nr1,1.5%,$20\nr2,2.5 %,$ 10.00\nr3,4%,35\n",
}


@pytest.fixture(params=["small", "large"])
def either_reader(request, monkeypatch):
    """Small files go through the csv module and large ones through Polars. Both must read alike."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE", 16)
        monkeypatch.setattr("screeline.inputs.text.rows._HEAD_ROWS", 8)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_one_table_reads_the_same(saved, form, either_reader):
    dataset = load(saved(FORMS[form]))
    assert dataset.ids.to_list() == ["r1", "r2", "r3"]
    assert content(dataset)["numeric"] == {"a": [1.5, 2.5, 4], "b": [20, 10, 35]}
    assert list(roles(dataset)) == ["id", "a", "b"]


@pytest.mark.parametrize(
    ("name", "rows", "features", "an_id", "gaps", "total", "empty"),
    [
        ("inputs/real/Temp_Tunisie.csv", 16, 14, "Gabès", 0, 4212.9, 0),
        ("inputs/real/ozone.txt", 112, 11, "20010601", 0, 28408.9044, 0),
        ("inputs/real/water-treatment.data", 528, 38, "D-1/3/90", 598, 23632513.27, 0),
        ("inputs/real/world_bank_fertility.csv", 264, 56, "Aruba", 1261, 55163.5854, 10),
    ],
)
def test_real_files_need_no_options(reference, name, rows, features, an_id, gaps, total, empty):
    dataset = load(reference / name)
    assert dataset.values.shape == (rows, features)
    assert an_id in dataset.ids
    assert (np.isnan(dataset.values).sum(), (~dataset.included).sum()) == (gaps, empty)
    assert np.nansum(dataset.values) == pytest.approx(total, abs=1e-4)


def test_headerless_genes_transpose_to_positions(reference):
    path = reference / "reference/genes.csv"
    dataset = load(path, transpose=True)
    assert np.array_equal(dataset.values, np.loadtxt(path, delimiter=",").T)
    assert (dataset.ids[-1], dataset.numeric[-1], dataset.id_column) == ("40", "1000", None)


@pytest.mark.parametrize(
    ("name", "means"), [("space_after_comma", [2.125, 20]), ("header_one_name_short", [2.125, 20, 4.25])]
)
def test_awkward_headers_line_up_with_their_columns(awkward, name, means):
    dataset = load(awkward(name))
    assert dataset.numeric.to_list() == ["a", "b", "c"][: len(means)]
    assert dataset.values.mean(axis=0).tolist() == means
    assert dataset.id_column is not None


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("town,2019,2020\nAsh,1.5,7\nElm,2,9\n", ["2019", "2020"], 2),
        ("0,1,2\n.5,.1,.7\n.2,.9,.3\n", ["0", "1", "2"], 2),
        ("gene,101,205,150\ng1,.5,.1,.7\ng2,.2,.9,.3\n", ["101", "205", "150"], 2),
        ("# u v\n1.5 7\n2.5 3\n", ["u", "v"], 2),
        ("Ash,1950,2010\nElm,1890,1700\nOak,2300,1999\n", ["2", "3"], 3),
        ("5,NA,7\n2,4,1\n9,3,3\n", ["1", "2", "3"], 3),
        ("#1,5,7\n#2,4,1\n#3,3,3\n", ["2", "3"], 3),
        ("mass\n1,5\n7,25\n3,5\n", ["mass"], 3),
        ("site,Na\nAsh,1.5\nElm,2\n", ["Na"], 2),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n| 4 | 7 |\n", ["a", "b"], 2),
        ("a,b\n1,2\n3,5\n2,2\n7,1\n4,4\n17,14\n", ["a", "b"], 5),
        ("body mass\n1.5\n7\n", ["body mass"], 2),
        ("x,y\n1.5,2\n3,7\n\nSource: a survey\n", ["x", "y"], 2),
    ],
)
def test_header_is_told_from_data(saved, text, names, rows):
    dataset = load(saved(text))
    assert (dataset.numeric.to_list(), len(dataset.ids)) == (names, rows)


@pytest.mark.parametrize(
    ("cells", "other", "values"),
    [
        (["1,234", "12,345.5"], "2", [1234, 12345.5]),
        (["1,234", "950"], "2.5", [1234, 950]),
        (["1,234", "950"], "2,5", [1.234, 950]),
        (["1.234", "950"], "2,5", [1234, 950]),
        (["1.234", "950"], "2", [1.234, 950]),
        (["1\u202f234,5", "1.000.000"], "2", [1234.5, 1e6]),
        (["1'234.5", "−3"], "2", [1234.5, -3]),
        (["($1,200.00)", "-$5"], "2", [-1200, -5]),
        (["12,5 €", "3 €"], "2", [12.5, 3]),
        (["TRUE", "false"], "2", [1, 0]),
    ],
)
def test_numbers_are_read_by_the_marks_around_them(saved, cells, other, values):
    assert column(load(saved(f"a\tb\n{cells[0]}\t{other}\n{cells[1]}\t7\n")), "a") == values


def test_a_comma_that_may_mean_either_needs_the_decimal_mark(saved):
    path = saved("a;b\n1,234;2\n5,678;7\n")
    with pytest.raises(InputError, match=r'"1,234" may be 1.234 or 1234.*input.decimal'):
        load(path)
    assert column(load(path, decimal=","), "a") == [1.234, 5.678]
    assert column(load(path, decimal="."), "a") == [1234, 5678]


def test_a_point_that_looks_like_thousands_needs_the_decimal_mark(saved):
    with pytest.raises(InputError, match=r"may be 1\.2 or 1200"):
        load(saved("a;b\n1.200;2\n850;7\n"))


def long_table(last):
    return "id,a,b\n" + "".join(f"r{row},{row % 7},{row % 5}\n" for row in range(600)) + last


@pytest.mark.parametrize(("cell", "value"), [("1.5", 1.5), ("#DIV/0!", None), ("NA", None), ("-999.0", None)])
def test_a_late_cell_is_read_like_an_early_one(saved, either_reader, cell, value):
    assert column(load(saved(long_table(f"z,{cell},3\n")), missing="-999"), "a")[-2:] == [599 % 7, value]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("z,1\n", "line 602.* 2 field"),
        ("z,1\ny,2,3\n", "line 602.* 2 field"),
        ("z,1,2,3\n", "line 602.* 4 field"),
        ('z,1,"2\ny,2,3\n', "line 602.*quote"),
        ("z,12k,2\ny,~0.1,3\n", r'row 601 \(line 602, id "z"\), column "a": "12k".*"~0.1" in row 602'),
        ("z,5%,2\n", '"5%" is not a number'),
        ("z,1,1e999\n", 'column "b": inf'),
    ],
)
def test_a_late_fault_is_named(saved, either_reader, last, message):
    with pytest.raises(InputError, match=message):
        load(saved(long_table(last)))


@pytest.mark.parametrize("text", ["a,b\n1,5,2,5\n3,5,4,5\n7,1,8,2\n", "a,b\n1,5,2\n1,7,4\n3,1,8\n"])
def test_unquoted_decimal_commas_are_not_taken_for_more_columns(saved, text):
    with pytest.raises(InputError, match="line 2"):
        load(saved(text))


def test_a_company_called_total_is_kept(saved):
    assert "Total" in load(saved("firm,a,b\nShell,30,4\nBP,20,9\nEni,9,3\nTotal,18,2\n")).ids


def test_an_empty_row_among_measurements_keeps_its_place(saved):
    dataset = load(saved("a,b\n1.5,2\n,\n3,7\n"))
    assert dataset.included.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "Málaga España"), ("cp1251", "Москва"), ("cp932", "さいたま"), ("utf-8", "Łódź")]
)
def test_an_encoding_is_found_from_one_late_word(saved, encoding, word):
    dataset = load(saved(long_table(f"{word},1,2\n").encode(encoding)))
    assert dataset.ids[-1] == word
    assert ("encoding_detected" in notices(dataset)) == (encoding != "utf-8")


@st.composite
def tables(draw):
    rows, width = draw(st.integers(3, 14)), draw(st.integers(1, 4))
    number = st.one_of(st.integers(-(10**7), 10**7).map(float), st.floats(-1e9, 1e9), st.none())
    cells = draw(st.lists(st.lists(number, min_size=width, max_size=width), min_size=rows, max_size=rows))
    cells[:2] = [[0.25] * width, [7.5] * width]
    words = st.text("abXé ,;|\"'*", max_size=6)
    return [f"v{draw(words)}{at}x" for at in range(width)], [f"r{draw(words)}{at}x" for at in range(rows)], cells


@settings(max_examples=150)
@given(
    table=tables(),
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    gap=st.sampled_from(["NA", "?", "#N/A", "null"]),
    title=st.sampled_from(["", "# a comment\n", "Results\n\n"]),
    large=st.booleans(),
)
def test_random_tables_in_random_dialects_read_back(
    tmp_path_factory, table, separator, decimal, ending, encoding, quoting, gap, title, large
):
    names, ids, cells = table
    text = io.StringIO(newline="")
    text.write(title.replace("\n", ending))
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerow(["id", *names])
    for name, row in zip(ids, cells, strict=True):
        writer.writerow([name, *(gap if cell is None else repr(cell).replace(".", decimal) for cell in row)])
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    with mock.patch.object(delimited, "LARGE", 16 if large else delimited.LARGE):
        dataset = load(path, missing=[])  # a drawn −999,999,999 would rightly be a gap
    assert (dataset.numeric.to_list(), dataset.ids.to_list()) == (names, ids)
    np.testing.assert_array_equal(dataset.values, np.array(cells, float))


MAGIC = [b"", b"PAR1\0", b"PK\x03\x04", b"\x1f\x8b", b"ARROW1\0\0", b"\xff\xfe", b'{"', b"12345678DUCK\0"]


@settings(max_examples=150)
@given(start=st.sampled_from(MAGIC), rest=st.binary(max_size=200))
def test_random_bytes_are_refused_as_input(tmp_path_factory, start, rest):
    path = tmp_path_factory.getbasetemp() / "random.bin"
    path.write_bytes(start + rest)
    with pytest.raises(InputError):
        load(path)
