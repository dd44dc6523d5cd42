"""From the cells that describe a user to an entity in the batch."""

import re
from collections import Counter

from pgrec.common.names import make_name_key
from pgrec.common.text import (
    compute_digest,
    make_email_key,
    make_match_key,
    normalize_text,
    split_email_address,
)
from pgrec.loading.ambiguity import make_interpretation
from pgrec.loading.batch import Batch
from pgrec.loading.entities import DUPLICATE_NAME_PREFIX, ROW_NUMBER_PREFIX, User
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.headers import get_header_role
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.validation.entity_parser import (
    ANONYMOUS_USER,
    MAX_NAME_LENGTH,
    NO_ENTITY,
    EntityParser,
)

_ANONYMOUS_NAME = re.compile(
    r"[(\[]?(an[oó]n([iy]m\w*)?\.?( user)?|n/a|none|no name|unknown"
    r"|prefer not to say|deleted|guest|匿名|익명|аноним|[-?.]+)[)\]]?"
)


def is_anonymous_name(name: str) -> bool:
    """Return whether name is a placeholder such as "Anonymous" or "n/a"."""
    return _ANONYMOUS_NAME.fullmatch(make_match_key(name)) is not None


def parse_user_name(cells: dict[str, str]) -> tuple[str | None, str | None]:
    """Return the full name without any e-mail address, and the hashed key of that address."""
    name_parts = [cells[field] for field in ("name", "last_name") if field in cells]
    if not name_parts:
        return None, None
    name, email_key = split_email_address(" ".join(name_parts))
    if email_key and not name:
        return None, email_key
    return name, email_key


def list_respondent_keys(
    cells: dict[str, str], name: str | None, name_email_key: str | None
) -> list[str]:
    """Return the external ids that can identify a respondent, the most reliable first."""
    keys = [make_email_key(cells.get("email", "")), name_email_key]
    if respondent_id := cells.get("respondent"):
        keys.append(make_email_key(respondent_id) or respondent_id)
    row_number = cells.get("row_number", cells.get("file_local_id"))
    if row_number and name:
        keys.append(ROW_NUMBER_PREFIX + compute_digest(f"{row_number} {make_name_key(name)}"))
    return [key for key in keys if key]


class UserParser(EntityParser):
    """Identifies a user by the first available of: id, respondent key, name, file-local id."""

    kind = "user"

    def __init__(self, sheet: Sheet, batch: Batch, columns: dict[str, Column]) -> None:
        super().__init__(sheet, batch, columns)
        self._occurrence_counts: Counter[int] = Counter()

    def add_entity(self, cells: dict[str, str], line_number: int) -> int:
        name, email_key = parse_user_name(cells)
        user = User(name=name, location=self.sheet.format_location(line_number))
        source_id = cells.get("id")
        if source_id is not None and self._is_identifier(source_id, name):
            external_id = cells.get("external_id", email_key)
            user.external_id = make_email_key(external_id or "") or external_id
            return self.add_with_source_id(self.batch.users, user, source_id, line_number)
        if source_id:
            if get_header_role(source_id) == "summary":
                return NO_ENTITY
            user.name = source_id
        return self._add_without_id(user, cells, email_key, line_number)

    def _is_identifier(self, source_id: str, name: str | None) -> bool:
        """Return whether a cell of the id column is an id. Letters alone can be a name."""
        if name or self.batch.users.listed_count:
            return True
        return source_id.isdigit() or re.search(r"[\d@]", source_id) is not None

    def _add_without_id(
        self, user: User, cells: dict[str, str], email_key: str | None, line_number: int
    ) -> int:
        has_anonymous_name = is_anonymous_name(user.name or "")
        if has_anonymous_name:
            user.name = None
        if keys := list_respondent_keys(cells, user.name, email_key):
            user.name = user.name or split_email_address(cells.get("display_name", ""))[0] or None
            return self._add_respondent(user, keys, line_number)
        if user.name:
            return self.batch.users.add_entity(("name", make_name_key(user.name)), user)
        if "file_local_id" in cells:
            # This id is unique only within the current table.
            user.is_respondent = True
            user.is_anonymous = True
            return self.batch.users.add_entity(
                (len(self.batch.table_names), cells["file_local_id"]), user
            )
        return ANONYMOUS_USER if has_anonymous_name else NO_ENTITY

    def _add_respondent(self, user: User, keys: list[str], line_number: int) -> int:
        user.external_id = keys[0]
        user.aliases = tuple(keys[1:])
        user.is_respondent = True
        index = self.batch.users.add_entity(("id", user.external_id), user)

        first = self.batch.users.entities[index]
        first.name = first.name or user.name
        if not user.name or self.sheet.options.on_duplicate:
            return index
        if make_name_key(user.name) != make_name_key(first.name or ""):
            column = (
                self.columns.get("email") or self.columns.get("respondent") or self.columns["name"]
            )
            self.add_error(
                line_number,
                column,
                user.name,
                f'has the same key as "{first.name}" at {first.location}',
                self.sheet.suggest_ignore_column(column, "they are two users"),
                make_interpretation("they are one user", on_duplicate="last"),
            )
        return index

    def add_anonymous_user(self, line_number: int, display_name: str = "") -> int:
        """Add a respondent who is distinct from all others in the batch, and return the index."""
        name, _ = split_email_address(normalize_text(display_name)[:MAX_NAME_LENGTH])
        user = User(
            location=self.sheet.format_location(line_number), is_respondent=True, is_anonymous=True
        )
        if name and not is_anonymous_name(name):
            user.name = name
        unique_key = ("anonymous", len(self.batch.users.entities))
        return self.batch.users.add_entity(unique_key, user)

    def separate_duplicate_name(self, user_index: int, line_number: int) -> int:
        """Return user_index on its first occurrence in this table, and later a new user's index."""
        self._occurrence_counts[user_index] += 1
        occurrence = self._occurrence_counts[user_index]
        first = self.batch.users.entities[user_index]
        if occurrence == 1 or first.id is not None:
            return user_index
        digest = compute_digest(first.external_id or make_name_key(first.name or ""))
        external_id = f"{DUPLICATE_NAME_PREFIX}{digest}:{occurrence}"
        user = User(
            name=first.name,
            external_id=external_id,
            location=self.sheet.format_location(line_number),
        )
        return self.batch.users.add_entity(("id", external_id), user)
