"""Options and value types that several commands share."""

from argparse import ArgumentParser


def json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for programs")


def seconds(text: str) -> float:
    if not 0 <= float(text) < 1e9:
        raise ValueError
    return float(text)


def row_id(text: str) -> int:
    if abs(int(text)) >= 2**63:
        raise ValueError
    return int(text)
