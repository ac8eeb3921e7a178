"""Jinja with our wording and formats. Only the templates that ship with the product can be loaded."""

from collections.abc import Callable, Mapping
from functools import cache, reduce
from importlib.metadata import version
from operator import getitem
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from guidebuilder import law
from guidebuilder.report.formats import Formats
from guidebuilder.report.wording import wording


class Templates:
    """Templates and wording both see `values`, and reach the wording as `t("section.key")` or `words`."""

    def __init__(self, language: str, values: Mapping[str, Any], **filters: Callable[..., Any]) -> None:
        self._words = wording(language)
        self._jinja = Environment(
            loader=PackageLoader("guidebuilder.templates", ""), autoescape=True, undefined=StrictUndefined
        )
        self._jinja.filters |= Formats(language).filters() | {"item": getitem} | filters
        self._jinja.globals |= {
            "t": self.sentence,
            "words": self._words,
            "language": language,
            "law": law,
            "version": version("guidebuilder"),
            **values,
        }
        self._compiled = cache(self._jinja.from_string)

    def sentence(self, key: str, /, **values: Any) -> Markup:
        """Our own wording is a template. Users' text only ever enters it as an escaped value."""
        text: Any = reduce(getitem, key.split("."), self._words)
        return Markup(self._compiled(text).render(values) if "{" in text else text)

    def render(self, name: str, /, **values: Any) -> str:
        return self._jinja.get_template(name).render(values)
