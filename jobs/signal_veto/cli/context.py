"""The home and settings that a command works with."""

import os
from argparse import Namespace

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
