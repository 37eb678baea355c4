"""The main path in Firefox. Playwright cannot drive a stock Firefox, so Selenium does."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait


@pytest.fixture
def firefox():
    program, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (program and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox or geckodriver is not on the PATH.")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("network.proxy.type", 0)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def test_a_lesson_from_a_pasted_list_to_cards(app, firefox):
    wait = WebDriverWait(firefox, 60, 0.05, [StaleElementReferenceException]).until

    def usable(path):
        return wait(
            lambda _: next((e for e in firefox.find_elements(By.XPATH, path) if e.is_enabled()), None)
        )

    def press(words):
        usable(f"//*[self::a or self::button][normalize-space()='{words}']").click()

    def sees(words):
        wait(lambda _: words in firefox.find_element(By.TAG_NAME, "body").text)

    firefox.get(app.server.sign_in_link)
    usable("//textarea").send_keys("Amara\nBen\nChloe\nDev")
    press("Read the list")
    press("Save the class")
    usable("//input[@name='size']").send_keys(Keys.END, Keys.BACKSPACE, "2", Keys.ENTER)
    sees("Group 1 has 2, Group 2 has 2")
    press("Start observing")
    sees("All taps are saved.")
    ActionChains(firefox).send_keys("23").perform()
    wait(lambda _: len(app.db.rows("SELECT 1 FROM taps")) == 2)
    assert len(firefox.find_elements(By.CSS_SELECTOR, "#students [aria-pressed=true]")) == 2
    with app.db.erase() as connection:  # Five minutes pass.
        connection.execute("UPDATE activities SET started_at = started_at - 300, hold_s = 300")
        for table in ("seats", "taps"):
            connection.execute(f"UPDATE {table} SET at = at - 300")
    press("Board")
    sees("Satisfactory")
    press("Afterwards")
    press("End the activity")
    sees("It ran on")
    press("Student cards")
    assert "You added your own ideas" in usable("//textarea[contains(., 'You added')]").get_property("value")
    firefox.back()
    press("Report")
    press("Back to the activity")
    sees("It ran on")
