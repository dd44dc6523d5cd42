"""Time pgrec and its peers on the same data, and print Markdown tables."""

import argparse
import os
import shutil
from pathlib import Path

import pgrec
from benchmarks.application import benchmark_application
from benchmarks.comparison import compare_with_peers
from benchmarks.feedback import benchmark_feedback
from benchmarks.generate import DATASET_SIZES, generate_dataset
from benchmarks.harness import RATING_SCALE, create_embedded_server, drop_database
from benchmarks.markdown import format_duration, print_header, print_row
from benchmarks.operations import time_all_operations
from benchmarks.scheduled_refresh import benchmark_scheduled_refresh
from pgrec.common import resources

TABLES = ["peers", "application", "live", "feedback", "wide"]
DATABASE_NAME = "large"
SURVEY_LABEL = "17 ratings"


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=...", description=__doc__)
    parser.add_argument(
        "datasets",
        nargs="*",
        default=["100K", "10M"],
        help=f"{', '.join(DATASET_SIZES)} or a MovieLens directory; default: 100K 10M",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=TABLES,
        dest="tables",
        help="the tables to print: peers compares with other libraries, application times an "
        "application's requests and writes, live measures a scheduled refresh, feedback times "
        "fatigue and predicates, and wide times every operation",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help="omit slow rows and rounds, and print only peers unless --only is given",
    )
    parser.add_argument("--minutes", type=float, default=10, help="duration of live")
    parser.add_argument("--seed", type=int, default=1, help="seed of the generated data")
    arguments = parser.parse_args()
    arguments.tables = arguments.tables or (["peers"] if arguments.quick else TABLES)
    return arguments


def _prepare_dataset(dataset: str, output_directory: Path, seed: int) -> None:
    if dataset in DATASET_SIZES:
        generate_dataset(DATASET_SIZES[dataset], output_directory, seed)
    else:
        shutil.copytree(Path(dataset), output_directory)


def _run_database_benchmarks(
    dataset: str, data_directory: Path, arguments: argparse.Namespace
) -> None:
    """Print the requested tables that share one loaded database, which is all but wide."""
    with pgrec.connect(DATABASE_NAME) as db:
        db.load(data_directory, scale=RATING_SCALE)
        if "peers" in arguments.tables:
            compare_with_peers(db, data_directory, arguments.quick)
        if "application" in arguments.tables:
            benchmark_application(db)
        if "live" in arguments.tables and dataset == arguments.datasets[-1]:
            benchmark_scheduled_refresh(db, arguments.minutes)
        if "feedback" in arguments.tables:
            benchmark_feedback(db)
    drop_database(DATABASE_NAME)


def _print_operation_table(timings_by_dataset: dict[str, dict[str, float]]) -> None:
    print_header("Work", *timings_by_dataset)
    for operation in timings_by_dataset[SURVEY_LABEL]:
        cells = [format_duration(timings[operation]) for timings in timings_by_dataset.values()]
        print_row(operation, *cells)


def main() -> None:
    arguments = _parse_arguments()
    os.environ.pop("PGREC_DB", None)
    timings_by_dataset = {}
    with create_embedded_server() as server:
        temporary_directory = server.directory.parent
        data_directory = temporary_directory / "data"
        with server.start().connect("postgres") as conn:
            version = conn.info.parameter_status("server_version")
        print(f"PostgreSQL {version}, {os.cpu_count()} cores")
        if "wide" in arguments.tables:
            timings_by_dataset[SURVEY_LABEL] = time_all_operations(
                resources.SURVEY_PATH, "1-5", temporary_directory, arguments.quick
            )
        for dataset in arguments.datasets:
            print(f"\n{dataset}", flush=True)
            _prepare_dataset(dataset, data_directory, arguments.seed)
            if set(arguments.tables) != {"wide"}:
                _run_database_benchmarks(dataset, data_directory, arguments)
            if "wide" in arguments.tables:
                timings_by_dataset[dataset] = time_all_operations(
                    data_directory, RATING_SCALE, temporary_directory, arguments.quick
                )
            shutil.rmtree(data_directory)
    if timings_by_dataset:
        _print_operation_table(timings_by_dataset)


if __name__ == "__main__":
    main()
