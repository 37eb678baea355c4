"""Renew the manual's pictures. Run each page's first example in a folder, then give that folder here.

python docs/pictures.py FOLDER
"""

import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

# Each picture's report, and how many pixels of its top are shown.
PICTURES = {
    "listening.png": ("volcano.html", 1000),
    "researchers.png": ("report.html", 752),
    "feedback.png": ("feedback.html", 595),
    "detectors.png": ("eve.html", 420),
}

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for name, (report, height) in PICTURES.items():
        page = browser.new_page(viewport={"width": 900, "height": height})
        page.goto((Path(sys.argv[1]) / report).resolve().as_uri())
        picture = Path(__file__).with_name(name)
        page.screenshot(path=picture)
        Image.open(picture).quantize(128).save(picture, optimize=True)
