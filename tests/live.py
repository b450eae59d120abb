"""Signing in on a Space in a browser, be it a real one or one on loopback."""

from playwright.sync_api import expect


def sign_in_and_out(page, address):
    """The browser is signed in to the Hub already. The Hub asks to authorize an app only the first time."""
    page.goto(f"{address}/?tab=runs")
    page.get_by_role("link", name="Sign in with Hugging Face").click()
    authorize, signed_in = page.get_by_role("button", name="Authorize"), page.get_by_text("Signed in as")
    expect(authorize.or_(signed_in).first).to_be_visible()
    if authorize.is_visible():
        authorize.click()
    expect(signed_in).to_be_visible()
    user = signed_in.inner_text().split()[-1]
    page.get_by_role("link", name="Sign out").click()
    expect(page.get_by_role("link", name="Sign in with Hugging Face")).to_be_visible()
    return user
