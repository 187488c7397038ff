import re
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screeline.store import new_run_id
from screeline.store.ids import RUN_ID, series_of

NOON = datetime(2026, 3, 4, 12)


@pytest.mark.parametrize("name", ["penguins", "boston_grid", "sales-2026.q1", "Größe"])
def test_an_ordinary_name_begins_its_ids_unchanged(name):
    assert new_run_id(name, NOON).startswith(f"{name}-20260304-120000-")


@given(st.text(min_size=1) | st.sampled_from(["../../x", "..", "C:\\x", "con.csv", "NUL", "é" * 500, "-rf", "\udc80"]))
def test_any_name_gives_one_visible_folder_name_that_every_system_allows(name):
    run_id = new_run_id(name, NOON)
    assert RUN_ID.fullmatch(run_id)
    assert not re.search(r'[\x00-\x20<>:"/\\|?*]|^[.-]', run_id)
    assert run_id.split(".")[0].upper() not in {"CON", "NUL"}
    assert len(run_id.encode()) < 120


def test_names_that_become_the_same_safe_text_stay_different_series():
    names = ["a_b", "a b", "a/b", "a  b", "x" * 200, "x" * 201]
    assert len({series_of(new_run_id(name, NOON)) for name in names}) == len(names)


def test_ids_sort_by_time_down_to_the_microsecond_and_across_zones():
    tokyo = timezone(timedelta(hours=9))
    moments = [NOON.replace(tzinfo=tokyo), NOON, NOON.replace(microsecond=15), NOON.replace(microsecond=16, tzinfo=UTC)]
    ids = [new_run_id("a", moment) for moment in moments]
    assert ids == sorted(ids)
    assert new_run_id("a", NOON) != new_run_id("a", NOON)
