"""Converting a large stream of rows to a DataFrame. This module is slow to import."""

from collections.abc import Iterable
from itertools import batched
from typing import Any, get_type_hints

import pandas as pd
import pyarrow as pa

_ARROW_TYPES: dict[object, pa.DataType] = {
    int | None: pa.int64(),
    float | None: pa.float64(),
    str | None: pa.string(),
}
_ROWS_PER_BATCH = 2000  # bounds the number of Python objects in memory


def build_typed_dataframe(row_type: type, rows: Iterable[tuple[Any, ...]]) -> pd.DataFrame:
    """Return rows with one column per field of row_type, whose annotations give the types.

    Arrow converts tuples to columns faster than pandas, which infers the types.
    """
    struct_type = pa.struct(
        (name, _ARROW_TYPES[hint | None]) for name, hint in get_type_hints(row_type).items()
    )
    batches = (
        pa.array(batch, struct_type) for batch in batched(rows, _ROWS_PER_BATCH, strict=False)
    )
    dataframe: pd.DataFrame = pa.Table.from_batches(
        map(pa.RecordBatch.from_struct_array, batches), pa.schema(struct_type)
    ).to_pandas()
    return dataframe
