import io
import zipfile

import openpyxl
import pytest
import xlsxwriter

from screeline.errors import InputError
from tests.inputs.helpers import column, content, gaps, load, notices

SEASONS = ["Spring pH", "Spring temp", "Autumn pH", "Autumn temp"]
BODY = "s0,8.5,6,7,9\ns1,9,10,11,10\ns2,10,7,5,8\n"


@pytest.mark.parametrize("name", ["two_row_header", "merged_cells"])
def test_columns_are_named_from_both_rows_of_a_header(misread, name):
    dataset = load(misread(name))
    assert (dataset.numeric.to_list(), dataset.id_column, len(dataset.ids)) == (SEASONS, "site", 12)
    assert dataset.values[0].tolist() == [8.78, 6.9, 7.66, 9.04]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Spring,,Autumn,\nsite,pH,temp,pH,temp\n", SEASONS),
        ("Soil\n\nsite,Spring,,Autumn,\n,pH,temp,pH,temp\n", SEASONS),
        (",Spring,Spring,Autumn,Autumn\n,pH,temp,pH,temp\nsite,,,,\n", SEASONS),
        ("site,Pop,,GDP,\n,2019,2020,2019,2020\n", ["Pop 2019", "Pop 2020", "GDP 2019", "GDP 2020"]),
        (",A,A,A,B\n,x,x,y,y\nsite,u,v,u,u\n", ["A x u", "A x v", "A y u", "B y u"]),
    ],
)
def test_headers_of_several_rows_are_found(saved, header, names):
    dataset = load(saved(header + BODY))
    assert (dataset.numeric.to_list(), dataset.ids.to_list()) == (names, ["s0", "s1", "s2"])


def test_a_survey_export_is_named_by_its_first_row(misread):
    dataset = load(misread("survey_three_header_rows"))
    assert (dataset.numeric.to_list(), len(dataset.ids)) == (["Q1", "Q2", "Q3", "Q4"], 40)
    assert content(load(misread("survey_three_header_rows"), header=3)) == content(dataset)


def test_the_spec_may_say_where_the_header_is(saved):
    path = saved('Run "7,1,2,3,4\n5,6,7,8,9\n,In,,Out,\nsite,a,b,c,d\n' + BODY)
    assert load(path, skip=3).numeric.to_list() == ["a", "b", "c", "d"]
    assert load(path, skip=2, header=2).numeric.to_list() == ["In a", "In b", "Out c", "Out d"]
    with pytest.raises(InputError, match=r"input\.skip"):
        load(path, skip=9)


def test_one_row_of_header_means_one(saved):
    path = saved(",Spring,,Autumn,\nsite,pH,temp,pH,temp\n" + BODY)
    assert load(path, header=True).numeric.to_list() == ["pH", "temp", "pH_2", "temp_2"]


def test_a_repeated_header_is_skipped(misread, saved):
    dataset = load(misread("repeated_header"))
    assert dataset.values.shape == (30, 3)
    assert "line 17" in notices(dataset)["repeated_header"]
    assert len(load(saved("lunch,pub\nlunch,pub\nlunch,no pub\nno lunch,pub\nno lunch,no pub\n")).ids) == 4


def test_doubled_tabs_are_one_only_in_a_row_that_is_too_long(misread, saved):
    assert (load(misread("two_tabs")).values.shape, gaps(load(misread("two_tabs")))) == ((12, 3), 0)
    assert gaps(load(saved("a\tb\tc\n1.5\t\t2\n3\t4\t5\n1\t2\t7\n"))) == 1


def test_lines_that_begin_with_an_exclamation_mark_are_comments(misread):
    dataset = load(misread("series_matrix"))
    assert (dataset.values.shape, dataset.numeric[0], dataset.ids[0]) == ((50, 6), "GSM101", "1000_at")


def workbook(path, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_a_merged_range_has_its_value_throughout(misread, tmp_path):
    assert not load(misread("merged_cells")).labels["region"].has_nulls()
    rows = [["Doses"], ["id", "dose", "b"], ["r1", 2.5, 1], ["r2", None, 7], ["r3", 4, 3], ["Source: a trial"]]
    dataset = load(workbook(tmp_path / "doses.xlsx", rows, "A1:C1", "B3:B4", "A6:C6"))
    assert column(dataset, "dose") == [2.5, 2.5, 4]
    assert "B3:B4" in notices(dataset)["merged_cells"]


def test_a_formula_with_no_saved_value_is_never_a_gap(tmp_path):
    rows = [["id", "a", "b"], ["r1", 2.5, 1], ["r2", 3, "=B3*2"], ["r3", 4, 3]]
    with pytest.raises(InputError, match='cell C3, column "b": the formula has no saved value'):
        load(workbook(tmp_path / "sums.xlsx", rows))
    assert load(tmp_path / "sums.xlsx", exclude="b").numeric.to_list() == ["a"]
    rows[2][2] = 6
    assert len(load(workbook(tmp_path / "sums.xlsx", [*rows, ["Total", "=SUM(B2:B4)", "=SUM(C2:C4)"]])).ids) == 3


def test_a_newer_error_is_a_gap_like_the_others(tmp_path, saved):
    with xlsxwriter.Workbook(tmp_path / "old.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1.5, 2, 7])
        sheet.write_column(0, 1, ["b", 4, 1])
        sheet.write_formula(3, 1, "=A2:A4", None, "#REF!")
    spilled = io.BytesIO()
    with zipfile.ZipFile(tmp_path / "old.xlsx") as old, zipfile.ZipFile(spilled, "w") as new:
        for member in old.namelist():
            new.writestr(member, old.read(member).replace(b"#REF!", b"#SPILL!"))
    assert column(load(saved(spilled.getvalue())), "b") == [4, 1, None]
