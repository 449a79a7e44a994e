"""The web table in headless Chromium. CRIB_CHROMIUM names one that is not on PATH."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from threading import Thread

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from ui.sitting import CRIB, dealt_game, example_game, match_at, new_match, play_game

from crib_agents.ui.match import resume
from crib_agents.ui.web import listen, make_app
from crib_agents.ui.web.table import WebTable
from crib_agents.ui.words import MAX_NAME
from crib_env import read_records

pytestmark = pytest.mark.slow

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
DEVICES = {
    "laptop": {"viewport": {"width": 1366, "height": 720}},
    "phone": {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True},
}
CORNER = {"x": 12, "y": 20}  # the part of a card that its neighbour leaves in view
PATIENCE = 60_000  # milliseconds
COARSE = 0.25  # device pixels to one of CSS: the same layout, with far less to paint

# Named in the address: "instant" is that pace, and with "quick" the page never waits out a double press.
SHORTCUTS = """{
    if (location.search.includes("instant")) localStorage.setItem("crib-options-1", '{"pace": 0}');
    let now = 0;
    if (location.search.includes("quick")) performance.now = () => (now += 1000);
}"""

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


@pytest.fixture(scope="module")
def tab(browser):
    """One page for each device, since a new one costs more than most tests."""

    @cache
    def tab(device):
        context = browser.new_context(reduced_motion="reduce", device_scale_factor=COARSE, **DEVICES[device])
        context.set_default_timeout(PATIENCE)
        context.add_init_script(SHORTCUTS)
        return context.new_page()

    return tab


class Visit:
    """A page that may raise no error, and ask for nothing but the table at `url`."""

    def __init__(self, tab, device, url):
        self.page, self.device, self.troubles = tab(device), device, []
        self.logged = []  # such as a file that is missing, or a request that is refused
        self.listeners = {
            "pageerror": lambda error: self.troubles.append(error),
            "request": lambda request: request.url.startswith(url) or self.troubles.append(request.url),
            "console": lambda message: self.logged.append(message.text),
        }

    def __enter__(self):
        for event, listener in self.listeners.items():
            self.page.on(event, listener)
        return self

    def __exit__(self, *_):
        for event, listener in self.listeners.items():
            self.page.remove_listener(event, listener)
        self.page.unroute_all()
        self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.page.set_viewport_size(DEVICES[self.device]["viewport"])
        assert self.troubles == []


class Room:
    """A server in this process whose table can be replaced, and a page that plays there without pauses."""

    def __init__(self, tab, stack, url):
        self.url, self.visit = url, None
        self._begin = lambda device: stack.enter_context(Visit(tab, device, url))

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)

    def serve(self, match):
        self.app = make_app(WebTable(match), "127.0.0.1")

    def open(self, match, device="phone", shortcut=""):
        self.serve(match)
        self.visit = self.visit or self._begin(device)
        self.visit.page.goto(f"{self.url}?instant&{shortcut}")
        offer(self.visit.page)
        return self.visit.page


@pytest.fixture
def room(tab):
    with listen("127.0.0.1", 0) as listener, ExitStack() as stack:
        room = Room(tab, stack, f"http://127.0.0.1:{listener.getsockname()[1]}/")
        server = uvicorn.Server(uvicorn.Config(room, log_level="warning", lifespan="off"))
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        yield room


@pytest.fixture
def program(tab):
    """The page of the real program."""
    command = [*CRIB, "play", "greedy", "--web", "--port=0", "--seed=2", "--rules", "target=31", "--count"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ExitStack() as stack:
        stack.callback(server.terminate)
        url = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        assert url.startswith("http://127.0.0.1:")
        visit = stack.enter_context(Visit(tab, "laptop", url))
        visit.page.goto(f"{url}?quick")
        offer(visit.page)
        yield visit.page
    assert visit.logged == []


def offer(page):
    offered = page.wait_for_function(OFFER).json_value()
    assert page.locator("#notice").is_hidden() or page.inner_text("#notice").startswith("This is your game")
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
    assert page.inner_text("#chance-now") == ("0.0%" if game.winner else "100.0%")


def test_a_whole_game_by_mouse_with_hints_reloads_and_a_review(room, games):
    page = room.open(new_match(games / "m.jsonl", rules={"target": 41}), "laptop", "quick")
    seen, pegs = set(), []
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
            expect(page.locator("#hint .meanings")).to_be_in_viewport(ratio=1)
            page.click("#hint .more")
            expect(page.locator("#hint tbody tr:visible")).to_have_count(15)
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
    assert room.visit.logged == []


def test_a_whole_game_by_touch_fits_a_phone_against_a_chosen_opponent(room, games):
    page = room.open(new_match(games / "m.jsonl", rules={"target": 25}), "phone", "quick")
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
    assert room.visit.logged == []


def test_a_whole_game_by_keyboard_counting_your_own_hands(program, games):
    page, verdicts = program, []
    page.click("#open-options")
    page.select_option("[name=pace]", "0")
    page.get_by_role("button", name="Done").click()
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


def resize(page, width, height):
    """The page draws its board afresh in the frame after a turn of the screen."""
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def in_view(page, selector):
    """The box of an element that lies wholly on the screen, with the page not scrolled."""
    box, screen = page.locator(selector).first.bounding_box(), page.viewport_size
    assert page.evaluate("[scrollX, scrollY, innerWidth]") == [0, 0, screen["width"]]
    assert min(box["x"], box["y"]) >= 0, selector
    assert box["x"] + box["width"] <= screen["width"] + 1, selector
    assert box["y"] + box["height"] <= screen["height"] + 1, selector
    return box


def tap(page, selector, down=0.5):
    """As a finger does: whatever is uppermost at that place gets the tap."""
    box = in_view(page, selector)
    page.touchscreen.tap(box["x"] + box["width"] / 3, box["y"] + box["height"] * down)


def test_small_screens_show_the_hand_the_hint_and_the_scores_without_scrolling(room, games):
    match = new_match(games / "m.jsonl", rules="standard", goal=7, opponent="champion+search")
    match.go_on()
    page = room.open(match)
    for width, height in (750, 342), (863, 360), (667, 375), (360, 640), (320, 568), (1024, 768):
        resize(page, width, height)
        tap(page, "#ask-hint")
        expect(page.locator("#hint")).to_be_visible()
        expect(page.locator("#hint p").first).to_be_in_viewport(ratio=1)
        for place, card in enumerate(match.view.hand):
            tap(page, f"#hand [data-card='{card}']", down=(0.1, 0.9)[place % 2])
            assert card in cards(page, "[aria-pressed=true].card")
        tap(page, "#hint .close")
        expect(page.locator("#hint")).to_be_hidden()
        for selector in ("#throw", "#score-0", "#score-1", "#board", "#standing", "#open-new"):
            in_view(page, selector)
        assert in_view(page, "#open-new")["y"] == in_view(page, "#open-games")["y"]
        assert page.eval_on_selector("#standing", "(p) => p.scrollWidth <= p.clientWidth")
        size = "(text) => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a"
        assert page.eval_on_selector("#board .number", size) >= 10
        assert page.locator("#log").bounding_box()["height"] > 150


# The labels of the board that a peg would touch, were it in any of the holes.
TOUCHED_LABELS = """() => {
    const reach = document.querySelector('.peg circle').r.baseVal.value + 3.5;  // with outline and shadow
    const holes = [...document.querySelectorAll('.hole')];
    return [...document.querySelectorAll('#board .number')].filter((label) => {
        const high = parseFloat(getComputedStyle(label).fontSize) * 0.8 / 2;  // digits fill 0.8 of the size
        const wide = label.getComputedTextLength() / 2;
        const toLabel = label.transform.baseVal.consolidate().matrix.inverse();
        return holes.some((hole) => {
            const centre = new DOMPoint(hole.cx.baseVal.value, hole.cy.baseVal.value);
            const {x, y} = centre.matrixTransform(toLabel);
            return Math.hypot(Math.max(Math.abs(x) - wide, 0), Math.max(Math.abs(y) - high, 0)) < reach;
        });
    }).map((label) => label.textContent);
}"""

# Those of the elements that are partly off the screen, or that have something else over their top or foot.
COVERED = """(all) => all.filter((element) => {
    const {left, right, top, bottom, width} = element.getBoundingClientRect();
    const seen = (y) => element.contains(document.elementFromPoint(left + width * 0.3, y));
    return left < 0 || right > innerWidth || !seen(top + 8) || !seen(bottom - 8);
}).map((element) => element.ariaLabel ?? element.textContent)"""


def test_on_phones_nothing_is_covered_or_cut_off(room, games):
    def check(selector, count):
        for width, height in (320, 568), (375, 667), (667, 375), (750, 342):
            resize(page, width, height)
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert page.locator(selector).count() == count
            assert page.eval_on_selector_all(selector, COVERED) == [], (width, height)
            assert page.evaluate(TOUCHED_LABELS) == [], (width, height)

    plays = ["7H", "TC", "7D", "KD", "8C", "QD", "8S", "QC"]
    twenty_four = dealt_game("7H 7D 8C 8S AS 2S", "TC KD QD QC 2H 3H", "9S", plays, first_dealer=1)
    page = room.open(match_at(twenty_four, games / "a.jsonl", goal=7))
    check(".phrase, #next", 11)

    room.open(match_at(example_game(laid=3), games / "b.jsonl", goal=7))
    page.tap("#ask-hint")
    expect(page.locator("#hint")).to_be_visible()
    check("#felt [data-card], #hint .lead", 8)
    for dialog, parts in ("new", 3), ("options", 1):
        page.tap(f"#open-{dialog}")
        check("dialog[open] footer > *", parts)
        page.keyboard.press("Escape")

    heels = dealt_game("2H 3H 4H 5H 6H 7H", "2C 3C 4C 5C 6C 7C", "JD", [], first_dealer=1, scores=(52, 120))
    lost = match_at(heels, games / "c.jsonl", goal=3)
    lost.opponent = replace(lost.opponent, spec="champion+search")
    room.open(lost)
    check("#actions button", 2)
    resize(page, 320, 568)
    button, felt = in_view(page, "#next"), page.locator("#felt").bounding_box()
    assert button["x"] + button["width"] < felt["x"] + felt["width"]
    hand = in_view(page, "#hand")
    assert hand["y"] + hand["height"] <= button["y"]


def test_the_page_shows_one_chance_and_follows_the_opponent_chosen_in_the_options(room, games):
    page, seen = room.open(match_at(example_game(laid=1), games / "m.jsonl"), "laptop"), set()
    page.click("#ask-hint")
    for against in "strong", "ordinary":
        expect(page.locator("#hint .meanings")).to_contain_text(against)
        seen.add(chance := page.inner_text("#chance-now"))
        assert chance == page.inner_text("#hint tbody tr:first-child td:last-child")
        if against == "strong":
            page.click("#open-options")
            page.select_option("[name=against]", "ordinary")
    assert len(seen) == 2


def test_a_position_is_tapped_in_on_a_phone_and_kept_in_the_address(room, games):
    page = room.open(new_match(games / "m.jsonl"))
    page.get_by_role("link", name="Advice").tap()
    for typed, left in (
        ("555j10h", "555j"),
        ("H5♣10", "H5"),
        ("4, Jack", "4,"),
        ("5♥\ufe0fK♠\ufe0f", "5♥\ufe0f"),
    ):
        page.fill("[name=cards]", typed)
        page.locator("#picker .erase").tap()
        assert page.input_value("[name=cards]") == left
    page.fill("[name=cards]", "5H 5C 5D 2 9")
    for key in "Q", "Take back", "J", "♠":
        page.locator("#picker button", has_text=key).tap()
    page.fill("[name=score]", "30-40*")
    page.get_by_role("button", name="Advise").tap()
    for reloaded in False, True:
        expect(page.locator("#advice .lead")).to_be_in_viewport(ratio=1)
        assert page.inner_text("#advice .lead b").replace("\ufe0e", "") == "Throw 29"
        assert "2 5♣ 5♦ 5♥ 9 J♠ as pone, with 30 against 40." in page.inner_text("#advice")
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        if not reloaded:
            page.reload()
    assert room.visit.logged == []
    page.fill("[name=played]", "K")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("1 to 4 cards")

    page.goto(f"{room.url}position.html?cards=4C+KD+9H+2C&dealer=false&made=9H")  # as Why? does
    expect(page.locator("#advice .made")).to_contain_text("9♥")
    page.fill("[name=cards]", "4C KD 9H 3C")
    page.keyboard.press("Enter")
    expect(page.locator("#advice tbody")).to_contain_text("3♣")
    assert page.locator("#advice .made").count() == 0
    page.tap("#clear")
    assert page.inner_text("#advice").startswith("Type cards or tap them.")
    assert page.url == f"{room.url}position.html"


def test_a_second_press_does_not_land_on_the_button_that_replaces_the_first(room, games):
    out_with_the_crib = example_game(scores=(121 - example_game().scores[0], 90))
    match_at(out_with_the_crib, games / "m.jsonl").save()
    page = room.open(resume(games / "m.jsonl", None, even_finished=True))
    box = page.locator("#next").bounding_box()
    page.mouse.dblclick(box["x"] + 20, box["y"] + 20)
    offer(page)
    assert (page.inner_text("#count"), page.evaluate("String(getSelection())")) == ("Your hand", "")

    page.tap("#open-new")
    assert "in the middle of a deal" in page.inner_text("#leaving")
    page.keyboard.press("Escape")
    page.tap("#open-games")
    expect(page.locator("#games")).to_contain_text("Unfinished 118-")
    page.keyboard.press("Escape")
    expect(page.locator("#felt")).to_be_focused()

    for _ in range(3):  # held down
        page.keyboard.down("Enter")
        offer(page)
    page.keyboard.up("Enter")
    assert page.inner_text("#count") == "Your crib"
    page.dblclick("#next")
    assert offer(page) == "ask-review"

    # The browser numbers clicks that come within its own time for a double click, which is longer than ours.
    room.open(match_at(example_game(), games / "n.jsonl"))
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    for number, title in enumerate(["Your hand", "Your crib"], 1):
        page.mouse.down(click_count=number)
        page.mouse.up(click_count=number)
        offer(page)
        assert page.inner_text("#count") == title


def test_a_31_stays_in_view_and_a_refused_key_lays_no_other_card(room, games):
    plays = ["TC", "6H", "4D", "5C", "6D"]
    page = room.open(match_at(dealt_game("6H 5C KD KH AS 2S", "TC 4D 6D QC 2H 3H", "9S", plays), games / "a"))
    assert "Ended at 31" in page.inner_text("#count")

    match = match_at(
        dealt_game("AH 9C KD 2H AS 2S", "TC 9D 6D QC 2D 3H", "9S", ["TC", "9C", "9D"]), games / "b"
    )
    room.open(match)
    assert cards(page, ".picked") == ["9C", "9D"]
    for key, why in ("K", "past 31"), ("7", "hold no 7"):
        page.keyboard.type(f"A{key}\n")
        expect(page.locator("#notice")).to_contain_text(f"{why}. Choose another")
    assert match.view.hand == ("AH", "2H", "KD")
    page.keyboard.type("A")
    assert page.locator("#notice").is_hidden()
    tap(page, "#hand [data-card=KD]")
    assert page.locator("#notice").is_visible()
    tap(page, "#hand [data-card=AH]")
    assert page.locator("#notice").is_hidden()


def test_the_page_outlives_a_restart_a_slow_reply_and_a_lost_one(room, games):
    match = match_at(example_game(laid=1), games / "m.jsonl")
    match.save()
    page, held = room.open(match), []
    room.serve(match := resume(match.file.path, None))
    page.tap("#ask-hint")
    expect(page.locator("#hint")).to_be_visible()

    page.route("**/api/move", lambda route: held.append(route))
    page.tap("#hand [data-card=KD]")
    expect(page.locator("#waiting")).to_be_visible()
    assert held[0].fetch().ok
    held[0].abort()
    assert offer(page) == "lay"
    assert cards(page, "#hand .card") == list(match.view.hand) == ["2D", "5C", "5H"]
    expect(page.locator("#waiting")).to_be_hidden()

    page.route("**/api/**", lambda route: route.abort())
    page.tap("#hand [data-card='2D']")
    expect(page.locator("#prompt")).to_contain_text(f"crib play --web --resume --record {match.file.path}")


def test_reviews_name_their_game_and_open_at_the_top_and_leaving_a_match_warns(room, games):
    match = new_match(games / "m.jsonl", goal=9)
    play_game(match)
    page = room.open(match)
    for _ in range(2):
        page.tap("#ask-review")
        expect(page.locator("#review-title")).to_contain_text("Greedy")
        expect(page.locator("#review")).to_be_visible()
        assert page.eval_on_selector("#review", "(d) => [d.scrollTop, (d.scrollTop = 300, d.scrollTop)]") == [
            0,
            300,
        ]
        page.get_by_role("button", name="Close").tap()
    page.tap("#open-games")
    page.tap("#ask-totals")
    expect(page.locator("#totals")).to_contain_text("Pegging as pone")
    page.tap("#games button")
    expect(page.locator("#review")).to_be_visible()
    for _ in range(2):
        page.keyboard.press("Escape")
    page.tap("#open-new")
    expect(page.locator("#leaving")).to_contain_text(f"leaves your match unfinished. {match.standing.words}")


@pytest.mark.parametrize("how", ["mouse", "touch", "keyboard"])
def test_the_second_half_of_a_double_press_does_not_fall_through_a_dialog(room, games, how):
    def press(selector):
        """Twice, with the page's clock stopped, so that a slow machine cannot part the two."""
        page.evaluate("() => { const later = performance.now() + 1000; performance.now = () => later; }")
        box = page.locator(selector).bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.evaluate("clicks.length = 0")
        if how == "mouse":
            page.mouse.dblclick(x, y)
        elif how == "touch":
            page.touchscreen.tap(x, y)
            page.touchscreen.tap(x - 6, y + 3)
        else:
            page.focus(selector)
            page.keyboard.type("\n\n")
        assert page.evaluate("clicks") == [page.text_content(selector)]

    match = match_at(example_game(laid=7), games / "m.jsonl")  # so Enter would lay the last card
    page = room.open(match)
    page.evaluate(
        "clicks = [], document.body.addEventListener('click', (e) => clicks.push(e.target.textContent))"
    )
    for opener, closer in (
        ("#open-new", "#new-game [data-close]"),
        ("#open-options", "#options .primary"),
    ):
        press(opener)
        expect(page.locator("dialog[open]")).to_be_visible()
        press(closer)
        expect(page.locator("dialog[open]")).to_have_count(0)
    for opener, closer in ("#open-games", "#past [data-close]"), ("#ask-hint", "#hint .close"):
        page.tap(opener)
        expect(page.locator(closer)).to_be_visible()
        press(closer)
    assert match.view.hand == ("5C",)
    page.tap("#hand .card")  # a press elsewhere counts at once
    expect(page.locator("#count")).to_have_text("Greedy's hand")


