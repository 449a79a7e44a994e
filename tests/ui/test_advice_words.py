from dataclasses import replace

from crib_agents import advise
from crib_agents.analysis.advice import Dissent
from crib_agents.ui.reasons import columns, sentences

KNOWN = {"starter": "JC", "discards": "JD QC"}
LEAD = {"dealer": False, "played": "", **KNOWN}


def preferring(move, cards, **setting):
    """Advice as it would be if `move` were clearly the best, so that no estimate decides what is tested."""
    advice = advise(cards, "greedy", **setting)
    options = [replace(option, equal=option.cards == tuple(move.split())) for option in advice.options]
    assert any(option.equal for option in options)
    return replace(
        advice, options=tuple(sorted(options, key=lambda o: not o.equal)), dissent=None, contrast=None
    )


def test_the_move_comes_first_and_then_what_qualifies_it():
    advice = preferring("4D", "4D 5H KD 8C", **LEAD)
    best, second, third, fourth = (replace(option, agent_choice=False) for option in advice.options)
    second, third = replace(second, cards=("8C",), equal=True), replace(third, cards=("KD",))
    options = best, second, replace(third, agent_choice=True), fourth
    advice = replace(
        advice, options=options, dissent=Dissent("ordinary", third, 0.06, 0.04, (0.05, 0.07), (0.03, 0.05))
    )
    move, _, *notes = sentences(advice, "Ann")
    assert [move, *notes] == [
        "Play 4♦.",
        "Too close to tell from it: 8♣.",
        "Against an ordinary player, play K♦ instead: that gains 6.0±1.0%, though it loses 4.0±1.0% against "
        "a strong one.",
        "Ann would play K♦.",
    ]


def test_a_gain_or_loss_too_small_to_print_is_not_printed():
    advice = preferring("4D", "4D 5H KD 8C", **LEAD)

    def said(gain, cost, against="ordinary"):
        dissent = Dissent(against, advice.options[1], gain, cost, (gain, gain), (cost, cost))
        return " ".join(sentences(replace(advice, dissent=dissent), "Ann"))

    assert "Against an ordinary" not in said(0.0004, 0.01)
    assert "gains 1.0%, and is too close to call against a strong one." in said(0.01, 0.0004)
    assert "very habits, but it loses 2.0% against an ordinary one." in said(0.01, 0.02, "strong")
    assert "very habits, but that may not hold against others." in said(0.01, 0.0004, "strong")


def test_skunks_join_a_hint_only_when_they_rank_it():
    def headings(score, brief):
        advice = advise("5H 5C 7D 8S 8H 2C", "greedy", score=score)
        return [column.heading for column in columns(advice, brief=brief)][4:]

    assert headings("0-0*", brief=True) == headings("110-110*", brief=False) == ["Win"]
    assert headings("0-0*", brief=False) == ["Win", "Points", "Skunk", "Skunked"]
    assert headings("84-118*", brief=True) == ["Win", "Points", "Skunked"]
