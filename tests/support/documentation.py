"""Extracting and running the code blocks of Markdown pages."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.database import run_sql
from tests.support.processes import make_environment
from tests.support.servers import find_server_program

# Shell lines that set up a checkout or a container.
SETUP_COMMAND = re.compile(r"^(make|docker-compose|pip|\.) .*", re.MULTILINE)
# This example of release 0.1.0 is a template for tables that the reader supplies.
TEMPLATE_EXAMPLE_MARKER = "mirror_rating"


def extract_examples(path, languages="sh|sql|python"):
    """Return (language, code) for each fenced code block in one of languages."""
    return re.findall(
        rf"^```({languages})\n(.*?)^```", path.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def _run_example(server, database_name, language, code):
    commands = {
        "sh": ["sh", "-e"],
        "sql": ["psql", "-X", "-v", "ON_ERROR_STOP=1", server.start().make_url(database_name)],
        "python": [sys.executable],
    }
    if language == "sh":
        code = SETUP_COMMAND.sub("", code)
    search_path = f"{Path(sys.executable).parent}:{find_server_program(server, '')}:/usr/bin:/bin"
    environment = make_environment(PATH=search_path, PGREC_DB=database_name)
    result = subprocess.run(
        commands[language], input=code, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, (database_name, code, result.stderr)
    return result.stdout


def run_page(server, database_name, page_path):
    """Run a page's examples in order, and return their stdout.

    Each block is a separate process with PGREC_DB set to database_name, so a page that exports
    PGREC_DB must use that name. `make demo` is replaced by the command that its recipe runs.
    """
    return "".join(
        _run_example(server, database_name, language, code.replace("make demo", "pgrec demo"))
        for language, code in extract_examples(page_path)
    )


def assert_documented_output(page_path, output):
    """Each line of the page's text blocks was printed, apart from spacing and table rules."""
    printed_lines = [line.split() for line in output.splitlines()]
    blocks = extract_examples(page_path, "text")
    assert blocks
    for _, block in blocks:
        for line in block.splitlines():
            assert "─" in line or line.split() in printed_lines, line


def run_examples(server, pages, template):
    """Run each page's examples in a copy of the database template, and return their stdout.

    pages maps the name of each copy to the path of its page. The result has a list for each path.
    """
    outputs = {}
    for database_name, page_path in pages.items():
        create_statement = f'CREATE DATABASE "{database_name}" TEMPLATE {template}'
        run_sql(server.start().make_url("postgres"), create_statement)
        outputs[page_path] = [
            _run_example(server, database_name, language, code)
            for language, code in extract_examples(page_path)
            if TEMPLATE_EXAMPLE_MARKER not in code
        ]
    return outputs


def count_examples(outputs):
    return sum(map(len, outputs.values()))
