import pytest
from prefect.states import Failed

from screeline import inputs
from screeline.errors import InputError
from screeline.flows.prefect.faults import Fault
from screeline.flows.prefect.record import is_transient
from screeline.schemas.spec import Spec
from screeline.schemas.spec.input import InputSpec
from screeline.schemas.tables.base import parts_of
from screeline.schemas.tables.run import Labels
from screeline.tasks import load as stages
from tests.inputs.helpers import content, load, notices

WEEK = "id,age,spend,visits,tier\nc1,30,10.5,3,a\nc2,40,31,4,a\nc3,35,12,9,b\nc4,61,50,1,b\n"
TABLES = [
    (WEEK, {}),
    (WEEK, {"categorical": "tier", "exclude": "age"}),
    ("Title\n\n;a;a;year;k\nGabès;1,5;2;2001,0;1\nSfax;2;7;2001,0;1\nTunis;4;1;2002,0;1\n".encode("cp1252"), {}),
    ("1,5.5,x\n2,3,x\n3,8,y\n4,1,y\n5,2,y\n", {}),
    ("# u,v\n1.5,7\n2.5,3\n", {}),
    ("gene,s1,s2,s3\ng1,1.5,2,3\ng2,4,NA,6\n", {"transpose": True}),
    (",p,q\np,0,1\nq,1,0\n", {"dissimilarity": True}),
    (",p,q,r\np,0,,\nq,1,0,\nr,2,3,0\n", {}),
    ("site,Spring,,Autumn,\n,pH,temp,pH,temp\ns0,8,6,7,9\ns1,9,10,11,10\ns2,10,7,5,8\n", {}),
    ("Title\nx,y\nu,v\n1.5,2\n3,7\n", {"skip": 2}),
    ("x,month,lead\n" + "1.5,1,<0.5\n2,2,0.7\n7,3,0.9\n-999,3,1.1\n4,3,2\n" * 3, {}),
    ("q,ok,lap,pet,home,job\n" + "Agree,yes,0:10:00,cat,flat,a\nDisagree,no,0:12:30,dog,farm,b\n" * 2, {}),
    ("x,y,region,pet\n" + "1.5,2,1,cat\n3,7,2,dog\n2,9,3,dog\n" * 2, {"categorical": "all"}),
    ("x,ticket\n1.5,A1\n2,7\n3,B2\n9,C\n", {}),
]


def pin(path, **settings):
    spec = InputSpec(path=path, **settings)
    source = inputs.read(None, spec)
    return inputs.pinned(source, inputs.validate(source, spec), spec).model_dump(mode="json", exclude_unset=True)


@pytest.mark.parametrize(("text", "settings"), TABLES)
def test_a_pinned_spec_gives_the_same_result(saved, text, settings):
    path = saved(text)
    assert content(load(None, **pin(path, **settings))) == content(load(path, **settings))


@pytest.mark.parametrize(("text", "settings"), TABLES)
def test_a_kept_input_validates_alike_once_the_file_is_gone(saved, tmp_path, text, settings):
    spec = InputSpec(path=saved(text), **settings)
    source = inputs.read(None, spec)
    inputs.keep(source, tmp_path / "input.parquet")
    spec.path.unlink()
    restored = inputs.restore(tmp_path / "input.parquet")
    before, after = inputs.validate(source, spec), inputs.validate(restored, spec)
    assert (content(after), after.notices, restored.sha256) == (content(before), before.notices, source.sha256)
    assert after.columns.equals(before.columns)
    assert inputs.completed(after, after.values, after.categorical).equals(
        inputs.completed(before, before.values, before.categorical)
    )


def test_one_error_lists_every_broken_rule(saved):
    pinned = pin(saved(WEEK)) | {"ranges": {"age": [18, 99]}, "max_missing": 0.25}
    saved("id,age,spend,tier\nc1,30,low,a\nc1,140,high,a\nc3,,low,b\nc4,,low,b\n")
    with pytest.raises(InputError) as error:
        load(None, **pinned)
    for fault in ("5 faults", 'no column "visits"', '"low" is not a number', '"c1" is repeated', "140 is out", "50.0%"):
        assert fault in str(error.value)


def test_a_pinned_feature_may_turn_constant_but_not_empty(saved):
    pinned = pin(saved(WEEK))
    saved("id,age,spend,visits,tier,new\nc1,30,10,3,a,1\nc2,40,31,3,b,5\n")
    dataset = load(None, **pinned)
    assert dataset.numeric.to_list() == ["age", "spend"]
    assert "fewer features" in notices(dataset)["constant_columns"]
    saved("id,age,spend,visits,tier\nc1,30,10,,a\nc2,40,31,,b\n")
    with pytest.raises(InputError, match='"visits" is empty'):
        load(None, **pinned)


def test_a_pinned_label_that_turns_to_numbers_fails(saved):
    pinned = pin(saved(WEEK))
    saved(WEEK.replace(",a\n", ",1\n").replace(",b\n", ",2\n"))
    with pytest.raises(InputError, match='"tier" holds numbers, not text'):
        load(None, **pinned)


def test_a_column_that_is_pinned_as_text_stays_text(misread):
    dataset = load(misread("stata_extended_missing"), labels="q2", types={"q2": "text"})
    assert ".a" in dataset.labels["q2"]


def test_new_rows_match_by_name(awkward):
    rows = inputs.read_new_rows(awkward("new_rows_with_holes"), InputSpec(), ["a", "b", "c"], [], "id")
    assert content(rows)["order"] == ["a", "b", "c"]
    assert content(rows)["numeric"] == {"a": [12.5, None], "b": [25, None], "c": [None, 33]}
    assert rows.ids.to_list() == ["n1", "n2"]


def test_one_new_row_needs_no_id_but_every_feature(saved):
    path = saved("extra,b,pet,a\n12k,,cat,3\n")
    rows = inputs.read_new_rows(path, InputSpec(labels="gone"), ["a", "b"], ["pet"], "id")
    assert content(rows)["numeric"] == {"a": [3], "b": [None]}
    assert (rows.ids.to_list(), rows.categorical["pet"].to_list()) == (["1"], ["cat"])
    with pytest.raises(InputError, match='no column "c"'):
        inputs.read_new_rows(path, InputSpec(), ["a", "c"], [], None)


def test_the_stages_hand_on_labels_and_notices(data):
    spec = Spec.of({"input.path": data / "penguins.csv"})
    outcome = stages.validate.fn(stages.load.fn(spec, None).value, spec)
    assert [part.row(0) for part in parts_of(outcome.tables[Labels])][-1] == ("1", "year", "2007")
    assert [notice.code for notice in outcome.notices] == ["empty_rows"]


def test_a_range_holds_for_a_label_too(saved):
    with pytest.raises(InputError, match="1907 is outside"):
        load(saved("x,year\n1.5,2007\n4,1907\n"), labels="year", ranges={"year": [2000, None]})


@pytest.mark.parametrize(("error", "again"), [(TimeoutError(), True), (InputError("no such file"), False)])
def test_only_a_failure_of_the_disk_or_network_is_retried(error, again):
    assert stages.load.reads
    fault = Fault()
    fault.original = error
    assert is_transient(None, None, Failed(data=fault)) is again
