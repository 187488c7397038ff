import numpy as np
import pytest
from pandera.config import config_context
from pandera.errors import SchemaError

from screeline import analyze
from screeline.schemas.tables import TABLES
from screeline.schemas.tables.clusters import Assignments
from screeline.schemas.tables.components import PcaLimits, PcaScores
from tests.checks import assert_finite


@pytest.mark.parametrize("switches", [{}, {"validation_enabled": False}, {"validation_depth": "SCHEMA_ONLY"}])
@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (Assignments, {"method": "kmeans", "k": 2, "id": ["a", "a"], "cluster": [1, 2]}),
        (Assignments, {"method": "divination", "k": 2, "id": ["a", "b"], "cluster": [1, 2]}),
        (PcaLimits, {"components": [1, 2], "score_limit": 1.0, "orthogonal_limit": 1.0}),
    ],
)
def test_a_repeated_key_or_an_unknown_method_is_refused_whatever_pandera_was_told(table, columns, switches):
    with config_context(**switches), pytest.raises(SchemaError):
        table.build(**columns)


def test_every_table_but_those_with_one_row_a_run_declares_a_key_of_its_own_columns():
    assert {name for name, table in TABLES.items() if not table.key_columns()} == {"runs", "pca_limits", "publication"}
    assert all(set(table.key_columns()) <= table.dtypes().keys() for table in TABLES.values())


def test_the_check_for_finite_figures_notices_a_column_of_nan(data):
    run = analyze(data / "usarrests.csv", stages=["pca"])
    assert_finite(run)
    scores = run.table("pca_scores").drop("run_id").to_dict() | {"cos2": np.full(200, np.nan)}
    run.tables._contents["pca_scores"] = PcaScores.build(**scores)
    with pytest.raises(AssertionError, match="cos2"):
        assert_finite(run)
