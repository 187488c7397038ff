"""What the user should know about the roles that the columns were given."""

from collections.abc import Iterator

from screeline.inputs.columns import rules
from screeline.inputs.columns.roles import CONSTANT, EMPTY, Verdict
from screeline.inputs.dataset import Dataset
from screeline.inputs.names import listed, names_id, quoted
from screeline.inputs.source import Source
from screeline.schemas.notice import Notice
from screeline.schemas.spec.input import InputSpec

# A year or a counter is plain enough to need no notice.
_JUDGED = (rules.SERIAL, rules.GROUP, rules.UNIT, rules.OUTCOME, rules.PART_OF_DATE, rules.DATE)


def column_notices(
    source: Source, spec: InputSpec, verdicts: dict[str, Verdict], id_column: str | None
) -> Iterator[Notice]:
    """Columns that were left out, though the user may have meant them to be fitted."""
    asked = {*(spec.features or ()), *spec.named_categorical}
    for verdict, code in ((CONSTANT, "constant_columns"), (EMPTY, "empty_columns")):
        if names := [name for name, given in verdicts.items() if given == verdict]:
            lost = " The run has fewer features than the spec names." if asked.intersection(names) else ""
            yield Notice(code, f"Columns that are {verdict[1]} were dropped: {listed(names, most=30)}.{lost}")
    judged = [name for name in source.numeric if verdicts[name][1] in _JUDGED and name != id_column]
    if judged and spec.features is None:
        shown = ", ".join(f"{quoted(name)} ({verdicts[name][1]})" for name in judged[:10])
        more = f" and {len(judged) - 10:,} more" if len(judged) > 10 else ""
        advice = "To fit on one, list it with the others in input.features."
        yield Notice("not_measurements", f"These numbers are not fitted on: {shown}{more}. {advice}")
    settled = {id_column, *spec.exclude, *(spec.labels or ()), *spec.named_categorical, *source.joined}
    detected = [name for name in source.others if name not in settled and spec.features is None]
    if mixed := [name for name in detected if (s := source.strays.get(name)) and 4 * s.numbers >= s.count]:
        advice = "To fit on one, list its text under input.missing."
        yield Notice(
            "mixed_columns", f"Columns that mix numbers with text are not fitted on: {listed(mixed)}. {advice}"
        )
    if codes := [name for name in detected if verdicts[name][1].startswith("digits") and _is_padded(source, name)]:
        advice = "To fit on one, name it in input.features."
        yield Notice(
            "code_columns", f"Digits such as 007 were taken for codes, not amounts, in {listed(codes)}. {advice}"
        )
    if id_column is None and (repeating := [name for name in detected if names_id(name) or name == source.row_names]):
        message = f"{listed(repeating)} has repeats or gaps, so it cannot name the rows. Ids are positions instead."
        yield Notice("id_not_unique", message)


def _is_padded(source: Source, name: str) -> bool:
    """Other digits that are kept as written came as categories."""
    return bool(source.text(name).str.contains(r"^0\d|\d{17}").any())


def spelling_notices(dataset: Dataset) -> Iterator[Notice]:
    """`Dream` and `dream.` are probably one value, but `A` and `a` may be two, so they are reported and not merged."""
    for name, column in (dataset.labels | dataset.categorical).items():
        values = column.drop_nulls().unique().sort()
        folded = values.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
        if len(alike := values.filter(folded.is_duplicated())):
            message = (
                f"In {quoted(name)}, {listed(alike)} count as different values. If they are not, spell them alike."
            )
            yield Notice("similar_spellings", message)
