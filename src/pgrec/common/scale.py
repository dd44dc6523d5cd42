"""A rating scale."""

import re
from typing import NamedTuple

from pgrec.common import validation
from pgrec.common.errors import InputError

MAX_ABSOLUTE_RATING = 1e6
_CONVERTED_DECIMALS = 9
_NUMBER = r"(-?\d{0,6}[.,]?\d{1,6})"
_RANGE = re.compile(rf"\s*{_NUMBER}\s*(?:-|–|to|\.\.)\s*{_NUMBER}\s*")


class Scale(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    def contains_rating(self, rating: float) -> bool:
        return self.low <= rating <= self.high

    def convert_rating(self, rating: float, target: Scale) -> float:
        """Map a rating on this scale linearly onto target."""
        if self == target:
            return rating
        position = (rating - self.low) / (self.high - self.low)
        converted = round(target.low + position * (target.high - target.low), _CONVERTED_DECIMALS)
        return min(max(converted, target.low), target.high)


ScaleLike = str | tuple[float, float]
DEFAULT_SCALE = Scale(1, 5)


def parse_scale(scale: ScaleLike, flag: str = "--scale") -> Scale:
    """Return the scale for a text such as "0.5-5", or for a pair of numbers."""
    parts = validation.validate_list(flag, scale)
    text = "-".join(part if isinstance(part, str) else f"{part:f}" for part in parts)
    if match := _RANGE.fullmatch(text):
        low, high = (float(bound.replace(",", ".")) for bound in match.groups())
        if -MAX_ABSOLUTE_RATING <= low < high <= MAX_ABSOLUTE_RATING:
            return Scale(low, high)
    raise InputError(
        f'{flag} takes the lowest and the highest rating, such as 0.5-5, not "{scale}".'
    )
