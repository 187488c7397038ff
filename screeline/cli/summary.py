"""The screen that a run ends with: what was found, and where it went."""

import shlex
import shutil
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

from screeline.cli.output import print_text, printable
from screeline.report.facts import Facts
from screeline.report.findings import findings
from screeline.store import RunTables
from screeline.store.layout import REPORT_FILE

_MOST_NOTICES = 8


def print_summary(tables: RunTables, out: Path) -> None:
    """Notices go to standard error, and the findings to standard output."""
    messages = Facts(tables).frame("from notices")["message"]
    for message in messages.head(_MOST_NOTICES):
        print(f"Notice: {printable(message)}", file=sys.stderr)
    if len(messages) > _MOST_NOTICES:
        print(f"Notice: {len(messages) - _MOST_NOTICES} more are in the table `notices`.", file=sys.stderr)
    folder = shown(Path(tables.folder or ""))
    found = [(finding.topic, finding.text) for finding in findings(tables)]
    places = [("Stored", str(folder))]
    if (folder / REPORT_FILE).exists():
        places.append(("Report", str(folder / REPORT_FILE)))
    places.append(("Query", f'screeline sql "from latest.clusterings"{out_flag(out)}'))
    indent = max(len(topic) for topic, _ in found + places) + 2
    width = max(60, min(shutil.get_terminal_size((120, 24)).columns, 120)) - indent
    lines = [f"Run {tables.run_id}", ""]
    for topic, text in found:
        wrapped = textwrap.wrap(printable(text), width, break_on_hyphens=False, break_long_words=False)
        lines.append(f"{topic.capitalize():{indent}}" + ("\n" + " " * indent).join(wrapped))
    print_text("\n".join([*lines, "", *(f"{topic:{indent}}{printable(text)}" for topic, text in places)]))


def print_experiment(runs: list[RunTables], out: Path) -> None:
    """One line for each run of a sweep, and the query that compares them."""
    facts = [tables.table("runs").row(0, named=True) for tables in runs]
    width = max(len(run["name"]) for run in facts)
    lines = [f"Experiment {facts[0]['experiment_id']}: {len(runs)} runs in {printable(str(out))}", ""]
    for run in facts:
        found = "{cluster_method}, K = {cluster_k}".format_map(run) if run["cluster_method"] else "no clustering chosen"
        lines.append(f"{printable(run['name']):{width}}  {found}")
    query = (
        "select name, method, k, silhouette, stability, recommended from clusterings join runs using (run_id) "
        f"where experiment_id = '{facts[0]['experiment_id']}' and preference = 1"
    )
    print_text("\n".join([*lines, "", f'Compare them: screeline sql "{query}"{out_flag(out)}']))


def out_flag(out: Path) -> str:
    """What to add to a suggested command so that it finds the same store."""
    return "" if out == Path("results") else f" --out {printable(shlex.quote(str(out)))}"


def shown(path: Path) -> Path:
    """A path from the working directory, if it lies under it."""
    with suppress(ValueError):
        return path.relative_to(Path.cwd())
    return path
