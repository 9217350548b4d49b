"""What someone does on the page, by keyboard alone where they can."""

import pytest
from playwright.sync_api import expect


def tab_to(page, name):
    """Reach a control by the Tab key, and press it."""
    expect(page.get_by_role("button", name=name, exact=True).first).to_be_visible()
    for _ in range(100):
        if page.evaluate("(e => e.ariaLabel ?? e.textContent)(document.activeElement)") == name:
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard cannot reach {name}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def choose(page, button, paths):
    with page.expect_file_chooser() as chooser:
        tab_to(page, button)
    chooser.value.set_files(paths)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def told(page, text):
    expect(page.locator("#notice")).to_contain_text(text)
