"""Every table that a run stores."""

from screeline.schemas.tables import assessment, clusters, completion, components, description, grid, history, run
from screeline.schemas.tables.base import Table

TABLES: dict[str, type[Table]] = {
    model.table_name(): model
    for module in (run, completion, grid, components, clusters, assessment, description, history)
    for model in vars(module).values()
    if isinstance(model, type) and issubclass(model, Table) and model.__module__ == module.__name__
}
