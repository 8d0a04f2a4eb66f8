"""A disk that a test can really fill."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support.provided import provided


@contextmanager
def small_disk(folder, size):
    """Put the folder, with what it holds, on a tmpfs of that size."""
    provided("SYSTEM")
    saved = shutil.copytree(folder, folder.with_name("saved"))
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]).returncode:
        pytest.skip("this machine does not allow mounts")
    try:
        shutil.copytree(saved, folder, dirs_exist_ok=True)
        yield
    finally:
        subprocess.run(["umount", folder], check=True)