def test_a_late_reply_does_not_disturb_what_the_page_has_gone_on_to(room, games):
    def deliver(route):
        with page.expect_request_finished(lambda request: request == route.request):
            route.fulfill(response=replies[route])
        page.evaluate("new Promise((done) => setTimeout(done, 100))")

    def hold(pattern, button, times):
        replies.clear()
        page.route(pattern, lambda route: replies.update({route: route.fetch()}))
        for _ in range(times):
            page.tap(button)
        while len(replies) < times:
            page.wait_for_timeout(20)

    page, replies = room.open(match_at(example_game(laid=1), games / "a.jsonl"), shortcut="quick"), {}
    hold("**/api/hint?*", "#ask-hint", 1)
    page.tap("#hand [data-card=KD]")
    assert offer(page) == "lay"
    deliver(*replies)
    assert page.locator("#hint").is_hidden()

    room.open(match_at(example_game(), games / "b.jsonl"), shortcut="quick")
    page.tap("#open-options")
    page.check("[name=countOwn]")
    page.keyboard.press("Escape")
    page.tap("#next")
    assert offer(page) == "check"
    page.fill("#claim", "0")
    hold("**/api/claim?*", "#check", 2)
    for route in list(replies):
        deliver(route)
        expect(page.locator("#next")).to_be_visible(timeout=5000)
        assert "You missed" in page.inner_text("#prompt")
    page.tap("#next")
    assert (offer(page), page.inner_text("#count")) == ("check", "Your crib")


