"""The loop behind `refresh --every`."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import NoReturn

from pgrec.common.errors import InputError, ServerError
from pgrec.server import AUTOSTART

log = logging.getLogger("pgrec")

MAX_INTERVAL_SECONDS = 100_000_000
_MIN_BACKGROUND_INTERVAL_SECONDS = 2  # longer than a typical refit of the baselines
_INSUFFICIENT_PRIVILEGE = "42501"
_REFRESHED_PARTS_BY_RESULT = {"baselines": "baselines", "all": "baselines and neighbours"}


def _format_current_time() -> str:
    return f"{datetime.now():%F %T}"


def _run_catch_up(catch_up: Callable[[], str], interval_seconds: float, label: str) -> None:
    """Call catch_up and log its result. Raise only an error that a retry would repeat."""
    try:
        result = catch_up()
    except ServerError as error:
        if error.sqlstate == _INSUFFICIENT_PRIVILEGE:
            raise
        log.warning("%s %s Trying again in %g s.", _format_current_time(), error, interval_seconds)
    else:
        if parts := _REFRESHED_PARTS_BY_RESULT.get(result):
            log.info("%s Refreshed the %s: %s.", _format_current_time(), label, parts)


@contextmanager
def _repeat_in_background(task: Callable[[], None], interval_seconds: float) -> Iterator[None]:
    """While the block runs, call task in a thread after each interval_seconds."""
    is_finished = threading.Event()

    def repeat_task() -> None:
        with AUTOSTART.set(False):
            while not is_finished.wait(interval_seconds):
                task()

    thread = threading.Thread(target=repeat_task, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_finished.set()
    thread.join()


def run_periodically(
    catch_up: Callable[[], str],
    catch_up_baselines: Callable[[], str],
    interval_seconds: float,
    database_label: str,
) -> NoReturn:
    """Call catch_up every interval_seconds until interrupted, and retry after a ServerError.

    A build of the neighbours can outlast the interval. catch_up_baselines, which must use another
    connection, then keeps the baselines current.

    Only the first call may start a stopped embedded server, so `pgrec server stop` stays in effect.
    """
    if not 0 < interval_seconds < MAX_INTERVAL_SECONDS:
        raise InputError(
            f"--every must be above 0 and below {MAX_INTERVAL_SECONDS:,} seconds; "
            f"got {interval_seconds:g}."
        )
    log.info("Checking the %s every %g s. Press Ctrl-C to stop.", database_label, interval_seconds)
    refresh_baselines = partial(_run_catch_up, catch_up_baselines, interval_seconds, database_label)
    background_interval = max(interval_seconds, _MIN_BACKGROUND_INTERVAL_SECONDS)
    is_first_call = True
    while True:
        with (
            AUTOSTART.set(is_first_call),
            _repeat_in_background(refresh_baselines, background_interval),
        ):
            _run_catch_up(catch_up, interval_seconds, database_label)
        is_first_call = False
        time.sleep(interval_seconds)
