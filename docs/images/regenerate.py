"""Makes page.png and report.png from the demo. Needs the `dev` extra and Chromium: python docs/images/regenerate.py"""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import sync_playwright

from wifiloc.positioning.model.training import train
from wifiloc.positioning.site.editing import remove_cells
from wifiloc.positioning.site.folder import Site
from wifiloc.positioning.site.store import Store
from wifiloc.scanners.simulated import Building, Spot

HERE = Path(__file__).parent
COMMAND = Path(sys.executable).with_name("wifiloc")
PIXELS_A_METRE = 60
BORDER_M = 0.6
DOOR_M = 1.1
WALL, FLOOR, LABEL = "#39465a", "#fdfcf9", "#7b8698"


def drawn_plan(building):
    """The demo's floor as a PNG, and the function that gives a spot's pixel."""

    def pixel(x, y):
        return (x + BORDER_M) * PIXELS_A_METRE, (building.depth - y + BORDER_M) * PIXELS_A_METRE

    image = Image.new("RGB", [round(side) for side in pixel(building.width + BORDER_M, -BORDER_M)], "white")
    pen, size = ImageDraw.Draw(image), building.room_size
    pen.rectangle([pixel(0, building.depth), pixel(building.width, 0)], FLOOR)
    for column in range(building.columns):
        for row in range(building.rows):
            x, y = column * size, row * size
            name = building.room_at(Spot(x + 1, y + 1)).upper()
            pen.text(pixel(x + size / 2, y + size * 0.66), name, LABEL, ImageFont.load_default(29), "mm")
            for start, end in ((0, size / 2 - DOOR_M / 2), (size / 2 + DOOR_M / 2, size)):
                if column:
                    pen.line([pixel(x, y + start), pixel(x, y + end)], WALL, 7)
                if row:
                    door_at_end = column in (0, building.columns - 1)
                    pen.line([pixel(x + start * door_at_end, y), pixel(x + end, y)], WALL, 7)
    pen.rectangle([pixel(0, building.depth), pixel(building.width, 0)], outline=WALL, width=12)
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue(), pixel


def leave_a_gap(site):
    """So that the pictures have advice to show."""
    with Store.open(Site(site)) as store:
        remove_cells(store, [cell for cell in store.cells().values() if cell.room == "lounge"])
    train(Site(site))


def load_plan(url, building):
    png, pixel = drawn_plan(building)
    with urlopen(f"{url}upload", png) as answer:
        picture = json.load(answer)["picture"]
    pins = [{"pixel": pixel(*spot), "spot": spot} for spot in ((0, 0), (building.width, building.depth))]
    urlopen(f"{url}plan", json.dumps({"floor": 0, "picture": picture, "pins": pins}).encode()).close()


def shot(page, **options):
    return Image.open(io.BytesIO(page.screenshot(**options))).convert("RGB")


def page_picture(browser, url):
    """The page on a laptop, and on a phone with a cell picked."""
    laptop = browser.new_page(viewport={"width": 1000, "height": 640}, device_scale_factor=1.5)
    phone = browser.new_page(viewport={"width": 340, "height": 640}, device_scale_factor=1.5, has_touch=True)
    for page in (laptop, phone):
        page.goto(url)
    phone.locator("#where-name", has_text="library").wait_for(timeout=120_000)
    phone.wait_for_timeout(7000)  # the walker comes to rest in the middle of the room
    phone.tap("#zoom-in")
    phone.tap("#zoom-in")
    phone.tap("#where")
    phone.wait_for_timeout(1000)  # the map glides to the dot
    box = phone.locator(".core").bounding_box()
    phone.touchscreen.tap(box["x"] - 50, box["y"] - 50)
    phone.wait_for_timeout(300)
    shots, gap = [shot(laptop), shot(phone)], 30
    picture = Image.new("RGB", (sum(one.width + gap for one in shots) + gap, shots[0].height + 2 * gap), "#d5dbe4")
    for one, left in zip(shots, (gap, shots[0].width + 2 * gap), strict=True):
        corners = Image.new("L", one.size)
        ImageDraw.Draw(corners).rounded_rectangle([(0, 0), one.size], 24, 255)
        picture.paste(one, (left, gap), corners)
    return picture


def report_picture(browser, url):
    page = browser.new_page(viewport={"width": 1180, "height": 800}, device_scale_factor=1.25)
    page.goto(f"{url}report")
    last = page.locator("#signals figure").first.bounding_box()
    return shot(page, full_page=True, clip={"x": 0, "y": 0, "width": 1180, "height": last["y"] + last["height"] + 14})


def main():
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        os.environ["WIFILOC_CONFIG"] = os.devnull
        site = Path(scratch, "demo")
        subprocess.run([COMMAND, "demo", "--keep", site], check=True, capture_output=True)
        leave_a_gap(site)
        words = [COMMAND, "--site", site, "web", "--scanner", "simulated", "--port", "0"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = server.stdout.readline().strip()
                load_plan(url, Building())
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=["--disable-background-networking", "--disable-quic"]
                )
                for name, draw in (("page", page_picture), ("report", report_picture)):
                    small = draw(browser, url).quantize(
                        256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE
                    )
                    small.save(HERE / f"{name}.png", optimize=True)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
