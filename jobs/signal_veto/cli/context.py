"""What commands share: the home and settings that they work with, and common options."""

import os
from argparse import ArgumentParser, Namespace

from dotenv import set_key

from signal_veto.home import Home
from signal_veto.settings import Settings, load_settings


def home_and_settings(args: Namespace) -> tuple[Home, Settings]:
    home = Home.named(args.home).require()
    return home, load_settings(home.env_file, os.environ)


def save_secret(home: Home, name: str, value: str) -> None:
    """In .env, which only its owner may then read."""
    home.env_file.touch()
    home.env_file.chmod(0o600)
    set_key(home.env_file.resolve(), name, value, quote_mode="auto")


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
