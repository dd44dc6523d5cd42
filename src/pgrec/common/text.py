"""Normalizing users' text for storage and matching, and escaping it for output."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping

DIGEST_LENGTH = 32
MAX_LISTED_ITEM_LENGTH = 80

_INVISIBLE_CHARACTER = re.compile("[\u200b\u200e\u200f\u2060\ufeff\u00ad]")
_CONTROL_CHARACTER = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]"
)
_ASCII_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
_EMAIL_ADDRESS = re.compile(r"(?<![^\s<>()\[\],;:\"])[^@\s<>()\[\],;:\"]++@[\w-]+(?:\.[\w-]+)+")
_EMAIL_DECORATION = re.compile(r"[<(\[]\s*[>)\]]|mailto:")
_PASSWORD = re.compile(
    r"(?<=://)(?P<user>[^:/@\s]*):.*(?=@)|(?P<keyword>password\s*=\s*)('[^']*'|[^\s&]+)"
)


def normalize_text(text: str) -> str:
    """Return the stored form: NFC, with single spaces and no invisible characters."""
    if not text.isascii():
        text = _INVISIBLE_CHARACTER.sub("", unicodedata.normalize("NFC", text))
    return " ".join(text.split())


def make_match_key(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spacing or Unicode form."""
    if text.isascii():
        return " ".join(text.lower().split())
    folded = unicodedata.normalize("NFKC", text).casefold()
    return normalize_text(folded.translate(_ASCII_PUNCTUATION))


def parse_id(text: str) -> int | None:
    """Return the bigint whose text is exactly this, or None. So "007" is not an id."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) and abs(int(text)) < 2**63:
        return int(text)
    return None


def escape_control_characters(text: str) -> str:
    """Replace control characters by escape sequences, so that a terminal or an SVG shows them."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def escape_formula(cell: object) -> object:
    """Prefix an apostrophe to a string that a spreadsheet could run as a formula."""
    if isinstance(cell, str) and cell and (cell[0] in "=+-@'" or cell[0].isspace()):
        return f"'{cell}"
    return cell


def compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def make_email_key(text: str) -> str | None:
    """Return the hash that is stored in place of the text's e-mail address, if it has one."""
    return split_email_address(text)[1]


def split_email_address(text: str) -> tuple[str, str | None]:
    """Split a text such as "Ada <ada@example.org>" into the rest and its first address's hash."""
    if "@" not in text or not (address := _EMAIL_ADDRESS.search(text)):
        return text, None
    remainder = _EMAIL_DECORATION.sub(" ", _EMAIL_ADDRESS.sub(" ", text))
    email_key = f"email:{compute_digest(make_match_key(address[0]))}"
    return normalize_text(remainder).strip(' ,;:/|-"'), email_key


def redact_passwords(text: str) -> str:
    """Replace the passwords in any connection strings by asterisks."""

    def redact_match(match: re.Match[str]) -> str:
        return f"{match['keyword']}***" if match["keyword"] else f"{match['user']}:***"

    return _PASSWORD.sub(redact_match, text)


def format_count(count: int, noun: str) -> str:
    """Return "1 watch" or "2 watches"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}{'es' if noun.endswith('ch') else 's'}"


def format_counts(counts_by_table: Mapping[str, int]) -> str:
    """Return "5 users, 1 watch" for {"users": 5, "watches": 1}."""
    return ", ".join(
        format_count(count, re.sub("(?<=ch)es$|s$", "", table_name))
        for table_name, count in counts_by_table.items()
    )


def format_quoted_list(items: Iterable[str], limit: int = 10) -> str:
    """Return the first `limit` items in quotes, and the number of any others."""
    quoted = [f'"{item[:MAX_LISTED_ITEM_LENGTH]}"' for item in items]
    suffix = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + suffix
