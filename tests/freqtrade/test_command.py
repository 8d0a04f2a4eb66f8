"""`signal-veto freqtrade`, which needs no freqtrade."""

import ast
import json
import shlex
import sys

from support.job import Job


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_writes_a_private_dry_run_and_prints_commands_to_paste(job, tmp_path):
    folder = tmp_path / "new" / "it's my böt"
    printed = job.run("freqtrade", "new/it's my böt", cwd=tmp_path).stdout
    config = json.loads((folder / "config.json").read_bytes())
    assert (config["dry_run"], config["trading_mode"], config["margin_mode"]) == (True, "futures", "isolated")
    assert config["signal_veto"] == {"database": str(job.database), "risk_pct": 1}
    assert (folder / "config.json").stat().st_mode & 0o777 == 0o600
    commands = [shlex.split(line) for line in printed.splitlines() if line.startswith("  ")]
    assert commands[:3] == [
        ["python3", "-m", "venv", f"{folder}/.venv"],
        [f"{folder}/.venv/bin/pip", "install", "freqtrade==2026.9"],
        [f"{folder}/.venv/bin/freqtrade", "trade", "--userdir", str(folder), "-c", f"{folder}/config.json"],
    ]

    files = list(folder.glob("strategies/*.py"))
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_text()))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    outside = {name.split(".")[0] for name in imported} - sys.stdlib_module_names - {path.stem for path in files}
    assert outside == {"freqtrade", "pandas"}


def test_it_keeps_edits_and_renews_only_a_strategy_that_has_none(job, tmp_path):
    folder, old = tmp_path / "bot", tmp_path / "old" / "strategies"
    old.mkdir(parents=True)
    (old.parent / "config.json").write_text('{"signal_veto": {}}')
    for name in ("SignalVeto.py", "veto_trade.py"):
        (old / name).write_text(f"# an older {name}")
    as_older = f"import pathlib, signal_veto.freqtrade.folder as f; f._TEMPLATE = pathlib.Path({str(old.parent)!r})"
    job.run("freqtrade", folder, patch=as_older)
    with (folder / "config.json").open("a") as config:
        config.write("// my note")
    (folder / "strategies/SignalVeto.py").write_text("# mine")
    before = {name: content for name, content in contents(folder).items() if name.suffix in (".py", ".json")}

    assert "since you edited SignalVeto.py." in job.run("freqtrade", folder).stdout
    assert before.items() <= contents(folder).items()

    (folder / "strategies/SignalVeto.py").unlink()
    assert "Kept your" in job.run("freqtrade", folder).stdout
    assert "class Signal:" in (folder / "strategies/veto_trade.py").read_text()
    assert (folder / "config.json").read_text().endswith("// my note")


def test_it_refuses_another_homes_folder_and_a_file(job, tmp_path):
    Job(tmp_path / "other").run("freqtrade", tmp_path / "bot")
    before = contents(tmp_path / "bot")
    assert "would not trade this home" in job.run("freqtrade", tmp_path / "bot", status=1).stderr
    assert contents(tmp_path / "bot") == before
    assert "Not a directory" in job.run("freqtrade", tmp_path / "bot/config.json", status=1).stderr
