"""From a path to its records. A file's name says what its format is."""

from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path

from signal_veto.errors import Failure
from signal_veto.importing.html_export import html_records, pages_in
from signal_veto.importing.json_files import json_line_records, json_records
from signal_veto.importing.records import FileRecord
from signal_veto.importing.tables import table_records

MAX_FILE_BYTES = 256_000_000


def read_records(path: Path, zone: tzinfo | None) -> Iterator[FileRecord]:
    """Raises Failure, perhaps after some records, if the file as a whole cannot be read."""
    try:
        if not path.is_dir():
            yield from _file_records(path, zone)
        elif (path / "result.json").exists():
            yield from _file_records(path / "result.json", zone)
        elif folders := sorted(
            {page.parent for glob in ("", "chats/*/") for page in path.glob(f"{glob}messages.html")}
        ):
            for folder in folders:
                yield from _file_records(folder / "messages.html", zone)
        else:
            raise Failure("it is a folder with no result.json or messages.html in it; name the files to import")
    except OSError as error:
        raise Failure(str(error.strerror)) from None
    except UnicodeDecodeError:
        raise Failure("it is not UTF-8 text; save it as CSV UTF-8, or as JSON") from None
    except MemoryError:
        raise Failure("there is not enough memory to read it; split it") from None


def _file_records(path: Path, zone: tzinfo | None) -> Iterator[FileRecord]:
    pages = pages_in(path)
    if max(page.stat().st_size for page in pages) > MAX_FILE_BYTES:
        raise Failure(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB; split it, or export a shorter period")
    if path.is_file() and not path.stat().st_size:
        raise Failure("it is empty")
    match path.suffix.lower():
        case ".json":
            return json_records(path)
        case ".jsonl" | ".ndjson":
            return json_line_records(path)
        case ".html" | ".htm":
            return html_records(pages, zone)
    return table_records(path)
