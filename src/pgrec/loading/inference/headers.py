"""Rules that classify one header or one table name by its text alone."""

import re

from pgrec.common.text import make_match_key

USER_NOUNS = (
    "user|friend|person|people|critic|reviewer|rater|viewer|member|customer|participant|student"
    "|reader|guest|account|nutzer|benutzer|usuario|utilisateur"
)
MOVIE_NOUNS = "movie|film|item|title|titel|titre|título|titolo|película|pelicula|filme|book|show"
USER_ROLES = ("user_id", "respondent", "user", "email")
MOVIE_ROLES = ("movie", "movie_id")
RATING_ROLES = ("own_rating", "rating")

# Matched in order against a normalized header. "other" is a known column that pgrec ignores.
_ROLE_EXPRESSIONS = {
    "user_id": rf"({USER_NOUNS})s?(id|no|number|key|uuid)|uid",
    "respondent": r"(respondent|response|submission)(id|no|number)",
    "movie_id": rf"({MOVIE_NOUNS})s?(id|no|number|key|uuid)|iid",
    "rating_id": r"(rating|review)id",
    "id": r"id|uuid|no|nr|index|row|unnamed0",
    "external_id": r"externalid|const",
    "email": r"(whatis|whats|pleaseenter|enter)?(your|user|recipient)?email(address|adresse)?",
    "last_name": r"(your|recipient)?(last|family|sur)name",
    "first_name": r"vorname|prénom|prenom|voornaam",
    "name": r"name",
    "user": rf"({USER_NOUNS}|respondent)s?(name)?|who|names|nom|nombre|nome|naam|nickname"
    r"|profilename"
    r"|(whatis|whats|please(enter|type|write)|enter)?(your|recipient)?(first|full|display|given)?name"
    r"(optional|required|please)?",
    "movie": rf"({MOVIE_NOUNS})s?(title|name)?",
    "own_rating": r"(your|my|user)(rating|score)|yourated",
    "rating": r"(movie|film|book|star)?(ratings?|score|stars|vote|grade|rate|value|bewertung)"
    r"(value|\d+(to)?\d+|outof\d+)?",
    "time": r"timestamp(utc)?|date|datetime|time|when|ts|zeitstempel|datum|horodateur|marcatemporal"
    r"|(rated|rating|review|reviewed|updated|submitted|end|completion|recorded)(at|on|date|time)"
    r"|date(rated|submitted)|unix(review)?time",
    "other_time": r"(created|watched|played|viewed|seen|dismissed|start|lastmodified)"
    r"(at|on|date|time)|date(watched|created)",
    "year": r"(release|movie|film)?year|released|year(released|ofpublication)|releasedate"
    r"|jahr|année|año|ano|anno",
    "genres": r"genres?",
    "available": r"available",
    "summary": r"(grand|row|overall)?(total|sum|count|average|avg|mean|median|stdev|stddev)s?"
    r"(rating|score|points)?|(user|movie)(avg|average|mean)|highest|lowest|maximum|minimum|all",
    "other": r"(whatis)?(your)?(age|agegroup|ageyears|gender|sex|zip|zipcode|postcode|phone|country"
    r"|city|occupation)|howoldareyou|comments?|notes?|collectorid|ipaddress|customdata\d*"
    r"|runtime(mins)?|duration(inseconds)?|unnamed\d+|status|progress|finished|responsetype"
    r"|location(latitude|longitude)|rank|ranking|position",
}
_ROLE_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLE_EXPRESSIONS.items()}


_KEY_SUFFIX = re.compile(r"(\b|_)(?i:ids?|key|uuid)(:token)?$|[a-z]I[dD]$")
_QUESTION = re.compile(
    r"\byour?\b.*\?|^(how (many|often|old|likely)|number of|no\. of|# of)\b"
    r"|\b(per|this|last) (week|month|year)$|^(\S+ ){5,}\S*\?$"
)


def normalize_header(header: str) -> str:
    """Remove case, spaces, punctuation and a type suffix such as RecBole's `:token`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", make_match_key(header))


def split_header_words(header: str) -> list[str]:
    """Return the lowercase words of a header, also of one in snake case or camel case."""
    return re.findall(
        r"[^\W\d_]+", make_match_key(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", header))
    )


def get_header_role(header: str) -> str | None:
    """Return the first role in _ROLE_EXPRESSIONS that matches the whole header, or None."""
    key = "id" if header == "#" else normalize_header(header)
    return next((role for role, pattern in _ROLE_PATTERNS.items() if pattern.fullmatch(key)), None)


def get_key_subject(header: str) -> str | None:
    """Return what a key's header identifies: "show" for `show_id`, "" for `id`, "isbn" for `ISBN`.

    Return None if the header does not name a key.
    """
    normalized_header = normalize_header(header)
    if _KEY_SUFFIX.search(header):
        return re.sub("(uuid|ids?|key)$", "", normalized_header)
    if normalized_header in ("isbn", "asin"):
        return normalized_header
    return None


def get_table_stem(table_name: str) -> str:
    """Return the singular base name of a file, sheet or table: "movie" for data/Movies.csv."""
    name = re.split(r"[/\\]", table_name.lower())[-1]
    name = re.sub(r"\.(gz|bz2|xz)$", "", name)
    name = re.sub(r"\.(csv|tsv|txt|dat|xls\w?|ods|parquet|jsonl?|ndjson)$", "", name)
    return re.split(r"[.-]", name)[-1].removesuffix("s")


def get_entity_kind(table_name: str) -> str | None:
    """Return "user" or "movie" if the table's name is a noun for one of them, or else None."""
    stem = get_table_stem(table_name)
    if re.fullmatch(f"{USER_NOUNS}|respondent", stem):
        return "user"
    if re.fullmatch(MOVIE_NOUNS, stem):
        return "movie"
    return None


def is_survey_question(header: str) -> bool:
    """Whether a header is a question to the respondent, unlike "Who Framed Roger Rabbit?".

    The evidence is the word "you", a request for a quantity, or a question of six or more words.
    """
    return _QUESTION.search(make_match_key(header)) is not None
