"""What the parsers of users and of movies share: cell normalization and id handling."""

import re
from abc import ABC, abstractmethod

import numpy as np
import pyarrow.compute as pc

from pgrec.common.names import make_title_key
from pgrec.common.text import format_quoted_list, make_email_key, normalize_text
from pgrec.loading.ambiguity import Interpretation, ValidationErrors
from pgrec.loading.batch import Batch, EntityIndex
from pgrec.loading.entities import Entity, Movie, User
from pgrec.loading.inference.cells import is_blank, parse_integer
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.readers.table import Block, IntArray, dictionary_encode

# Sentinels in place of an entity's index in the batch.
NO_ENTITY = -1
"""The cells are empty, or label a summary row."""
ANONYMOUS_USER = -2
"""The name is "Anonymous" or an equivalent."""

MAX_NAME_LENGTH = 500  # a B-tree index entry holds about 2,700 bytes
_UNLIMITED_FIELDS = ("genres", "merged_from", "attributes")
_CELL_SEPARATOR = "\0"


def make_source_key(source_id: str) -> tuple[str, int | str]:
    """Return the key in the batch of an entity that has this text in its id column."""
    integer_id = parse_integer(source_id)
    return "id", (make_email_key(source_id) or source_id) if integer_id is None else integer_id


def add_cell_error(
    errors: ValidationErrors,
    sheet: Sheet,
    line_number: int,
    column: Column,
    text: str,
    predicate: str,
    *interpretations: Interpretation,
) -> None:
    """Record the error 'LOCATION: "text" predicate.' By default it suggests --ignore-row."""
    subject = format_quoted_list([normalize_text(text)]) if text.strip() else "the empty cell"
    errors.add(
        f"{sheet.format_location(line_number, column)}: {subject} {predicate}.",
        "",
        *(interpretations or [sheet.suggest_ignore_row(line_number)]),
    )


class EntityParser(ABC):
    """Parses the columns that describe a user or a movie, once per distinct combination of cells.

    columns maps each field, such as "id" or "name", to its column.
    """

    kind: str

    def __init__(self, sheet: Sheet, batch: Batch, columns: dict[str, Column]) -> None:
        self.sheet = sheet
        self.batch = batch
        self.columns = columns
        self._index_by_joined_cells: dict[str, int] = {}
        id_cells = columns["id"].cells if "id" in columns else []
        self._has_zero_padded_ids = any(re.fullmatch(r"0\d+", cell) for cell in id_cells)

    @abstractmethod
    def add_entity(self, cells: dict[str, str], line_number: int) -> int:
        """Add the entity that cells describe, and return its index in the batch or a sentinel.

        cells maps each non-empty field to its normalized text.
        """

    def parse_block(self, block: Block) -> IntArray:
        """Return the entity index, or a sentinel, for each row of block."""
        if not self.columns:
            return np.full(len(block.lines), NO_ENTITY)
        arrays = [block.columns[column.index] for column in self.columns.values()]
        if len(arrays) > 1:
            texts, codes = dictionary_encode(pc.binary_join_element_wise(*arrays, _CELL_SEPARATOR))
        else:
            texts, codes = dictionary_encode(arrays[0])

        cache = self._index_by_joined_cells
        new_codes = [code for code, text in enumerate(texts) if text not in cache]
        if new_codes:
            # The last assignment to an element wins, so reversing selects the first line.
            first_lines = np.empty(len(texts), np.int64)
            first_lines[codes[::-1]] = block.lines[::-1]
            for code in new_codes:
                cache[texts[code]] = self._parse_joined_cells(texts[code], int(first_lines[code]))
        return np.array([cache[text] for text in texts])[codes]

    def _parse_joined_cells(self, joined_cells: str, line_number: int) -> int:
        cells = {}
        for field, text in zip(self.columns, joined_cells.split(_CELL_SEPARATOR), strict=True):
            if len(text) > MAX_NAME_LENGTH and field not in _UNLIMITED_FIELDS:
                predicate = f"has more than {MAX_NAME_LENGTH} characters"
                self.add_error(line_number, self.columns[field], text, predicate)
            value = self._normalize_cell(field, text)
            if value is not None:
                cells[field] = value
        return self.add_entity(cells, line_number)

    def _normalize_cell(self, field: str, text: str) -> str | None:
        """Return the value of a cell, or None if it has none."""
        if self.sheet.table.is_export:
            # `export` escapes formulas and empty strings with an apostrophe.
            return text.removeprefix("'") if text else None
        text = normalize_text(text)
        # "NA" can be a name or a title. In any other field it is a missing value.
        if not text or (field not in ("name", "title") and is_blank(text)):
            return None
        return text

    def add_error(
        self,
        line_number: int,
        column: Column,
        text: str,
        predicate: str,
        *interpretations: Interpretation,
    ) -> None:
        add_cell_error(
            self.batch.errors, self.sheet, line_number, column, text, predicate, *interpretations
        )

    def add_with_source_id[Kind: (User, Movie)](
        self, entity_index: EntityIndex[Kind], entity: Kind, source_id: str, line_number: int
    ) -> int:
        """Add entity under the text of its id column, and return its index.

        An integer becomes the id, unless --new-ids is set. Other text becomes the external id.
        """
        integer_id = parse_integer(source_id)
        if integer_id is None:
            entity.external_id = make_email_key(source_id) or source_id
        elif self.sheet.options.new_ids:
            entity.external_id = source_id.removesuffix(".0")
        else:
            entity.id = integer_id
            if self._has_zero_padded_ids:
                entity.external_id = source_id
        index = entity_index.add_entity(make_source_key(source_id), entity)

        first: Entity = entity_index.entities[index]
        if entity.name:
            first.name = first.name or entity.name
            if make_title_key(first.name) != make_title_key(entity.name):
                self._report_name_conflict(first, entity, source_id, line_number)
        return index

    def _report_name_conflict(
        self, first: Entity, entity: Entity, source_id: str, line_number: int
    ) -> None:
        name_column = self.columns.get("title") or self.columns.get("name") or self.columns["id"]
        choices = [
            self.sheet.suggest_ignore_row(line_number),
            self.sheet.suggest_ignore_column(
                name_column, f"{name_column} does not hold their names"
            ),
        ]
        if "name" in self.columns:  # a user may change names, and ignoring those loses no rating
            choices.reverse()
        predicate = f'identifies "{entity.name}" here and "{first.name}" at {first.location}'
        self.add_error(line_number, self.columns["id"], source_id, predicate, *choices)
