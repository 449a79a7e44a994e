import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from crib_agents.arena import reports
from crib_agents.arena.page import html_text
from crib_agents.arena.reports import as_text, csv_text, print_report
from crib_agents.arena.tables import latex_report, markdown_report, percent

STORED = (Path(__file__).parents[1] / "fixtures" / "report-format-1.json").read_text()
ARGS = ("tournament", "greedy", "random", "heuristic", "--games", 200, "--seed", 7, "--rules", "traditional")
ODD_NAME = '=<script>[/b]$^$"é\x1b'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


def by_label(table):
    return {label: cells for label, *cells in table.rows}


@pytest.fixture
def report():
    return json.loads(STORED)


@pytest.fixture
def odd_report():
    return json.loads(STORED.replace('"greedy"', json.dumps(ODD_NAME)))


def test_todays_report_keeps_every_key_and_the_deals_of_the_stored_one(crib, report):
    today = json.loads(crib(*ARGS, "--json").out)
    assert today.keys() >= report.keys() and today["format"] == report["format"]
    for key in ("agents", "results", "ratings"):
        assert today[key][0].keys() >= report[key][0].keys()
    assert today["results"][0]["margins"] == report["results"][0]["margins"]


def test_every_form_states_agents_rules_seed_games_and_versions(crib, tmp_path):
    html, sheet = tmp_path / "r.html", tmp_path / "r.csv"
    out = crib(*ARGS, "--html", html, "--csv", sheet).out
    for text in (out, Page(html.read_text()).text):
        for fact in ("heuristic", "traditional", "seed 7", "600 games", "cribbage-rl 0.", "numba"):
            assert fact in text
    rows = list(csv.DictReader(io.StringIO(sheet.read_text())))
    assert len(rows) == 3 and rows[0]["versions"].startswith("cribbage-rl 0.")
    facts = [rows[0][key] for key in ("agent", "opponent", "rules", "seed", "games")]
    assert facts == ["greedy", "random", "traditional", "7", "200"]


def test_the_spreadsheet_holds_the_reports_numbers(report):
    row, match = next(csv.DictReader(io.StringIO(csv_text(report)))), report["results"][0]
    assert [float(row[f"margin{end}"]) for end in ("", "_low", "_high")] == [
        match["margin"],
        *match["margin_ci"],
    ]
    assert float(row["opponent_elo"]) == report["ratings"][-1]["elo"]


def test_the_opponents_figures_are_the_agents_seen_from_the_other_side(report):
    match = report["results"][1] | {"first_pone_win_rate": 0.2, "first_pone_win_rate_ci": [0.1, 0.25]}
    assert by_label(reports.match_table(match))["  as first dealer"][1] == ("80.0%", "75.0 to 90.0")
    cross = by_label(reports.cross_table(report))
    assert cross["2. greedy"][0].value == f"{match['win_rate']:.1%}"
    assert cross["1. heuristic"][1].value == f"{1 - match['win_rate']:.1%}"


@pytest.mark.slow
def test_the_page_is_self_contained_and_repeatable(report):
    html = html_text(report)
    page = Page(html)
    assert page.tags.count("svg") == 3 and all(link.startswith("#") for link in page.links)
    assert all(title in page.text for title in ("Ratings", "Cross table", "Margins", "Points by source"))
    assert html == html_text(report)


def test_a_name_stays_text_in_every_form(odd_report, capsys):
    shown = ODD_NAME.replace("\x1b", r"\x1b")
    html = html_text(odd_report)
    assert "script" not in Page(html).tags and "\x1b" not in html
    assert all(
        shown in Page(svg.split("</svg>")[0]).text for svg in ["<svg" + s for s in html.split("<svg")[1:]]
    )
    print_report(odd_report)
    assert shown in (out := capsys.readouterr().out) and "\x1b" not in out
    sheet = csv_text(odd_report)
    assert sheet[0] == "\ufeff" and next(csv.DictReader(io.StringIO(sheet[1:])))["agent"] == f"'{shown}"


def test_markdown_and_latex_hold_the_ratings_and_keep_a_name_as_text(odd_report):
    tables, worst = reports.tournament_tables(odd_report), odd_report["ratings"][-1]
    tokens = MarkdownIt().enable("table").parse(markdown_report(tables))
    texts = ["".join(part.content for part in token.children) for token in tokens if token.children]
    assert f"2. {ODD_NAME[:-1]}\\x1b" in texts and "Cross table" in texts
    assert "{elo:.0f} ({elo_ci[0]:.0f} to {elo_ci[1]:.0f})".format(**worst) in texts
    latex = latex_report(tables)
    assert f"$-${-worst['elo']:.0f}" in latex and r"\textless{}script\textgreater{}{[}/b]\$" in latex
    assert latex.count("seed 7") == latex.count(r"\caption") == 2 and not re.search(r"[^\\\n]%", latex)


def test_only_names_that_a_spreadsheet_would_convert_are_marked_as_text():
    for name in ("=1+1", "+a", "-a", "@a", " =a", "007", "1e5", "3-4", ".5", "TRUE", "mar1", "Dec-25"):
        assert as_text(name) == f"'{name}"
    for name in ("champion+search", "runs/1", "../run", "/tmp/run", "cmd:./bot", "marvin", "été"):
        assert as_text(name) == name


def test_tables_fit_eighty_columns(report, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_report(json.loads(STORED.replace("greedy", "runs/a-long-name/" * 3)))
    lines = capsys.readouterr().out.splitlines()
    assert max(len(line) for line in lines if " against " not in line) <= 80
    assert sum(percent(report["results"][1], "win_rate").interval in line for line in lines) >= 2
