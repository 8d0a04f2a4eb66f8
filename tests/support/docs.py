import re


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def assert_shows(shown, printed):
    """Each line that a page shows is printed, in order. Figures and times may differ, and "…" stands for any text."""
    rest = map(_without_figures, printed.splitlines())
    for line in map(_without_figures, shown.splitlines()):
        if line.strip("…"):
            pattern = ".*".join(re.escape(part.strip()) for part in line.split("…"))
            assert any(re.fullmatch(pattern, each) for each in rest), f"{line!r} is shown, but is not in\n{printed}"


def _without_figures(line):
    line = re.sub(r"\d\d \w{3} \d\d:\d\d", "0", line)
    return " ".join(re.sub(r"[-+]?\d(?:[\d,.]*\d)?", "0", line).split())
