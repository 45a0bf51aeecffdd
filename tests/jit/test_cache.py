"""The cache, tried on a copy of the compiler with a few small kernels beside it."""

import compileall
import re
import shutil

import pytest

from tests.support import ROOT, python

KERNEL = """
from fastseg.jit.compiler import INT, kernel
{}

@kernel(INT)
def step(x):
    return x + AMOUNT
"""
FACTORY = """
from fastseg.jit.compiler import INT, kernel

def adding(amount):
    return kernel(INT)(lambda x: x + amount)
"""
FILES = {
    "__init__.py": "",
    "first.py": KERNEL.format("from fastseg.deep.kernels.inner.relay import AMOUNT"),
    "second.py": KERNEL.format("AMOUNT = 20"),
    "deep/__init__.py": "",
    "deep/kernels/__init__.py": "",
    "deep/kernels/inner/__init__.py": "",
    "deep/kernels/inner/relay.py": "from . import amounts\nAMOUNT = amounts.AMOUNT",
    "deep/kernels/inner/amounts.py": "AMOUNT = 10",
    "factory.py": FACTORY,
    "made.py": "from fastseg.factory import adding\nA, B = adding(30), adding(40)",
}
AMOUNTS = "fastseg/deep/kernels/inner/amounts.py"


@pytest.fixture
def run(tmp_path):
    """Returns the kernels' results, and how many of them were compiled."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "fastseg/jit", tmp_path / "fastseg/jit", ignore=ignore)
    for name, text in FILES.items():
        (tmp_path / "fastseg" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "fastseg" / name).write_text(text)

    def run(before="", after="", **environment):
        code = f"""
            import logging, pathlib, sys, numba
            sys.path.insert(0, sys.argv[1])
            sys.dont_write_bytecode = True
            logging.getLogger("fastseg").setLevel("DEBUG")
            logging.getLogger("fastseg").addFilter(lambda record: print(record.levelname))
            {before}
            from fastseg import first, made, second
            {after}
            print([each(0) for each in (first.step, second.step, made.A, made.B)])
        """
        environment = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | environment
        *levels, results = python(code, tmp_path, **environment).splitlines()
        assert levels.count("INFO") == bool(levels)  # one progress line, however many compile
        return [int(number) for number in re.findall(r"\d+", results)], levels.count("DEBUG")

    return run


def test_namesakes_keep_their_own_code_and_damage_is_a_miss(run, tmp_path):
    assert [run(), run()] == [([10, 20, 30, 40], 4), ([10, 20, 30, 40], 0)]
    cut, spoilt, swapped, sound = sorted((tmp_path / "cache").rglob("*.kernel"))
    cut.write_bytes(cut.read_bytes()[:100])
    spoilt.write_bytes((content := spoilt.read_bytes())[:999] + b"7" * 200 + content[1199:])
    swapped.write_bytes(sound.read_bytes())
    assert run() == ([10, 20, 30, 40], 3)


def test_an_upgrade_under_a_running_program_leaves_no_stale_code(run, tmp_path):
    upgrade = f"pathlib.Path(sys.argv[1], {AMOUNTS!r}).write_text('AMOUNT = 11')"
    assert run(after=upgrade) == ([10, 20, 30, 40], 4)
    (tmp_path / "fastseg/made.py").write_text(FILES["made.py"].replace("30", "31"))
    assert run() == ([11, 20, 31, 40], 3)


def test_an_install_without_sources_is_cached_and_never_stale(run, tmp_path):
    def strip_sources():
        compileall.compile_dir(tmp_path / "fastseg", legacy=True, force=True, quiet=1)
        for source in tmp_path.rglob("*.py"):
            source.unlink()

    strip_sources()
    assert run() == ([10, 20, 30, 40], 4)
    (tmp_path / AMOUNTS).write_text("AMOUNT = 11")
    strip_sources()
    assert run() == ([11, 20, 30, 40], 1)


def test_an_unwritable_cache_still_runs(run, tmp_path):
    (blocker := tmp_path / "fastseg/__pycache__").touch()  # which stops even root from writing
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocker))
    assert run(NUMBA_CACHE_DIR="", **homes) == ([10, 20, 30, 40], 4)


def test_a_numba_without_the_caching_internals_compiles(run):
    run()
    result = "numba.core.compiler.CompileResult"
    assert run(f"del {result}._rebuild, {result}._reduce") == ([10, 20, 30, 40], 4)


def test_a_numba_that_cannot_work_is_named_at_import(run):
    with pytest.raises(AssertionError, match=r"can't work with Numba \d.*pip install"):
        run("del numba.core.cgutils.alloca_once_value")


def test_numbas_private_api_lies_in_one_file():
    private = re.compile(r"\bnumba\.(?!extending|njit|typeof|types|__version__)\w|_rebuild\(")
    files = (ROOT / "fastseg").rglob("*.py")
    assert [file.name for file in files if private.search(file.read_text("utf-8"))] == [
        "internals.py"
    ]
