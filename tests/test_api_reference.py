import fastseg
from scripts.api_reference import markdown, reference


def test_a_docstring_becomes_markdown():
    docstring = (
        "Add.\n\nParameters\n----------\na, b : int\n    The first\n    two.\nc\n\n"
        "Examples\n--------\n>>> add(1, 2)\n3"
    )
    assert markdown(docstring) == (
        "Add.\n\n**Parameters**\n\n- `a, b` (int): The first two.\n- `c`\n\n"
        "**Examples**\n\n```pycon\n>>> add(1, 2)\n3\n```"
    )


def test_every_public_name_is_described_once():
    page = reference()
    assert all(page.count(f"\n### {name}\n") == 1 for name in fastseg.__all__)
    assert "#### Inspector.inspect\n" in page and "#### PrintInspector.inspect\n" not in page
