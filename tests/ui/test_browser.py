"""Whole games at `crib play --web`, in headless Chromium. CRIB_CHROMIUM names one that is not on PATH."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from ui.sitting import CRIB

from crib_env import read_records

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
LAPTOP = {"viewport": {"width": 1366, "height": 720}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
CORNER = {"x": 12, "y": 20}  # the part of a card that its neighbour leaves in view
PATIENCE = 60_000  # milliseconds

# What the page offers once it has stopped moving.
OFFER = """() => document.querySelector('#felt[aria-busy=false]') && (
    ['ask-review', 'throw', 'check', 'next'].find((id) => document.getElementById(id)) ?? 'lay')"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        path = os.environ.get("CRIB_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
        if path is None:
            pytest.skip(
                "No browser: put chromium on PATH, set CRIB_CHROMIUM, or run `playwright install chromium`."
            )
        expect.set_options(timeout=PATIENCE)
        with playwright.chromium.launch(executable_path=path, args=OFFLINE) as browser:
            yield browser


@pytest.fixture
def sit(browser):
    """Start the real program and open its page, set to play without pauses."""
    troubles = []
    with ExitStack() as stack:

        def sit(device, *args):
            command = [*CRIB, "play", "--web", "--port", "0", *args]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(server.terminate)
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
            assert url.startswith("http://127.0.0.1:")
            page = stack.enter_context(browser.new_context(reduced_motion="reduce", **device)).new_page()
            page.set_default_timeout(PATIENCE)
            page.on("pageerror", lambda error: troubles.append(error))
            page.on("console", lambda message: troubles.append(message.text))
            page.on("request", lambda request: request.url.startswith(url) or troubles.append(request.url))
            page.goto(url)
            page.click("#open-options")
            page.select_option("[name=pace]", "0")
            page.get_by_role("button", name="Done").click()
            return page

        yield sit
    assert troubles == []


def offer(page):
    offered = page.wait_for_function(OFFER).json_value()
    assert page.locator("#notice").is_hidden()
    return offered


def cards(page, selector):
    return page.eval_on_selector_all(selector, "(all) => all.map((card) => card.dataset.card)")


def picture(page):
    return page.inner_text("#felt"), cards(page, "#felt [data-card]"), page.inner_text("aside")


def assert_ends_as_saved(page, games):
    [saved] = games.glob("*.jsonl")
    game = next(read_records(saved)).replay()
    assert game.winner is not None
    assert tuple(int(page.inner_text(f"#score-{seat}")) for seat in (0, 1)) == game.scores
    assert f"{max(game.scores)} to {min(game.scores)}" in page.inner_text("#call")
    assert page.inner_text("#chance-now") == ("0%" if game.winner else "100%")


def test_a_whole_game_by_mouse_with_hints_reloads_and_a_review(sit, games):
    page, seen, pegs = sit(LAPTOP, "greedy", "--seed", "1", "--rules", "short"), set(), []
    assert cards(page, "#pile .card") == ["KH", "5D"]
    assert page.locator("#board .skunk").count() == 1
    while (offered := offer(page)) != "ask-review":
        moment = offered, page.locator(".phrase").count() > 1
        if moment not in seen:
            seen.add(moment)
            before = picture(page)
            page.reload()
            assert (offer(page), picture(page)) == (offered, before)
        if offered == "throw":
            page.click("#ask-hint")
            expect(page.locator("#hint tbody tr")).to_have_count(15)
            page.click("#hint tbody tr")
            assert cards(page, "[aria-pressed=true].card") == cards(page, ".advised") != []
            page.click("#throw")
        elif offered == "lay":
            page.click("#hand [aria-disabled=false]")
        else:
            if moment[1]:
                page.locator(".phrase").last.hover()
                assert page.locator(".picked").count() == page.locator(".phrase:last-child .inline").count()
                assert page.locator(".picked, .dimmed").count() == 5
            page.click("#next")
        holes = page.eval_on_selector_all(".peg.seat-0", "(all) => all.map((peg) => +peg.dataset.hole)")
        pegs.append(holes.index(max(holes)))
    assert len(seen) == 4
    assert set(pegs) == {0, 1}  # each peg has been in front
    assert_ends_as_saved(page, games)

    page.click("#ask-review")
    expect(page.locator("#review")).to_contain_text("Luck")
    assert page.locator("#decisions li").count() >= 5
    page.get_by_role("button", name="Close").click()
    page.click("#next")
    expect(page.locator("#standing")).to_contain_text("Game points")


def test_a_whole_game_by_touch_fits_a_phone_against_a_chosen_opponent(sit, games):
    page = sit(PHONE, "greedy", "--rules", "target=25")
    page.tap("#open-new")
    page.select_option("[name=opponent]", "random")
    page.select_option("[name=goal]", "3")
    page.get_by_role("button", name="Start").tap()
    expect(page.locator("#standing")).to_have_text("Match to 3: you 0, Random 0.")
    while (offered := offer(page)) != "ask-review":
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        if offered == "throw":
            expect(page.locator("#throw")).to_be_in_viewport(ratio=1)
            for place in (0, 5):
                page.locator("#hand .card").nth(place).tap(position=CORNER)
        if offered == "lay":
            page.tap("#hand [aria-disabled=false]", position=CORNER)
        else:
            page.tap(f"#{offered}")
    assert_ends_as_saved(page, games)


def test_a_whole_game_by_keyboard_counting_your_own_hands(sit, games):
    page, verdicts = sit(LAPTOP, "greedy", "--seed", "2", "--rules", "target=31", "--count"), []
    expect(page.locator("#felt")).to_be_focused()
    while (offered := offer(page)) != "ask-review":
        if offered == "throw":
            page.keyboard.type(
                "".join(card[0] for card in cards(page, "#hand .card")[-2:]).replace("T", "10")
            )
        elif offered == "lay":
            page.keyboard.press("ArrowRight")
        elif offered == "check":
            assert page.locator(".phrase").count() == 0
            page.keyboard.type("0")
        page.keyboard.press("Enter")
        if offered == "check":
            expect(page.locator("#claim")).to_have_count(0)
            verdicts.append(page.inner_text("#prompt"))
    assert any("You missed" in verdict for verdict in verdicts)
    assert_ends_as_saved(page, games)
