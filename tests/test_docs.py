"""The docs' commands and SQL run, and their names and links are true."""

import json
import re
import shutil
import subprocess

import pytest

from signal_veto.settings import VARIABLES
from support.docs import blocks
from support.exchange import steady
from support.job import LONG, PAST, PROGRAM, ROOT

README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))
FOR_CONTRIBUTORS = ("scripts/", ".ci/run")


@pytest.fixture
def shell(job, exchange):
    """Runs a script in a home that has some history, and the files that the docs name."""
    if not shutil.which("sqlite3"):
        pytest.skip("the sqlite3 program is not installed")
    exchange.list("BTCUSDT", lambda minute: steady(92000 if minute % 600 else 94000, range_pct=0.05)(minute))
    short = LONG | {"direction": "short", "targets": 91000, "stoploss": 93000, "channel": "whales"}
    job.insert_all([short, short | {"published_at": PAST}, short | {"stoploss": "?"}])
    job.run("tick", status=1)
    post = "#BTC LONG\nEntry 92000\nTP 93000\nSL 91000"
    (job.home / "post.txt").write_text(post)
    (job.home / "result.json").write_text(
        json.dumps({"name": "c", "messages": [{"id": 1, "date": PAST, "text": post}]})
    )
    (job.home / "signals.csv").write_text("pair,side,time,tp,sl\nBTC,buy,2026-01-13 12:30,93000,91000\n")
    env = job.env | {"PATH": f"{PROGRAM.parent}:{job.env['PATH']}", "HOME": str(job.home)}
    return lambda *command: subprocess.run(command, cwd=job.home, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
@pytest.mark.slow
def test_commands_run(page, shell):
    for script in blocks(page, "sh"):
        if not any(word in script for word in FOR_CONTRIBUTORS):
            done = shell("bash", "-ec", script)
            assert (done.returncode, done.stderr) == (0, ""), (script, done.stdout)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sql")], ids=lambda page: page.name)
@pytest.mark.slow
def test_sql_runs_and_each_query_finds_something(page, shell):
    shell("signal-veto", "score")
    for statement in blocks(page, "sql"):
        done = shell("sqlite3", "-bail", "state/signals.db", statement)
        assert (done.returncode, bool(done.stdout)) == (0, statement.startswith("SELECT")), (statement, done.stderr)


def test_every_setting_and_view_column_is_documented(job):
    assert all(f"`{name}`" in (ROOT / "docs/settings.md").read_text() for name in VARIABLES)
    for view, page in (("verdicts", "inbox"), ("outcomes", "outcomes")):
        columns = job.values("SELECT name FROM pragma_table_info(?)", view)
        assert [name for name in columns if f"`{name}`" not in (ROOT / f"docs/{page}.md").read_text()] == []


def test_one_table_lists_every_command(job):
    listed = (ROOT / "docs/running.md").read_text().partition("## Commands")[2].partition("\n## ")[0]
    commands = re.findall(r"^    (\w+)", job.run("--help").stdout, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", listed)) == sorted(commands)


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in README.read_text()] == []


def anchors(page):
    """As GitHub makes them from headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)]+)", page.read_text())
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_the_pages_that_the_source_names_exist():
    source = "".join(path.read_text() for path in ROOT.glob("jobs/**/*.py"))
    assert [link for link in re.findall(r"docs/\w+\.md(?:#[\w-]+)?", source) if not leads_somewhere(link, README)] == []
