import json
from unittest.mock import Mock

import pytest
from policies import write_run

import crib_agents
from crib_agents.arena.roster import Entrant, with_checkpoints

FIELD = ("greedy", "random", "heuristic")


@pytest.mark.slow
def test_it_ranks_the_baselines_from_the_matches_that_evaluate_plays(crib):
    options = ("--games", 600, "--seed", 4, "--json")
    report = json.loads(crib("tournament", *FIELD, *options).out)
    assert [entry["agent"] for entry in report["ratings"]] == ["heuristic", "greedy", "random"]
    assert report["ratings"][0]["lead_over_next_ci"][0] > 0 and report["ratings"][2]["lead_over_next"] is None
    assert sum(entry["elo"] for entry in report["ratings"]) == pytest.approx(0, abs=1e-3)
    assert report["games"] == 1800
    assert report["results"][:2] == json.loads(crib("evaluate", *FIELD, *options).out)["results"]
    assert json.loads(crib("tournament", *FIELD, *options, "--workers", 2).out) == report


def test_an_anchor_is_rated_zero_and_the_others_by_their_lead_over_it(crib):
    free = crib_agents.tournament(FIELD, games=40).to_json()["ratings"]
    result = crib_agents.tournament(FIELD, games=40, anchor="greedy")
    best, anchor, _ = result.to_json()["ratings"]
    assert (anchor["agent"], anchor["elo"], anchor["elo_ci"]) == ("greedy", 0, [0, 0])
    assert (best["elo"], best["elo_ci"]) == (free[0]["lead_over_next"], free[0]["lead_over_next_ci"])
    assert result.ratings["heuristic"].value == best["elo"] and "greedy at 0" in result.to_markdown()
    status, _, err = crib("tournament", *FIELD, "--anchor", "gready")
    assert status == 2 and "anchor" in err and "'greedy'" in err


@pytest.mark.parametrize("form", ["markdown", "latex"])
def test_tables_for_a_paper_replace_an_earlier_report_but_not_a_users_text(crib, tmp_path, form):
    path = tmp_path / "table"
    command = ("tournament", *FIELD, f"--{form}", path, "--games")
    assert crib(*command, 2).status == crib(*command, 4).status == 0
    text = path.read_text("utf-8")
    assert text == getattr(crib_agents.tournament(FIELD, games=4), f"to_{form}")()
    for edited in (f"My paper\n{text}", f"{text}My paper\n"):
        path.write_text(edited, "utf-8")
        status, _, err = crib(*command, 2)
        assert status == 2 and "would replace" in err and path.read_text("utf-8") == edited


def test_precision_holds_for_every_match(crib):
    results = json.loads(crib("tournament", *FIELD, "--precision", 0.022, "--json").out)["results"]
    assert all(match["precision"]["reached"] for match in results)
    assert len({match["games"] for match in results}) == 1 and results[0]["games"] > 500


def test_cut_short_it_counts_only_the_blocks_that_every_match_has_played():
    reports, interrupt = [], Mock(side_effect=[None] * 5 + [KeyboardInterrupt])  # at the sixth block
    with pytest.raises(KeyboardInterrupt):
        crib_agents.tournament(FIELD, rules={"target": 10}, progress=interrupt, on_report=reports.append)
    whole = crib_agents.tournament(FIELD, rules={"target": 10}, games=500).to_json()
    assert [match["games"] for match in reports[0]["results"]] == [500] * 3
    assert reports == [whole | {"complete": False}]


def test_a_run_folder_stands_for_its_result_and_for_checkpoints_only_if_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = write_run(tmp_path / "run", 10, 20, 30, 40)

    def names(spec, most=None):
        return [entrant.name for entrant in with_checkpoints(Entrant.of(spec), most)]

    assert names("run/", 9) == ["run@10", "run@20", "run@30", "run"]  # the last checkpoint is the result
    assert names("run", 2) == ["run@10", "run@30", "run"]
    assert names("run") == names("run", 0) == ["run"]
    assert names("run+search") == ["run+search"]
    assert names("run/policy.safetensors") == ["run/policy.safetensors"]
    (run / "policy.safetensors").unlink()
    assert names("run", 9) == ["run@10", "run@20", "run@30", "run@40"]


@pytest.mark.slow
def test_a_run_gives_strength_against_steps(crib, tmp_path):
    run, page = write_run(tmp_path / "run", 10, 20, 30), tmp_path / "r.html"
    args = "tournament", run, "greedy", "--games", 20, "--json"
    assert [agent["steps"] for agent in json.loads(crib(*args).out)["agents"]] == [30, None]
    report = json.loads(crib(*args, "--checkpoints", 9, "--html", page).out)
    assert [agent["steps"] for agent in report["agents"]] == [10, 20, 30, None]
    assert len({agent["sha256"] for agent in report["agents"]}) == 4
    assert "training steps</text>" in page.read_text()


@pytest.mark.parametrize(("agents", "message"), [(["greedy"], "two agents"), (["greedy"] * 2, "2 times")])
def test_a_field_needs_two_different_agents(crib, agents, message):
    status, _, err = crib("tournament", *agents)
    assert status == 2 and message in err