# Words and buttons that leave the felt or run into each other, and buttons too narrow for their words.
CROWDED = """() => {
    const words = (element) => {
        const range = document.createRange();
        range.selectNodeContents(element);
        return range.getBoundingClientRect();
    };
    const all = (query, box) => [...document.querySelectorAll(query)].map((e) => [e.textContent, box(e)]);
    const boxes = [
        ...all('figcaption, #call', words),
        ...all('#actions button, .plate > *, #theirs > :first-child', (e) => e.getBoundingClientRect()),
    ].filter(([, box]) => box.width);
    const felt = document.getElementById('felt').getBoundingClientRect();
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
    return [
        ...boxes.filter(([, a]) => a.left < felt.left || a.right > felt.right
            || boxes.some(([, b]) => a !== b && meet(a, b))),
        ...all('#actions button', (e) => words(e).width > e.clientWidth).filter(([, over]) => over),
    ].map(([text]) => text);
}"""


@pytest.mark.parametrize("name", ["champion+search", "W" * MAX_NAME])
def test_a_long_name_and_the_buttons_at_the_end_fit_every_phone(room, games, name):
    out_with_the_crib = example_game(scores=(121 - example_game().scores[0], 50))
    dealt = new_match(games / "dealt.jsonl")
    dealt.go_on()
    for match in (
        new_match(games / "cut.jsonl"),
        dealt,
        match_at(example_game(), games / "show.jsonl"),
        match_at(out_with_the_crib, games / "game.jsonl", goal=7),
        match_at(out_with_the_crib, games / "match.jsonl", goal=3),
    ):
        match.opponent = replace(match.opponent, spec=name)
        page = room.open(match)
        for width, height in (320, 568), (360, 640), (375, 667), (412, 915), (568, 320), (640, 360):
            resize(page, width, height)
            assert page.evaluate(CROWDED) == [], (match.file.path.name, width)
            assert page.eval_on_selector_all("#actions button", COVERED) == []


def test_advice_comes_down_when_its_question_changes_and_missing_cards_are_asked_for(room, games):
    page = room.open(new_match(games / "m.jsonl"))
    page.goto(f"{room.url}position.html?cards=5H+5C+5D+2+9+JS&score=30*-40")
    expect(page.locator("#advice")).to_contain_text("as dealer")
    for edit in (
        lambda: page.select_option("[name=dealer]", "false"),
        lambda: page.select_option("[name=rules]", "short"),
        lambda: page.fill("[name=score]", "10-10"),
        lambda: page.locator("#picker button", has_text="♥").tap(),
    ):
        edit()
        assert (page.locator("#advice .lead").count(), page.url) == (0, f"{room.url}position.html")
        page.get_by_role("button", name="Advise").tap()
        expect(page.locator("#advice")).to_contain_text("as pone")
    for nothing in "", "  ":
        page.fill("[name=cards]", nothing)
        page.get_by_role("button", name="Advise").tap()
        expect(page.get_by_role("alert")).to_contain_text("Type or tap your cards")
