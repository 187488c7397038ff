"""The rules by which a column of numbers is no measurement. Each needs both a name and values that fit."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from screeline.core.arrays import Floats, Indices
from screeline.inputs.dataset import Role
from screeline.inputs.names import YEAR_WORDS, words_of

_LEAST_ROWS = 20  # in fewer, a pattern in the values may well be chance
_MANY_BLOCKS = 8  # a sorted rating has fewer values
_MARGIN = 250  # the columns at each end of a wide table, where ids and classes stand
_MOST_CLASSES = 12
_UNEVEN = 4  # the commonest size of a family is more times as frequent as the rarest; groups are more alike
_MOST_ZEROS = 0.6  # a column with more is a count, whatever it is called


@dataclass(frozen=True)
class Values:
    """What the rules ask about a column. Whatever needs a pass over it is worked out when it is first asked."""

    column: Floats  # NaN for a gap
    low: float
    high: float
    texts: Sequence[pl.Series] = ()  # the table's columns of a few words

    @cached_property
    def observed(self) -> Floats:
        """The values, in the order of the rows."""
        return self.column[~np.isnan(self.column)]

    @cached_property
    def whole(self) -> bool:
        """Whether all are whole numbers."""
        return self.low.is_integer() and self.high.is_integer() and bool((self.observed % 1 == 0).all())

    @cached_property
    def counts(self) -> Indices:
        """How often each distinct value occurs, from the lowest up."""
        return np.unique(self.observed, return_counts=True)[1]

    def between(self, low: float, high: float) -> bool:
        """Whether all are whole numbers in this range."""
        return low <= self.low and self.high <= high and self.whole

    @property
    def consecutive(self) -> bool:
        """Whether they are 1, 2, 3 and so on, with none left out."""
        return self.low == 1 and self.high <= len(self.column) and self.whole and len(self.counts) == self.high

    @property
    def balanced(self) -> bool:
        """Whether each value is as frequent as the others, which takes a plan."""
        return bool(self.counts.min() == self.counts.max())

    @property
    def rising(self) -> bool:
        """Whether the rows are in the order of this column."""
        return not self.column[0] > self.low and bool((np.diff(self.observed) >= 0).all())

    @property
    def grouped(self) -> bool:
        """Whether the rows that share a value stand together."""
        runs = 1 + np.count_nonzero(np.diff(self.observed))
        return self.rising or bool(runs == len(self.counts) <= len(self.observed) / 2)

    @property
    def unique(self) -> bool:
        """Whether no value repeats."""
        return len(self.counts) == len(self.observed)


def _are_ids(values: Values) -> bool:
    return _are_codes(values) and (values.high >= 100 or len(values.counts) > _MOST_CLASSES or values.consecutive)


def _are_serial(values: Values) -> bool:
    return _are_ids(values) and ((values.unique and len(values.counts) >= _LEAST_ROWS) or values.rising)


def _are_codes(values: Values) -> bool:
    """Codes start from 1, or from 0 with few left out; a count of things that share the name is mostly 0."""
    if not values.between(0, np.inf):
        return False
    zeros = values.counts[0] / len(values.observed)
    return values.low > 0 or (values.high > 1 and zeros < _MOST_ZEROS and len(values.counts) > 2)


def _are_numbered_groups(values: Values) -> bool:
    """For names that could also be amounts: years of school, miles to the gallon in the city."""
    if not values.between(1, np.inf):
        return False
    even = values.counts.max() <= _UNEVEN * values.counts.min() or len(values.counts) > _LEAST_ROWS
    return (values.consecutive and even) or values.grouped or (values.balanced and not values.unique)


def _are_classes(values: Values) -> bool:
    return values.between(-1, _MOST_CLASSES)


def _are_two_classes(values: Values) -> bool:
    return values.between(-1, 2) and len(values.counts) == 2


def _count_rows(values: Values) -> bool:
    """Up by one from near 0, with a number skipped only here and there."""
    height = len(values.column)
    spans_rows = (
        height >= _LEAST_ROWS and values.low <= max(1, height / 100) and height - 1 <= values.high <= 1.1 * height
    )
    return spans_rows and values.whole and bool((np.diff(values.column) >= 1).all())


def _number_a_design(values: Values) -> bool:
    """1, 1, 2, 2, 3, 3 or 1, 2, 3, 1, 2, 3: blocks of rows, or the places within them."""
    column = values.column
    if len(column) < _LEAST_ROWS or values.high < 3 or (column[0], column[-1]) != (values.low, values.high):
        return False
    if values.consecutive and values.balanced:
        return not values.unique
    if not (values.between(1, np.inf) and values.rising and len(values.counts) >= _MANY_BLOCKS):
        return False
    return values.consecutive or (values.balanced and values.counts[0] > 2)


def _number_some_text(values: Values) -> bool:
    """0, 1, 2 or 1, 2, 3 beside a column that has a word for each."""
    if not values.texts or len(values.column) < _LEAST_ROWS or values.low > 1 or not values.between(0, _MOST_CLASSES):
        return False
    count = len(values.counts)
    pairs = (pl.DataFrame({"word": text, "code": values.column}) for text in values.texts if text.n_unique() == count)
    return 2 < count == values.high - values.low + 1 and any(pair.n_unique() == count for pair in pairs)


def _are_spreadsheet_dates(values: Values) -> bool:
    """Days since 1900, from 1927 to 2064; or seconds or milliseconds since 1970, from 1995 to 2039."""
    spans = ((10_000, 60_000), (8e8, 2.2e9), (8e11, 2.2e12))
    return any(low <= values.low and values.high <= high for low, high in spans)


def _are_packed_dates(values: Values) -> bool:
    if len(values.column) < 5 or not values.between(19000101, 21001231):
        return False
    return not pl.Series(values.observed).cast(int).cast(str).str.to_date("%Y%m%d", strict=False).has_nulls()


@dataclass(frozen=True)
class Rule:
    """A pattern for the whole of a name, as lower-case words with spaces between, and a test of the values."""

    role: Role
    reason: str
    names: str
    values: Callable[[Values], bool]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """`names`, compiled."""
        return re.compile(self.names)


def _part_of_date(unit: str) -> str:
    """`month`, `birthmonth`, `mo_sold`, `day of week`; but not `months`, `cigs_per_day` or `day_calls`."""
    before, after = rf"({_EVENT}|date|calendar|fiscal|dt)( date)?", f"{_EVENT}|year|month|week|day|no|num|number"
    return f"({before} ?)?({unit})( ?(of ?)?({after}))?"


_EVENT = (
    "birth|born|death|dth|start|end|sale|sold|purchase|order|arrival|arr|departure|dep|pickup|dropoff|interview|survey|"
    "sampling|visit|admission|diagnosis|diag|onset|entry|hire|signup|release|report|created|built|launch|application|app"
)
_GROUP = (
    "group|grp|region|district|county|province|municipality|commune|village|neighbou?rhood|zone|site|location|station|"
    "cohort|channel|category|type|race|ethnicity|ethnic|religion|marital( status)?|occupation|industry|sector|"
    "department|dept|branch|brand|treatment|trt|arm|diet|laboratory|lab|firm|company|airline|origin|birthplace|"
    "community|continent|territory|ward|tract|precinct|borough|parish|canton|prefecture|segment|division|outlet|"
    "vendor|supplier|manufacturer|make|method|nationality|party|strain|breed|genotype|tissue|decade|chain"
)
_GROUP_OR_AMOUNT = "state|country|nation|city|town|school|class|hospital|clinic|cent(er|re)|inst|store|shop|team|drug"
_UNIT = "plot|block|batch|stratum|strata|cluster|psu|rater|judge|observer|interviewer|individual|indiv|subj"
_UNIT_OR_AMOUNT = (
    "classroom|teacher|family|household|person|student|child|pair|twin ?pair|litter|brood|herd|animal|rat|mouse|dog|"
    "cow|pig|pot|tree|plant|field|machine|chamber|operator|lot|run|trial|rep|replicate|experiment|expt|session|wave|round|"
    "period|occasion|visit|case|item|sample|unit|game|episode|row|col|column|index|obs|nr|no"
)
_NUMBERED = "( ?(no|nr|num|number))?"
_ENDS_IN_ID = (
    "acid|aid|valid|lipid|covid|gravid|grid|hybrid|"
    r"\b[mkb]id|max ?bid|humid|quid|solid|fluid|rapid|(?<!ge)oid|aphid"
)
# Rules that go by the values alone leave these names be: a plural is a count, and the rest are amounts or ratings.
_NOT_AN_AMOUNT = (
    r"(?!.*([^us]s\b|\b(age|n|x|y|t\d+|q\d+|item ?\d+|num|number|time|temp|dist|conc|freq)\b|dose|size|count\b|score|"
    r"rating|rate\b|level|weight|height|length|width|depth|distance|price|income|amount|total|exposure|temperature|"
    r"duration|educ|experience|tenure|quality|value)).*"
)
_COUNTING = r"(?!(n|no|num|number|nb|total|avg|mean|max|min|pct|percent)\b|.*\b(per|by|in|of)\b)"

OUTCOME, GROUP, UNIT, PART_OF_DATE = "an outcome", "a group's code", "numbers the units of a study", "a part of a date"
SERIAL, DATE, YEAR, COUNTER = "an id or serial number", "a date", "a year", "counts the rows"

# The first rule that fits decides.
RULES = (
    Rule("dropped", SERIAL, rf"(?!.*({_ENDS_IN_ID})$)\w.*id|id ?(no|nr|num|number|code|case|\d)", _are_ids),
    Rule("label", GROUP, r"\w+(code|fips?)|(row|col) ?pos", _are_codes),
    Rule("dropped", SERIAL, rf"{_COUNTING}(.+ (no|nr)|(seq|pat|obs|rec|ref|reg|acct|subj|ser)(no|nr|num|n))", _are_ids),
    Rule("dropped", SERIAL, r"(.* )?(phone|telephone|tel|mobile|ssn|serial|(street|house) ?(num|number))", _are_ids),
    Rule("dropped", SERIAL, r".+(no|nr|num|number)|(.* )?(index|idx|key|seq|sequence|ref)", _are_serial),
    Rule("label", YEAR, rf"(?!.*(yearly|per ?y)).*(year|yr|\b({YEAR_WORDS})\b).*",
         lambda values: values.between(1000, 2200) and values.high > 1500),
    Rule("label", YEAR, rf"(.* )?({_EVENT}|founded|established|time|period|yob|year)( y)?|(.* )?date\d?( .*)?",
         lambda values: values.low >= 1700 and values.high <= 2100),
    Rule("label", YEAR, _part_of_date("year|yr|yy") + "|y ?birth|birth y|yob", lambda values: values.between(1, 99)),
    Rule("label", PART_OF_DATE, _part_of_date("month|mon|mo|mnth|mth|mes|mois|monat"), lambda v: v.between(1, 12)),
    Rule("label", PART_OF_DATE, _part_of_date("quarter|qtr|season|semester"), lambda values: values.between(0, 4)),
    Rule("label", PART_OF_DATE, _part_of_date("week|wk"), lambda values: values.between(1, 53)),
    Rule("label", PART_OF_DATE, _part_of_date("day|weekday|wday|mday|dow|date|dia|jour") + "|birth d",
         lambda values: values.between(1, 366) or (values.between(0, 6) and values.high > 1)),
    Rule("dropped", PART_OF_DATE, r"doy|yday|jul(ian)? ?(day|date)?", lambda v: v.between(1, np.inf) and v.high > 31),
    Rule("label", PART_OF_DATE, _part_of_date("hour|hr|hora|heure"), lambda values: values.between(0, 24)),
    Rule("dropped", PART_OF_DATE, _part_of_date("minute"), lambda values: values.between(0, 59)),
    Rule("dropped", DATE, r".*\b(date|datum|fecha|datetime|timestamp|yyyymm|year ?month)\b.*",
         lambda values: values.low >= 10_000),
    Rule("dropped", DATE, r".* (at|on)|(.* )?(dt|ts|dob|born|birthday|since|start|end|day|due|expiry|signup|login|seen|"
         r"joined|created|updated|modified|hired|opened|closed|registered|enrolled|started|ended|admitted|discharged|"
         r"ordered|shipped|delivered|purchased|last (visit|order|purchase))|dt .*", _are_spreadsheet_dates),
    Rule("dropped", DATE, r"(unix |epoch )?time|epoch", lambda v: v.low > 1e8 and _are_spreadsheet_dates(v)),
    Rule("dropped", DATE, r".*", _are_packed_dates),
    Rule("label", OUTCOME, r"outcome|target|class|(class |true )?label|diagnosis|status|cause|species|cultivar|variety",
         _are_classes),
    Rule("label", OUTCOME, r"(is |has )?(y|response|survived|died|churn(ed)?|exited|attrition|default(ed)?|fraud|"
         r"converted)( flag| label)?|(.* )?(outcome|target)", _are_two_classes),
    Rule("label", GROUP, r"sex|gender|group|treatment|trt|arm", _are_classes),
    Rule("label", GROUP, rf"(?!age|income|size){_COUNTING}((\w+ )?({_GROUP}){_NUMBERED}|"
         r"race \w+|\w+(type|group|grp|[^tbgr]race))", _are_codes),
    Rule("label", GROUP, f"({_GROUP_OR_AMOUNT}){_NUMBERED}|married", _are_numbered_groups),
    Rule("label", UNIT, rf"{_COUNTING}(\w+ )?({_UNIT}){_NUMBERED}", _are_codes),
    Rule("label", UNIT, f"({_UNIT_OR_AMOUNT}){_NUMBERED}", _are_numbered_groups),
    Rule("label", UNIT, r"child|kid|mom|person|student|teacher|family|household|class|school",
         lambda values: values.between(1, np.inf) and len(values.counts) > 100),
    Rule("label", GROUP, _NOT_AN_AMOUNT, _number_some_text),
    Rule("dropped", COUNTER, rf"t|time|{_NOT_AN_AMOUNT}", _count_rows),
    Rule("label", UNIT, _NOT_AN_AMOUNT, _number_a_design),
)  # fmt: skip

# What a survey tool records about a response, beside the answers. They count only in a table with a response id.
SURVEY_RECORD = re.compile(r"status|progress|duration in seconds|finished|location (latitude|longitude)")
_TWO_CLASSES = Values(np.array([0.0, 1.0]), 0.0, 1.0)
_SOME_CODES = Values(np.array([1.0, 2.0, 3.0]), 1.0, 3.0)


def is_judged(place: int, width: int) -> bool:
    """Whether the rules apply to a numeric column. In the midst of thousands, `MID1` is a gene and `day` a word."""
    return min(place, width - 1 - place) < _MARGIN


def rule_for(name: str, values: Values) -> Rule | None:
    """The first rule that fits a column, if any does."""
    words = words_of(name)
    return next((rule for rule in RULES if rule.pattern.fullmatch(words) and rule.values(values)), None)


def rule_for_text(name: str, distinct: int) -> Rule | None:
    """The rule that would fit a column of text if its values were numbered."""
    return rule_for(name, _TWO_CLASSES if distinct == 2 else _SOME_CODES)
