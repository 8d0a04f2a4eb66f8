"""The plain text of a formatted post, which is a tree both in Telegram's protocol and in its exports."""

from typing import Any

_BETWEEN_ITEMS = {"text": "", "texts": "", "cells": " "}  # the items of any other list are lines


def flattened(part: Any, between_items: str = "") -> str:
    """With struck text ~~so~~. Every branch is followed, so that a new kind of block loses no text."""
    if isinstance(part, list):
        return between_items.join(filter(None, map(flattened, part)))
    if not isinstance(part, dict):
        return "" if part is None else str(part)
    kind = str(part.get("_") or part.get("type")).lower()  # Telethon's name for it, or an export's
    lines = [
        flattened(branch, "" if "concat" in kind else _BETWEEN_ITEMS.get(name, "\n"))
        for name, branch in sorted(part.items(), key=lambda item: item[0] != "title")
        if name == "text" or (isinstance(branch, dict | list) and name not in ("old_text", "photos", "documents"))
    ]
    text = "\n".join(filter(None, lines))
    return f"~~{text}~~" if text and "strike" in kind else text
