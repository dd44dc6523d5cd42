"""Rendering a template of this package to a file."""

from base64 import b64encode
from collections.abc import Callable
from functools import cache
from pathlib import Path

import jinja2

from pgrec.common.errors import InputError
from pgrec.common.files import replace_atomically
from pgrec.common.text import escape_control_characters, format_count


def _finalize_value(value: object) -> object:
    """Make control characters visible in plain text. Markup is a subclass of str, and is kept."""
    return escape_control_characters(value) if type(value) is str else value


@cache
def _load_template(template_name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pgrec.report", "templates"),
        autoescape=True,
        trim_blocks=True,
        finalize=_finalize_value,
    )
    environment.filters["encode_base64"] = lambda text: b64encode(text.encode()).decode()
    environment.globals["format_count"] = format_count
    return environment.get_template(template_name)


def write_html_file(
    output_path: Path, template_name: str, fetch_data: Callable[[], object]
) -> Path:
    """Write a template to output_path atomically, and return that path.

    The attributes of fetch_data's result are the template's variables. It is called only after
    output_path has proved writable, because it may be slow.
    """
    try:
        if output_path.is_dir():
            raise InputError(
                f"--output {output_path} is a directory. Specify a file, such as {template_name}."
            )
        with replace_atomically(output_path) as staging_directory:
            html = _load_template(template_name).render(vars(fetch_data()))
            (staging_directory / output_path.name).write_text(html, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {output_path}: {error.strerror}.") from None
    return output_path
