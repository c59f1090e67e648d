"""What every HTML page shares: templates, inlined style and scripts, and how it is saved."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from stockcast_dagster.errors import StorageError
from stockcast_dagster.home import Home, replacing
from stockcast_dagster.report.formats import FILTERS


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def study_page(home: Home, study: str) -> Path:
    """Where a reproduced study's page goes. The report links to those that it finds there."""
    return home.report / f"study-{study}.html"


def save(path: Path, text: str) -> Path:
    """Replace a file whole. One that already holds this text is only marked as up to date."""
    content = text.encode()
    try:
        if path.exists() and path.read_bytes() == content:
            path.touch()
        else:
            with replacing(path) as scratch:
                scratch.write_bytes(content)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. "
            "Check the folder's permissions and free space, then try again."
        ) from error
    return path


def _static(name: str) -> Markup:
    return Markup(files("stockcast_dagster.report").joinpath("static", name).read_text("utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("stockcast_dagster.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(FILTERS)
    environment.globals["static"] = _static
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    return environment
