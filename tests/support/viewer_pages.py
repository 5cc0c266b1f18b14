"""A viewer's pages, fetched without a browser."""

import html
import re
import urllib.request

from browsers import TOKEN

ALLOWED = {"Authorization": f"Bearer {TOKEN}"}


def source(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    while "<progress" in (page := opener.open(urllib.request.Request(address, headers=ALLOWED)).read().decode()):
        pass  # each answer has waited for the work
    return page


def text(address):
    return " ".join(
        html.unescape(re.sub("<[^>]*>", " ", source(address).partition("<main")[2].partition(">")[2])).split()
    )
