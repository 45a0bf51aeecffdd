"""Rewriting the generated parts of the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def publish(page, name, text):
    """Print `text`, and put it between the page's `<!-- name -->` and `<!-- end -->`."""
    print(text, end="\n\n", flush=True)
    path = ROOT / page
    content, found = re.subn(
        rf"(<!-- {name} -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}{text}\n{match[2]}",
        path.read_text("utf-8"),
        flags=re.DOTALL,
    )
    assert found, f"{page} has no <!-- {name} -->"
    path.write_text(content, "utf-8")
