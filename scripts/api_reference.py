"""Write docs/api.md from the docstrings of the public names: python -m scripts.api_reference"""

import enum
import functools
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import fastseg

PAGE = Path(__file__).parents[1] / "docs/api.md"
# Each topic, and the package that defines its names. The last takes all others.
TOPICS = {
    "Inspecting": "inspection",
    "Evaluating": "evaluation",
    "Locating": "locating",
    "Print areas": "areas",
    "Segmenting": "clustering",
    "Images, files and the rest": "",
}
_LISTS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns", "See Also")
_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


def _entries(section: str) -> str:
    """numpydoc's `name : type`, each with its indented text, as a Markdown list."""
    lines = []
    for entry in re.split(r"\n(?=\S)", section.strip()):
        head, _, text = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        title = f"`{name}` ({kind})" if kind else f"`{name}`"
        lines.append(f"- {title}: {' '.join(text.split())}" if text.strip() else f"- {title}")
    return "\n".join(
        textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False) for line in lines
    )


def markdown(docstring: str) -> str:
    summary, *rest = _HEADING.split(docstring)
    parts = [summary.strip()]
    for title, text in zip(rest[::2], rest[1::2], strict=True):
        parts += [f"**{title}**", _entries(text) if title in _LISTS else text.strip()]
    return _EXAMPLE.sub(lambda example: f"```pycon\n{example[0]}\n```", "\n\n".join(parts))


def _call(function) -> str:
    """The parameters with their defaults. The docstring gives the types."""
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(inspect.Signature(bare))


def _members(cls: type) -> Iterator[tuple[str, object]]:
    """What has no underscore, but for that which a public base class documents."""
    public = [getattr(fastseg, name) for name in fastseg.__all__]
    above = {name for base in cls.__mro__[1:] if base in public for name in dir(base)}
    own = [base for base in cls.__mro__ if base.__module__.startswith("fastseg")]
    for name in dict.fromkeys(name for base in own for name in vars(base)):
        if not name.startswith("_") and name not in above:
            yield name, getattr(cls, name)


def _is_for_users(member: object) -> bool:
    """A method whose parameters aren't documented serves only other parts of the package."""
    docstring = inspect.getdoc(member) or ""
    if inspect.isroutine(member) and callable(member):
        return bool(docstring) and (_call(member) == "()" or "Parameters\n---" in docstring)
    return bool(docstring) and isinstance(member, property | functools.cached_property)


def _describe(name: str) -> Iterator[str]:
    thing = getattr(fastseg, name)
    yield f"### {name}"
    if not inspect.isclass(thing):
        yield f"`fastseg.{name}{_call(thing)}`"
    elif bases := [base.__name__ for base in thing.__bases__ if base.__name__ in fastseg.__all__]:
        yield f"Has all that [{bases[0]}](#{bases[0].lower()}) has."
    yield markdown(inspect.getdoc(thing))
    if isinstance(thing, enum.EnumType):
        values = ", ".join(f"`{member.name}={member.value!r}`" for member in thing)
        yield f"Members: {values}."
    elif inspect.isclass(thing):
        for member, value in _members(thing):
            if _is_for_users(value):
                yield f"#### {name}.{member}"
                yield from [f"`{member}{_call(value)}`"] if callable(value) else []
                yield markdown(inspect.getdoc(value))


def _topic(name: str) -> str:
    package = getattr(fastseg, name).__module__.removeprefix("fastseg.")
    return next(topic for topic, start in TOPICS.items() if package.startswith(start))


def reference() -> str:
    names = sorted(fastseg.__all__, key=lambda name: (name[0].isupper(), name))
    topics = {topic: [name for name in names if _topic(name) == topic] for topic in TOPICS}
    topics = {topic: members for topic, members in topics.items() if members}
    rows = (
        f"| {topic} | {', '.join(f'[{name}](#{name.lower()})' for name in members)} |"
        for topic, members in topics.items()
    )
    parts = [
        "# API reference",
        "`python -m scripts.api_reference` writes this page from the docstrings. Examples\n"
        "assume `import numpy as np` and `from fastseg import *`.",
        "\n".join(["| Topic | Names |", "| --- | --- |", *rows]),
    ]
    for topic, members in topics.items():
        parts += [f"## {topic}", *(part for name in members for part in _describe(name))]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
