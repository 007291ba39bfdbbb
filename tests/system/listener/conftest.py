import pytest

from tests.listener_studies import link_of
from tests.system.browser_listener import BrowserListener


@pytest.fixture
def context(browser, live_server):
    """A phone-sized browser. A script error or a breach of the page's policy fails the test."""
    context = browser.new_context(
        base_url=live_server.url, viewport={"width": 360, "height": 740}, reduced_motion="reduce"
    )
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    yield context
    context.close()
    assert not errors


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture
def begin(page):
    return lambda study, **options: BrowserListener(page, **options).start(link_of(study))
