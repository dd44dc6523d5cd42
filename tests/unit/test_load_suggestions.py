"""Collecting validation errors, and suggesting the commands that resolve them."""

import pytest

from pgrec import InputError, Refusal
from pgrec.common.scale import DEFAULT_SCALE
from pgrec.loading.ambiguity import MAX_REPORTED_ERRORS, ValidationErrors, make_interpretation
from pgrec.loading.suggestions import add_suggested_commands
from pgrec.loading.summary import Counts, LoadReport

pytestmark = pytest.mark.once


def make_report(rating_count):
    return LoadReport("db", DEFAULT_SCALE, [], [], dry_run=True, ratings=Counts(rating_count))


def list_suggested_options(refusal, dry_run):
    result = add_suggested_commands(refusal, ["a.csv"], {}, None, dry_run)
    return [interpretation.options for interpretation in result.readings]


def test_validation_errors_with_same_meaning_merge_into_first_interpretation():
    errors = ValidationErrors()
    errors.add("first", "hint", make_interpretation("skip", ignore_row=["2"]))
    errors.add("second", "hint", make_interpretation("skip", ignore_row=["3"]))
    errors.add("third", "", make_interpretation("other", watches=True))
    with pytest.raises(Refusal) as refusal:
        errors.raise_errors()
    assert refusal.value.cause == "first\nsecond\nthird\nhint"
    assert refusal.value.readings == (make_interpretation("skip", ignore_row=["2", "3"]),)


def test_validation_errors_above_limit_are_truncated():
    errors = ValidationErrors()
    for _ in range(MAX_REPORTED_ERRORS + 5):
        errors.add("invalid")
    with pytest.raises(Refusal, match="Further errors") as refusal:
        errors.raise_errors()
    assert refusal.value.cause.count("invalid") == MAX_REPORTED_ERRORS


def test_suggestion_after_second_refusal_combines_options():
    def dry_run(options):
        if "user" not in options:
            raise Refusal("No user.", make_interpretation("they are Ada's", user="Ada"))
        return make_report(1)

    refusal = Refusal("Invalid 0.", make_interpretation("0 is missing", missing=["0"]))
    message = str(add_suggested_commands(refusal, ["a.csv"], {}, None, dry_run))
    assert message.endswith(
        "If 0 is missing and they are Ada's:\n  pgrec load a.csv --missing 0 --user Ada"
    )


def test_suggestions_that_fail_or_load_nothing_are_omitted():
    def dry_run(options):
        if options["sheet"] == "invalid":
            raise InputError("Invalid sheet.")
        return make_report(0 if options["sheet"] == "empty" else 1)

    sheets = ["invalid", "empty", "valid"]
    refusal = Refusal("Ambiguous.", *(make_interpretation(name, sheet=name) for name in sheets))
    assert list_suggested_options(refusal, dry_run) == [{"sheet": "valid"}]


def test_suggestion_with_label_placeholder_is_not_dry_run():
    refusal = Refusal("Words.", make_interpretation("they are labels", labels={"Good": "?"}))
    assert list_suggested_options(refusal, pytest.fail) == [{"labels": {"Good": "?"}}]


def test_suggestions_with_same_report_keep_shorter_options():
    refusal = Refusal(
        "Ambiguous.",
        make_interpretation("longer", watches=True, ignore_column=["Season"]),
        make_interpretation("other", user="Ada"),
        make_interpretation("shorter", watches=True),
    )
    options = list_suggested_options(refusal, lambda _: make_report(1))
    assert options == [{"watches": True}, {"user": "Ada"}]
