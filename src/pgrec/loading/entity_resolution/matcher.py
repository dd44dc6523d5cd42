"""The matching rules that users and movies share: by id, then external id, then name."""

from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Iterable, Sequence

from pgrec.loading.ambiguity import ValidationErrors, make_interpretation
from pgrec.loading.entities import Entity, Movie, User
from pgrec.loading.entity_resolution.row_index import RowIndex, is_duplicate_name
from pgrec.loading.options import Options

NEW_IDS = make_interpretation("the file's ids belong to another source", new_ids=True)
SAME_IDS = make_interpretation(
    "the file's ids and keys belong to this database, and its names are correct", same_ids=True
)
MAX_LISTED_MATCHES = 5
MIN_CONTRADICTIONS_OF_UNRELATED_IDS = 20


def _has_separate_external_id(entity: Entity) -> bool:
    """Return whether entity has an external id other than its zero-padded id."""
    return (entity.external_id or "").lstrip("0") not in ("", str(entity.id))


class EntityMatcher[Kind: (User, Movie)](ABC):
    """Matches entities, which come from the source, to rows, which are stored or will be.

    explicit_id_bounds holds the sorted start and end of each half-open range of ids that pgrec did
    not generate.
    """

    kind: str
    ambiguous_name_hint: str

    def __init__(
        self,
        stored_rows: Iterable[Kind],
        explicit_id_bounds: Sequence[int],
        options: Options,
        errors: ValidationErrors,
    ) -> None:
        self.index: RowIndex[Kind] = RowIndex(stored_rows, self.make_name_key)
        self.options = options
        self.errors = errors
        self._explicit_id_bounds = explicit_id_bounds
        self._id_interpretations = [NEW_IDS, SAME_IDS]

    def match_entities(self, entities: Sequence[Kind]) -> list[Kind]:
        """Return the row for each entity. An entity that matches none becomes a new row.

        Raise Refusal if a match is ambiguous or contradicts a stored row.
        """
        if self._are_ids_unrelated(entities):
            self._id_interpretations = [NEW_IDS]
        rows: dict[int, Kind] = {}
        unmatched_indexes = []
        for entity_index, entity in enumerate(entities):
            if row := self.resolve_by_key(entity):
                rows[entity_index] = row
            else:
                unmatched_indexes.append(entity_index)

        # More specific entities go first, so that "Heat" matches "Heat (1995)" in the same load.
        unmatched_indexes.sort(key=lambda i: self.get_specificity(entities[i]), reverse=True)
        for entity_index in unmatched_indexes:
            rows[entity_index] = self.resolve_by_name(entities[entity_index])

        self.errors.raise_errors()
        return [rows[entity_index] for entity_index in range(len(entities))]

    # Rules that differ between users and movies.

    def resolve_by_key(self, entity: Kind) -> Kind | None:
        """Return entity's updated or new row, or None if its keys do not determine one."""
        row = self._match_by_key(entity)
        return self.merge_entity(entity, row) if row or entity.id is not None else None

    def resolve_by_name(self, entity: Kind) -> Kind:
        """Return entity's updated or new row."""
        return self.merge_entity(entity, self._match_by_name(entity))

    @staticmethod
    @abstractmethod
    def make_name_key(name: str) -> str:
        """Return the form in which names are compared."""

    @abstractmethod
    def find_name_candidates(self, entity: Kind) -> list[Kind]:
        """Return the rows that entity can be, given that none of its keys matched."""

    @abstractmethod
    def can_rename(self, entity: Kind) -> bool:
        """Return whether entity's name replaces a different one that is stored under its key."""

    @abstractmethod
    def copy_attributes(self, entity: Kind, row: Kind, has_key: bool) -> None:
        """Update row from entity, except for the ids. has_key is whether entity has any id."""

    def rename_row(self, entity: Kind, row: Kind) -> None:
        self.index.update_row(row, "name", entity.name)

    def get_specificity(self, entity: Kind) -> tuple[bool, ...]:
        """Return a sort key that is greater if more is known about entity."""
        return (bool(entity.external_id),)

    def has_name(self, row: Kind) -> bool:
        return bool(row.name)

    def is_contradicted(self, entity: Kind, row: Kind) -> bool:
        """Return whether entity and row both have a name, and the names differ."""
        if not entity.name or not self.has_name(row):
            return False
        return self.make_name_key(entity.name) != self.make_name_key(row.name or "")

    # Matching by id and external id.

    def is_id_trusted(self, entity: Kind, row: Kind) -> bool:
        """Return whether entity's id means row, which has the same id.

        A generated id can equal a source's id by coincidence, so it needs more evidence.
        """
        if self.options.same_ids or not self._has_generated_id(row):
            return True
        if row.external_id and row.external_id == entity.external_id:
            return True
        if self.has_name(row):
            return bool(entity.name) and not self.is_contradicted(entity, row)
        return not row.external_id

    def _are_ids_unrelated(self, entities: Sequence[Kind]) -> bool:
        """Return whether most stored rows with the ids of entities have other names."""
        contradictions = [
            self.is_contradicted(entity, self.index.by_id[entity.id])
            for entity in entities
            if entity.id in self.index.by_id
        ]
        min_count = max(MIN_CONTRADICTIONS_OF_UNRELATED_IDS, len(contradictions) / 2)
        return sum(contradictions) >= min_count

    def _has_generated_id(self, row: Kind) -> bool:
        if row.id not in self.index.stored_ids:
            return False
        # An id is inside a range if an odd number of bounds precede it.
        return bisect(self._explicit_id_bounds, row.id or 0) % 2 == 0

    def _match_by_key(self, entity: Kind) -> Kind | None:
        external_id_row = self.index.find_by_external_id(entity)
        if entity.id is None:
            return self._reconcile_name(entity, external_id_row)
        id_row = self.index.by_id.get(entity.id)
        if _has_separate_external_id(entity) or (id_row and self.is_id_trusted(entity, id_row)):
            return self._match_by_both_keys(entity, id_row, external_id_row)

        # An earlier load with --new-ids stored the source's id as the external id.
        row = external_id_row or self.index.by_external_id.get(str(entity.id)) or id_row
        if row and row.id == entity.id:
            self.errors.add(
                f'{self._format_subject(entity)}, "{entity.label}", would match "{row.label}", '
                "whose id pgrec generated.",
                "",
                *self._id_interpretations,
            )
            return row
        return self._reconcile_name(entity, row)

    def _match_by_both_keys(
        self, entity: Kind, id_row: Kind | None, external_id_row: Kind | None
    ) -> Kind | None:
        """Return the row that the id or the external id found, and report it if they disagree."""
        if external_id_row and external_id_row is not id_row:
            self.errors.add(
                f'{self._format_subject(entity)} has the external id of "{external_id_row.label}", '
                "which is stored under a different id.",
                "",
                NEW_IDS,
            )
        elif id_row and self._is_id_collision(entity, id_row, external_id_row):
            self.errors.add(
                f'{self._format_subject(entity)} is "{entity.label}", but "{id_row.label}" has '
                "that id.",
                "",
                *self._id_interpretations,
            )
            return id_row
        return self._reconcile_name(entity, id_row or external_id_row)

    def _is_id_collision(self, entity: Kind, id_row: Kind, external_id_row: Kind | None) -> bool:
        """Return whether id_row has entity's id but is a different user or movie."""
        if self.options.same_ids or not _has_separate_external_id(entity):
            return False
        has_other_external_id = bool(id_row.external_id) and not external_id_row
        return has_other_external_id or not self.is_id_trusted(entity, id_row)

    def _reconcile_name(self, entity: Kind, row: Kind | None) -> Kind | None:
        """Return row, which matched by key. If its name differs, rename it or record an error."""
        if row and self.is_contradicted(entity, row):
            if self.can_rename(entity):
                self.rename_row(entity, row)
            else:
                self.errors.add(
                    f'{self._format_subject(entity)} is "{entity.label}", but is stored as '
                    f'"{row.label}".',
                    "If they are not the same, load into another database with --db.",
                    *self._id_interpretations,
                )
        return row

    def _format_subject(self, entity: Kind) -> str:
        key = entity.external_id if entity.id is None else entity.id
        return f"{entity.location}: {self.kind} {key}"

    # Matching by name, and merging.

    def _match_by_name(self, entity: Kind) -> Kind | None:
        if is_duplicate_name(entity):
            return None
        rows = self.find_name_candidates(entity)
        if len(rows) > 1:
            self.report_ambiguous_name(entity, rows)
        return rows[0] if rows else None

    def report_ambiguous_name(self, entity: Kind, rows: Sequence[Kind]) -> None:
        matches = ", ".join(
            f'"{row.label}" (id {row.id or "not assigned yet"})'
            for row in rows[:MAX_LISTED_MATCHES]
        )
        self.errors.add(
            f'{entity.location}: "{entity.label}" fits several {self.kind}s: {matches}.',
            self.ambiguous_name_hint,
        )

    def merge_entity(self, entity: Kind, row: Kind | None) -> Kind:
        """Update row from entity and return it. If row is None, entity becomes a new row."""
        has_key = entity.id is not None or bool(entity.external_id)
        if row is None:
            row = entity
            self.index.add_row(row)
        else:
            self.copy_attributes(entity, row, has_key)
            if row.external_id is None:
                self.index.update_row(row, "external_id", entity.external_id)
        if has_key:
            self.index.claim_row(row)
        return row
