"""An in-memory index of the stored users or movies, and of those that the load adds."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from pgrec.loading.entities import DUPLICATE_NAME_PREFIX, ROW_NUMBER_PREFIX, Entity, Movie, User

MAX_SAME_NAME_CANDIDATES = 1000  # keeps matching linear when many users share a name


def has_global_key(entity: Entity) -> bool:
    """Return whether entity has an external id that identifies it across sources."""
    return bool(entity.external_id and not entity.external_id.startswith(ROW_NUMBER_PREFIX))


def is_duplicate_name(entity: Entity) -> bool:
    """Return whether entity was separated from an earlier user of the same name."""
    return (entity.external_id or "").startswith(DUPLICATE_NAME_PREFIX)


class RowIndex[Kind: (User, Movie)]:
    """Looks up rows by id, external id and name, and tracks which are added or changed.

    Rows are mutable and unhashable, so sets of them are keyed by object identity.
    """

    def __init__(self, stored_rows: Iterable[Kind], make_name_key: Callable[[str], str]) -> None:
        self.by_id: dict[int | None, Kind] = {}
        self.by_external_id: dict[str | None, Kind] = {}
        self.by_name: dict[str, list[Kind]] = defaultdict(list)
        self.changed_rows: dict[int, Kind] = {}
        """The stored rows that were modified, by id."""
        self._make_name_key = make_name_key
        self._unclaimed_by_name: dict[str, dict[int, Kind]] = defaultdict(dict)
        """The rows that have no global key and that no entity with a key has matched."""
        self._added_identities: set[int] = set()
        for row in stored_rows:
            self._index_row(row)
        self.stored_ids = set(self.by_id)

    def _index_row(self, row: Kind) -> None:
        if row.id is not None:
            self.by_id[row.id] = row
        if row.external_id is not None:
            self.by_external_id[row.external_id] = row
        if row.name and not is_duplicate_name(row):
            name_key = self._make_name_key(row.name)
            self.by_name[name_key].append(row)
            if not has_global_key(row):
                self._unclaimed_by_name[name_key][id(row)] = row

    def add_row(self, row: Kind) -> None:
        """Index a row that the load will insert."""
        self._index_row(row)
        self._added_identities.add(id(row))

    def update_row(self, row: Kind, attribute: str, value: object) -> None:
        """Set an attribute, and mark a stored row as changed if the value differs."""
        if getattr(row, attribute) != value:
            setattr(row, attribute, value)
            if row.id is not None and row.id in self.stored_ids:
                self.changed_rows[row.id] = row

    def claim_row(self, row: Kind) -> None:
        """Prevent any other entity that has a key from matching row by name."""
        if row.name:
            self._unclaimed_by_name[self._make_name_key(row.name)].pop(id(row), None)

    def is_unclaimed(self, row: Kind) -> bool:
        return id(row) in self._unclaimed_by_name[self._make_name_key(row.name or "")]

    def find_by_external_id(self, entity: Kind) -> Kind | None:
        """Return the row that has entity's external id, or else one of its aliases."""
        for external_id in (entity.external_id, *entity.aliases):
            if row := self.by_external_id.get(external_id):
                return row
        return None

    def find_by_name(self, entity: Kind) -> list[Kind]:
        """Return the rows of the same name, except those that a different key rules out."""
        name_key = self._make_name_key(entity.name or "")
        if has_global_key(entity):
            return list(self._unclaimed_by_name[name_key].values())
        rows = self.by_name.get(name_key, [])
        if not entity.external_id:
            return rows
        # The entity has only a row number, which does not contradict a row's global key.
        unclaimed = self._unclaimed_by_name[name_key]
        return [
            row
            for row in rows[:MAX_SAME_NAME_CANDIDATES]
            if has_global_key(row) or id(row) in unclaimed
        ]

    def filter_added_rows(self, rows: Iterable[Kind]) -> list[Kind]:
        """Return the distinct added rows among rows, in order of first occurrence."""
        return list({id(row): row for row in rows if id(row) in self._added_identities}.values())
