"""The Python API's methods and the keywords that they accept."""

import inspect

import pgrec
from pgrec.api.filters import Filters
from pgrec.evaluation.config import ProtocolOptions, SplitOptions
from pgrec.follow.setup import ColumnOptions
from pgrec.loading.options import DEFAULTS

# What each method accepts through its ** parameter.
KEYWORD_OPTIONS = {
    "load": list(DEFAULTS),
    "follow": list(ColumnOptions.__annotations__),
    "evaluate": list(SplitOptions.__annotations__),
    "tune": list(ProtocolOptions.__annotations__),
    "train": [],  # they depend on the library
    **dict.fromkeys(
        ("recommend", "recommend_group", "recommend_all", "top", "similar", "why_empty", "explain"),
        tuple(Filters.__annotations__),
    ),
}

# The methods that pgrec.api defines, which excludes the connection handling of Session.
PUBLIC_METHODS = {
    name: method
    for name, method in inspect.getmembers(pgrec.Client, inspect.isfunction)
    if not name.startswith("_") and method.__module__.startswith("pgrec.api.")
}


def list_parameters(function):
    """Return the inspect.Parameter objects of function, without self."""
    parameters = inspect.signature(function).parameters.values()
    return [parameter for parameter in parameters if parameter.name != "self"]


def list_keywords(function):
    """Return every name that a caller can pass to function by keyword."""
    keywords = []
    for parameter in list_parameters(function):
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords += KEYWORD_OPTIONS[function.__name__]
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            keywords.append(parameter.name)
    return keywords
