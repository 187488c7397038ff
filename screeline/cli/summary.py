"""The screen that a run ends with: what was found, and where it went."""

import shlex
import shutil
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

from screeline.cli.output import print_text, printable
from screeline.report.findings import facts_of, findings_of
from screeline.store import RunTables
from screeline.store.layout import REPORT_FILE

_MOST_NOTICES = 8
_INDENT = 12  # for the topics


def print_summary(tables: RunTables, out: Path) -> None:
    """The findings go to standard output, and then any notices to standard error."""
    facts = facts_of(tables)
    folder = shown(Path(tables.folder or ""))
    places = [("Stored", str(folder))]
    if (folder / REPORT_FILE).exists():
        places.append(("Report", str(folder / REPORT_FILE)))
    places.append(("Query", f'screeline sql "from latest.clusterings"{out_flag(out)}'))
    width = max(60, min(shutil.get_terminal_size((120, 24)).columns, 120)) - _INDENT
    lines = [f"Run {tables.run_id}", ""]
    for finding in findings_of(facts, width):
        wrapped = textwrap.wrap(printable(finding.text), width, break_on_hyphens=False, break_long_words=False)
        lines.append(f"{finding.topic:{_INDENT}}" + ("\n" + " " * _INDENT).join(wrapped))
    print_text("\n".join([*lines, "", *(f"{topic:{_INDENT}}{printable(text)}" for topic, text in places)]))
    sys.stdout.flush()
    for notice in facts.notices[:_MOST_NOTICES]:
        print(f"Notice: {printable(notice['message'])}", file=sys.stderr)
    if len(facts.notices) > _MOST_NOTICES:
        print(f"Notice: {len(facts.notices) - _MOST_NOTICES} more are in the table `notices`.", file=sys.stderr)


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
