"""Seeded random walks over the pages' controls.

After each action, the link shows the same in a fresh browser, a saved figure holds what is on
screen, and no head has moved by itself.
"""

import csv
import random
import re
from contextlib import suppress
from html import unescape
from pathlib import Path

import pytest
from playwright.sync_api import TimeoutError as BrowserTimeout

from viz_transformer.ui.parameters import PAGES

CHINESE = (
    "我喜欢猫。",
    "他们明天坐火车去上海。",
    "你好",
    "我的朋友的朋友",
    "I like green tea.",
    "",
)
DEAD_END = re.compile("Something went wrong|There is no (layer|head|query|key) ")
NUMBERS = ("1", "3", "２", "1,000", "0", "abc", "")
TYPED = {
    "text": CHINESE[:-1],
    "text_b": CHINESE,
    "others": CHINESE,
    "probe": CHINESE,
    "target": ("I love dogs.", "Hello", ""),
    "prefix": ("She", "I", ""),
    "reference": ("I like cats.", ""),
    "word": ("park", "猫", ""),
    "chosen": ("0, 1", "3", "999", ""),
    "name": ("mine", ""),
    "max_new_tokens": ("3", "１２", "0", "abc"),
}


class Walk:
    def __init__(self, new_tab, seed):
        self.tab, self.fresh = new_tab(), new_tab()
        self.page, self.chance, self.trail = self.tab.page, random.Random(seed), []
        for tab in (self.tab, self.fresh):
            tab.page.add_init_script(path=Path(__file__).with_name("walk.js"))

    def rest(self, tab):
        tab.page.mouse.move(0, 0)
        tab.page.evaluate("walk.rest")
        return tab.page

    def act(self, stays):
        shares = [self.chance.random(), self.chance.random()]
        control = self.page.evaluate_handle("walk.choose", [*shares, stays]).as_element()
        about, before = control.evaluate("walk.describe"), self.page.evaluate("walk.heads")
        self.trail.append((self.tab.parameters, about))
        self.use(control, about["kind"], about["name"])
        after = self.rest(self.tab).evaluate("walk.heads")
        for part in about["keeps"]:
            assert after[part] in (before[part], []), self.trail[-2:]

    def use(self, control, kind, name):
        chance = self.chance
        if kind == "textarea":
            control.fill(chance.choice(TYPED.get(name, NUMBERS)))
            control.evaluate("(each) => each.blur()")
        elif kind == "number":
            control.fill(chance.choice(("-2", "0", "5", "12")))
        elif kind == "range":
            low, high, step = control.evaluate("(each) => [+each.min, +each.max, +each.step]")
            steps = min(40, round((high - low) / step))
            control.fill(f"{round(low + step * chance.randint(0, steps), 6):g}")
        elif kind == "select-one":
            control.select_option(index=chance.randrange(control.evaluate("(each) => each.length")))
        elif kind == "canvas":
            control.click(position=self.somewhere_in(control))
        else:
            control.click()

    def somewhere_in(self, element):
        box = element.bounding_box()
        return {
            "x": box["width"] * self.chance.uniform(0.3, 0.8),
            "y": box["height"] * self.chance.uniform(0.3, 0.8),
        }

    def check_same(self, one, other):
        """Painting may lag behind the reply, so two screens get a few looks to agree."""
        for _ in range(20):
            screens = [
                tab if isinstance(tab, dict) else self.rest(tab).evaluate("walk.screen")
                for tab in (one, other)
            ]
            if screens[0] == screens[1]:
                break
            self.page.wait_for_timeout(200)
        for part in screens[0]:
            assert screens[0][part] == screens[1][part], (
                part,
                self.tab.parameters,
                self.trail[-2:],
            )
        return screens[0]

    def check_link(self):
        link = self.page.locator(".share .link").text_content()
        if self.fresh.page.url != "about:blank":
            self.fresh.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.fresh.page.goto(link)
        screen = self.check_same(self.tab, self.fresh)
        assert not any(map(DEAD_END.match, screen["text"])), self.trail[-2:]
        return screen

    def check_a_look_elsewhere(self, screen):
        tabs, here = (
            self.page.locator('[data-name="page"]'),
            self.tab.parameters.get("page", PAGES[0]),
        )
        for name in (self.chance.choice([page for page in PAGES if page != here]), here):
            tabs.locator(f'[value="{name}"]').click()
            self.rest(self.tab)
        self.trail.append("a look at another page")
        self.check_same(screen, self.tab)

    def saved(self, figure, button):
        figure.locator(".tools summary").click()
        with self.page.expect_download() as download:
            button.click()
        self.rest(self.tab)
        return download.value.path().read_text(encoding="utf-8-sig")

    def check_saving(self):
        figures = self.page.locator(".figure:not(.of-diagram):has(.tools summary:visible)")
        if not figures.count():
            return
        figure = figures.nth(self.chance.randrange(figures.count()))
        drawing = self.saved(figure, figure.locator(".formats button", has_text="SVG").first)
        title = figure.locator(".titles b").text_content()
        assert squeezed(title) in squeezed(words_of(drawing)), (title, self.trail[-2:])
        numbers = figure.locator(".tools .item", has_text="CSV")
        if numbers.count() and figure.locator(".matrix canvas").count():
            self.check_numbers(figure, list(csv.reader(self.saved(figure, numbers).splitlines())))

    def check_numbers(self, figure, table):
        """What the pointer reads from some cells is in the file, under the same two labels."""
        columns, *rows = table
        canvas = figure.locator(".matrix canvas").last
        for _ in range(4):
            canvas.hover(position=self.somewhere_in(canvas))
            tip = self.tab.settle().locator(".tooltip:visible:has(b)")
            with suppress(BrowserTimeout, ValueError):  # beside the cells, or on a masked one
                tip.filter(has_not_text="…").wait_for(timeout=300)
                query, key, shown = tip.locator("bdi, b").all_text_contents()
                number = float(shown.replace("−", "-"))
                cells = [
                    float(cell)
                    for row in rows
                    for column, cell in zip(columns[1:], row[1:], strict=True)
                    if cell and row[0] in (query, f"'{query}") and column in (key, f"'{key}")
                ]
                assert pytest.approx(number, abs=0.000501, rel=0.005) in cells, (
                    query,
                    key,
                    self.trail[-2:],
                )
        self.rest(self.tab)

    def go(self, start, actions):
        self.tab.open(**start)
        self.rest(self.tab)
        for count in range(actions):
            self.act(stays=self.chance.random() < 0.7)
            screen = self.check_link()
            self.check_saving()
            if count % 3 == 2:
                self.check_a_look_elsewhere(screen)


def words_of(svg):
    return unescape(re.sub(r"<[^!][^>]*>|<!--|-->", "", svg))


def squeezed(text):
    return "".join(text.split())


@pytest.fixture(autouse=True)
def only_shipped_models(monkeypatch):
    monkeypatch.setattr("viz_transformer.ui.context.needs_download", lambda name: "/" in name)


STARTS = {
    **{page: {"page": page} for page in PAGES},
    "compare": {"text_b": "我今天在学校遇见了我的老师。"},
    "switching": {"stack": "encoder", "sort": "entropy", "click": "switch"},
    "blackboard": {"page": "steps", "example": "blackboard", "step": "decoder.qkv"},
    "paint": {"page": "masks", "view": "paint"},
}


def test_a_short_walk(new_tab):
    Walk(new_tab, 0).go(STARTS["attention"], 9)


@pytest.mark.slow
@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("seed", range(3))
def test_a_long_walk(new_tab, start, seed):
    Walk(new_tab, f"{start} {seed}").go(STARTS[start], 20)
