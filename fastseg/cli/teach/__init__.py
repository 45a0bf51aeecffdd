"""`fastseg teach`: learn an inspector from good products."""

from fastseg.cli.arguments import Commands
from fastseg.cli.teach import parts, prints, surfaces


def declare(commands: Commands) -> None:
    parser = commands.add_parser("teach", help="learn an inspector from good products")
    products = parser.add_subparsers(required=True, metavar="PRODUCT")
    for product in (prints, parts, surfaces):
        product.declare(products)
