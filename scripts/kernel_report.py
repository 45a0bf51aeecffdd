"""List the kernels, or show the hot loops of those whose names hold a word.

python -m scripts.kernel_report [WORD [--assembly]]
"""

import argparse
import re
from collections import Counter

import fastseg  # noqa: F401 (declares the kernels)
from fastseg.jit.compiler import KERNELS

REGISTERS = {512: r"%zmm\d", 256: r"%ymm\d", 128: r"%xmm\d|\bv\d+\.\d*[bhsd]"}


def vector_bits(code):
    return next((bits for bits, pattern in REGISTERS.items() if re.search(pattern, code)), 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?")
    parser.add_argument("--assembly", action="store_true", help="print the whole listing")
    options = parser.parse_args()
    for kernel in KERNELS:
        if options.word is None:
            print(kernel.name)
        elif options.word in kernel.name:
            code = kernel.assembly()
            print(code if options.assembly else f"{kernel.name}: {vector_bits(code)}-bit registers")
            for block in re.split(r"\n(?=\.LBB)", code)[1:]:
                names = re.findall(r"^\t([a-z]\S*)", block, re.MULTILINE)
                if vector_bits(block) == vector_bits(code) > 0 and len(names) > 20:
                    common = ", ".join(f"{n} {name}" for name, n in Counter(names).most_common(6))
                    stack = len(re.findall(r"%rsp|\bsp\b", block))
                    place = block.split()[0]
                    print(f"  {place} {len(names)} instructions, {stack} on the stack: {common}")


if __name__ == "__main__":
    main()
