"""The page in a second browser."""

import os
import shutil
from pathlib import Path

import pytest
from browsing import give_up
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

_FINDER = "const $ = (name) => document.querySelector(name)"


@pytest.fixture
def firefox():
    folder = os.environ.get("ROSENBLATT_FIREFOX")
    program, driver = (shutil.which(name, path=folder) for name in ("firefox", "geckodriver"))
    if not (program and driver):
        give_up("firefox and geckodriver are not in ROSENBLATT_FIREFOX, or else on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = str(Path(program).resolve())
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def test_a_lesson_works_in_firefox(firefox, server):
    def wait_for(expression):
        script = f"{_FINDER}; return !document.body.ariaBusy && {expression}"
        WebDriverWait(firefox, 60).until(lambda _: firefox.execute_script(script), expression)

    def click(name):
        firefox.find_element("css selector", name).click()

    firefox.get(f"{server.address}#preset=and")
    wait_for("$('#story').textContent.startsWith('One unit')")
    click("#play")
    wait_for("$('#status').textContent.startsWith('Finished')")
    wait_for("$('#boundary').getContext('2d').getImageData(100, 100, 1, 1).data[3] === 255")
    click("#units button")
    ActionChains(firefox).send_keys("0.75", Keys.ENTER).perform()
    click("#preset-xor")
    wait_for("$('#story').textContent.startsWith('No straight line')")
    firefox.back()
    wait_for("$('#weights .chosen input').value === '0.75'")
    click("#undo")
    wait_for("location.hash.includes('data=xor')")
