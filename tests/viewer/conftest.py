"""One browser of each kind for a whole module, and a tab on a viewer."""

import contextlib

import browsers
import pytest
from browsers import Tab, viewer_of


@pytest.fixture(scope="module")
def started():
    with contextlib.ExitStack() as stack:
        yield stack, {}


@pytest.fixture
def browser(request, started):
    stack, drivers = started
    if request.param not in drivers:
        drivers[request.param] = stack.enter_context(getattr(browsers, request.param)())
    yield drivers[request.param]
    drivers[request.param].get("about:blank")


@pytest.fixture
def tab(browser, ws):
    with viewer_of(ws.root) as site:
        yield Tab(browser, site)
