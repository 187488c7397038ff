"""`python -m benchmarks [--quick] [--match TEXT] [GROUP...]` prints a Markdown table for each group."""

import argparse
from importlib import import_module

from benchmarks.harness import HEADER, measure

GROUPS = (
    "kernels",
    "grid",
    "shapes",
    "imputation",
    "components",
    "assessment",
    "reading",
    "store",
    "processes",
    "interfaces",
)
QUICK_GROUPS = ("kernels", "grid")

parser = argparse.ArgumentParser()
parser.add_argument("groups", nargs="*", help=f"any of: {', '.join(GROUPS)}")
parser.add_argument("--quick", action="store_true", help="fewer rounds and smaller tables")
parser.add_argument("--match", default="", help="only the rows whose name has this text")
options = parser.parse_args()

misses = 0
for group in options.groups or (QUICK_GROUPS if options.quick else GROUPS):
    print(f"\n## {group}\n\n{HEADER}", flush=True)
    for case in import_module(f"benchmarks.{group}").cases(options.quick):
        if options.match in case.name:
            passed, row = measure(case, options.quick)
            misses += not passed
            print(row, flush=True)
print(f"\n{misses} rows missed their target or check.")
raise SystemExit(misses > 0)
