"""The forms under which two spellings of one movie title compare as equal."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from pgrec.common.text import make_match_key

MIN_STANDALONE_SUBTITLE_WORDS = 2
"""A shorter subtitle, as in "Justice League: War", is too likely to be another movie's title."""

_TRAILING_ARTICLE = re.compile(
    r"(.+), (the|an?|l[aeo]|l[aeo]s|l'|il|el|i|gli|d[aei]s|der|die|de[nt]?|het|eine?|une?|una|os?)"
)
_PARENTHESES = re.compile(r"(?<=\S) ?[(\[]([^()\[\]]+)[)\]]")
_ALIAS_MARKER = re.compile(r"(?:^| )(?:a\.k\.a\.?|aka) ")
_SUBTITLE_SEPARATOR = re.compile(r": | --? ")
_SEQUEL_NUMBER = re.compile(r",? (?:part |episode )?(?:\d\d?|[ivx]+)$")
# As in "Monty Python's Life of Brian".
_AUTHOR_PREFIX = re.compile(r"(?!the )\S+(?: \S+){1,2}?(?:'s|s') (?P<title>\S+ .+)")
_WORD = re.compile(r"[^\W_]+")
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_SPELLED_CHARACTERS = str.maketrans(
    {
        "&": " and ",
        "+": " and ",
        "♥": " heart ",
        "'": "",
        "æ": "ae",
        "œ": "oe",
        "ø": "o",
        "ł": "l",
        "ð": "d",
    }
)
_IGNORED_WORDS = ("the", "a", "an", "presents")
_EPISODE_CONNECTOR = re.compile(r" in (?=the |an? )")  # "Wallace & Gromit in A Close Shave"
_BRITISH_SUFFIX = re.compile(r"(?<=[a-z]{3})our")
_ABBREVIATIONS = {"doctor": "dr", "drive": "dr", "mister": "mr", "saint": "st", "versus": "vs"}
_PART_WORDS = ("part", "pt", "vol", "volume", "chapter", "episode")
_ROMAN_NUMERALS = "i ii iii iv v vi vii viii ix x xi xii xiii"
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen"
_TENS_WORDS = "ten twenty thirty forty fifty sixty seventy eighty ninety"
_DIGITS_BY_NUMERAL = {
    numeral: str(number * step)
    for numerals, step in ((_ROMAN_NUMERALS, 1), (_NUMBER_WORDS, 1), (_TENS_WORDS, 10))
    for number, numeral in enumerate(numerals.split(), start=1)
}


class TitleForms(NamedTuple):
    """The normalized forms of one title."""

    main: str
    """The title without what it has in parentheses."""
    alternates: frozenset[str]
    """The titles in parentheses or after "a.k.a."."""
    parts: frozenset[str]
    """The main title without its subtitle, its series, its sequel number or its author."""
    word_count: int
    has_article: bool
    """Whether the main title has "the", which the forms omit."""


def _split_words(text: str) -> list[str]:
    """Return the words of a lower-case title, without _IGNORED_WORDS and with digits."""
    if match := _TRAILING_ARTICLE.fullmatch(text):
        text = f"{match[2]} {match[1]}"
    if not text.isascii():
        text = unicodedata.normalize(
            "NFC", _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", text))
        )
    text = _EPISODE_CONNECTOR.sub(" ", text.translate(_SPELLED_CHARACTERS))
    words = _WORD.findall(_BRITISH_SUFFIX.sub("or", text))
    words = [word for word in words if word not in _IGNORED_WORDS] or words
    # A title of one word keeps it, so that "X" is not "Ten".
    if len(words) == 1:
        return words
    return [_DIGITS_BY_NUMERAL.get(word) or _ABBREVIATIONS.get(word, word) for word in words]


def _normalize_title(text: str) -> str:
    """Join the words of text, except "part" and its synonyms before a number."""
    words = _split_words(text)
    return "".join(
        word
        for word, next_word in zip(words, [*words[1:], ""], strict=False)
        if not (word in _PART_WORDS and next_word.isdigit())
    )


def _get_part_number(text: str) -> int | None:
    """Return 2 for "Part Two", "Vol. 2 The End" or "II", and None for a text that names no part."""
    words = [_DIGITS_BY_NUMERAL.get(word, word) for word in _split_words(text)]
    match words:
        case [number] if number.isdecimal():
            return int(number)
        case [part_word, number, *_] if part_word in _PART_WORDS and number.isdecimal():
            return int(number)
    return None


def _iter_parts(main_title: str) -> Iterator[str]:
    if match := _AUTHOR_PREFIX.fullmatch(main_title):
        yield match["title"]
    segments = _SUBTITLE_SEPARATOR.split(main_title)
    for index in range(1, len(segments)):
        head = " ".join(segments[:index])
        subtitle = " ".join(segments[index:])
        # An episode with a title of its own can be the original, as in Star Wars.
        is_titled_episode = segments[index].startswith("episode") and index + 1 < len(segments)
        if _get_part_number(segments[index]) in (None, 1) or is_titled_episode:
            yield head
        if _get_part_number(subtitle) is None:
            if len(_split_words(subtitle)) >= MIN_STANDALONE_SUBTITLE_WORDS:
                yield subtitle
            if _SEQUEL_NUMBER.search(head):
                yield f"{_SEQUEL_NUMBER.sub('', head)} {subtitle}"


def parse_title_forms(title: str) -> TitleForms:
    """Return the forms of a title that has no year.

    They ignore case, accents, punctuation, spaces, English articles, "&" against "and",
    "colour" against "color", and whether a number is written in digits, in Roman numerals or as
    a word.
    """
    key = make_match_key(title)
    main_title, *alternates = _ALIAS_MARKER.split(_PARENTHESES.sub("", key))
    for text in _PARENTHESES.findall(key):
        if _get_part_number(text) is None:
            alternates += _ALIAS_MARKER.split(text)
        else:
            main_title += f": {text}"
    return TitleForms(
        main=_normalize_title(main_title) or key,
        alternates=frozenset(map(_normalize_title, alternates)) - {""},
        parts=frozenset(map(_normalize_title, _iter_parts(main_title))) - {""},
        word_count=len(_split_words(main_title)),
        has_article="the" in _WORD.findall(main_title),
    )
