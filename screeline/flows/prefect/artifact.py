"""A run's summary, as Markdown in Prefect's UI."""

import re

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from screeline.report.findings import findings
from screeline.store import RunTables

# What could start markup, HTML or a link in the middle of a line. An underscore inside a word cannot.
_MARKUP = re.compile(r"[\\`*\[\]<>&~|#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def publish(name: str, tables: RunTables) -> None:
    """Attach the summary and the error grid to the flow run. The UI lists the runs of one name under one key."""
    key = "-".join(["screeline", *re.findall("[a-z0-9]+", name.lower())])[:200]
    create_markdown_artifact(summary(tables), key, f"Summary of {escaped(name)}")
    if len(grid := tables.table("completion_grid")):
        cells = grid.select("method", "rank", "fraction", "mse", "mse_se", "converged_share").to_dicts()
        create_table_artifact(cells, f"{key}-grid", f"Error grid of {escaped(name)}")


def summary(tables: RunTables) -> str:
    """The findings, the kinds of notice, and where the run is."""
    items = [(finding.topic.capitalize(), finding.text) for finding in findings(tables)]
    if codes := tables.table("notices")["code"].unique(maintain_order=True).to_list():
        items.append(("Notices", f"{', '.join(codes)}. Their text is in the table notices."))
    if tables.folder:
        items.append(("Stored", str(tables.folder)))
    lines = (f"- **{topic}.** {escaped(text)}" for topic, text in items)
    return "\n".join([f"# Run {escaped(tables.run_id)}", "", *lines])


def escaped(text: str) -> str:
    """Text on one line, which Markdown shows as it is."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
