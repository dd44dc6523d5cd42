"""Builds the inputs of inference rules from text, with no file and no database."""

import pytest

from pgrec.common.scale import DEFAULT_SCALE
from pgrec.loading.ambiguity import Refusal
from pgrec.loading.inference import infer_plans
from pgrec.loading.inference.cells import RatingParser
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.scales import ScaleSelection
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.options import Options
from pgrec.loading.readers.table import Row, Table, build_block


def make_parser(**options):
    return RatingParser(DEFAULT_SCALE, Options(**options))


def make_rows(text):
    """Split `text` into rows at " / ", and each row into cells at commas."""
    return [Row(line, row.split(",")) for line, row in enumerate(text.split(" / "), 1)]


def make_table(text, name="data.csv"):
    block = build_block(make_rows(text), name)
    return Table(name, lambda: iter([block]))


def make_sheet(text, name="data.csv", **options):
    return Sheet(
        make_table(text, name), make_parser(**options), Options(**options), is_only_table=True
    )


def make_column(header, cells="", index=0):
    return Column(index, header, cells.split(",") if cells else [], make_parser())


def count_no_stored_names(kind, texts):
    return 0


def make_name_counter(movie=(), user=()):
    stored_names = {"movie": movie, "user": user}
    return lambda kind, texts: sum(text in stored_names[kind] for text in texts)


def infer_plan(text, count_stored_names=count_no_stored_names, **options):
    scales = ScaleSelection(DEFAULT_SCALE, [DEFAULT_SCALE])
    (plan,) = infer_plans([make_table(text)], scales, Options(**options), count_stored_names)
    return plan


def get_headers(columns_by_field):
    return {field: column.header for field, column in columns_by_field.items()}


def get_refusal_options(function, *arguments, **keywords):
    """Assert that the call raises Refusal, and return the options of each choice."""
    with pytest.raises(Refusal) as refusal:
        function(*arguments, **keywords)
    return [reading.options for reading in refusal.value.readings]
