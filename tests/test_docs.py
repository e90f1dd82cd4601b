"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from riftwatch.sinks.folder import read_metrics

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_guide_leads_to_a_report(riftwatch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [*blocks("guide.md", "csv"), *blocks("guide.md", "toml")]
    for name, text in zip(("candidates.csv", "events.csv", "riftwatch.toml"), files, strict=True):
        Path(name).write_text(text, encoding="utf-8")
    for line in blocks("guide.md", "sh")[0].splitlines():
        assert riftwatch(*shlex.split(line)[1:]).exit_code == 0
    assert "spring-2027" in Path("results/report.html").read_text(encoding="utf-8")
    accounts = read_metrics(Path("results")).filter(metric="topic_accounts", topic="climate")
    assert accounts["value"].to_list() == [3, 3]


def test_the_python_examples_run():
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert len(names["snapshots"]) == 3
    assert names["snapshot"].value("camps", topic="immigration") == 2
    assert len(names["graph"]) == len(names["election"].roster.members)


def test_the_metrics_page_is_current():
    printed = subprocess.check_output([sys.executable, ROOT / "docs/metrics.py"], text=True)
    assert (ROOT / "docs/metrics.md").read_text(encoding="utf-8") == printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def test_each_public_class_name_has_one_meaning():
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("riftwatch/**/*.py"))
    names = Counter(re.findall(r"(?m)^class ([A-Z]\w*)", source))
    assert names["Monitor"] == max(names.values()) == 1, names.most_common(3)
