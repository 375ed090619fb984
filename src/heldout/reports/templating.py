"""Templates in which every value is text, unless it is `Markup`."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from heldout.model.text import count, number, printable, shorten


def template_environment(*packages: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in packages]),
        autoescape=True,
        auto_reload=False,
        finalize=_without_escapes,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, counted=count, shorten=shorten)
    return environment


def _without_escapes(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
