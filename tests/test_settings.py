"""Homes, settings and help."""

import subprocess

import pytest

from signal_veto.cli.parser import COMMANDS
from signal_veto.settings import VARIABLES, Settings, load_settings
from support.job import PROGRAM, ROOT, SHORT


@pytest.mark.parametrize(
    ("name", "value"),
    [("VETO_SOURCES", "kraken"), ("VETO_MIN_AVG_RANGE_PCT", "nan"), ("VETO_MIN_MOMENTUM_PCT", "low"),
     ("VETO_MODEL_TIMEOUT", "0"), ("VETO_FRESH_MINUTES", "-1"), ("VETO_OKX_URL", "okx.com"),
     ("OLLAMA_HOST", "host:port"),
     ("VETO_WEBHOOK_URL", "ftp://s3cr3t"), ("OLLAMA_API_KEY", "s3cr3t é"), ("VETO_MIN_MOMENTUM", "-2")],
)  # fmt: skip
def test_a_bad_setting_gets_one_line_that_names_it(job, name, value):
    job.env[name] = value
    (line,) = job.run("tick", status=2).stderr.splitlines()
    assert name in line
    assert "s3cr3t" not in line


def test_files_needs_its_folder(job):
    job.set(VETO_SOURCES="files")
    assert "VETO_CANDLES_DIR" in job.run("tick", status=2).stderr


def test_an_unknown_name_in_the_env_file_is_refused(job):
    job.set(VETO_LATE=5, MY_BOTS_TOKEN="x")
    assert "VETO_LATE: there is no such setting" in job.run("tick", status=2).stderr


@pytest.mark.parametrize(
    "line", ["VETO_MIN_MOMENTUM_PCT: -2", "VETO_MODEL", "=5", "  VETO_MODEL none", 'VETO_MODEL="none', "A='x' y"]
)
def test_a_broken_line_is_not_skipped_in_silence(job, line):
    (job.home / ".env").write_text(f'# mine\n\n{line}\nVETO_EXITS="even"\n')
    (said,) = job.run("status", status=2).stderr.splitlines()
    assert "line 3: write NAME=value" in said


def test_a_quoted_value_may_span_lines(tmp_path):
    (tmp_path / ".env").write_text("VETO_NOTIFY=\"json://a\n  json://b\"\n  # it's mine\nVETO_EXITS=even # don't\n")
    settings = load_settings(tmp_path / ".env", {})
    assert settings.notify == ("json://a", "json://b")
    assert settings.exits == "even"


def test_the_environment_beats_the_env_file(job):
    job.set(VETO_MIN_AVG_RANGE_PCT=0.01)
    job.env["VETO_MIN_AVG_RANGE_PCT"] = "1"
    job.insert(SHORT)
    job.run("tick")
    assert job.statuses() == ["skip"]


def test_an_env_file_as_windows_saves_it(tmp_path):
    (tmp_path / ".env").write_text('\ufeffVETO_MIN_MOMENTUM_PCT = -2,5 # mine\r\nexport OLLAMA_API_KEY="a${b}"\r\n')
    settings = load_settings(tmp_path / ".env", {})
    assert settings.min_momentum_pct == -2.5
    assert settings.ollama_api_key == "a${b}"


def test_the_example_lists_every_setting_with_its_default(tmp_path):
    lines = [line[2:] for line in (ROOT / ".env.example").read_text().splitlines() if "=" in line]
    (tmp_path / ".env").write_text("\n".join(lines))
    assert {line.split("=")[0] for line in lines} == set(VARIABLES)
    assert load_settings(tmp_path / ".env", {}).model_dump() == Settings().model_dump()


@pytest.mark.slow
def test_outside_a_home_nothing_is_created(tmp_path):
    done = subprocess.run([PROGRAM, "tick"], cwd=tmp_path, env={}, capture_output=True, text=True)
    assert done.returncode == 2
    assert list(tmp_path.iterdir()) == []
    assert "signal-veto init" in done.stderr


@pytest.mark.slow
def test_init_makes_a_home_and_keeps_its_settings(tmp_path):
    env = {"VETO_HOME": str(tmp_path / "a" / "b")}
    subprocess.run([PROGRAM, "init"], env=env, check=True)
    settings = tmp_path / "a/b/.env"
    assert settings.stat().st_mode & 0o777 == 0o600
    settings.write_text("VETO_MODEL=none\n")
    subprocess.run([PROGRAM, "init"], env=env, check=True)
    assert settings.read_text() == "VETO_MODEL=none\n"
    assert (tmp_path / "a/b/state/signals.db").exists()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.slow
def test_every_help_has_an_example(command):
    assert f"example:\n  signal-veto {command}" in subprocess.check_output([PROGRAM, command, "--help"], text=True)


def test_an_idle_tick_is_silent_and_loads_no_heavy_library(job, ollama, receiver):
    job.insert()
    job.run("tick")
    done = job.run("tick", patch="import atexit, sys; atexit.register(lambda: print(*sys.modules))")
    assert done.stderr == ""
    assert {"requests", "ollama", "numpy", "rich", "sqlite_utils"}.isdisjoint(done.stdout.split())


@pytest.mark.slow
def test_a_working_tick_loads_nothing_of_the_report(job, ollama):
    job.insert()
    done = job.run("tick", patch="import atexit, sys; atexit.register(lambda: print(*sys.modules))")
    assert {"jinja2", "signal_veto.outcomes"}.isdisjoint(done.stdout.split())
