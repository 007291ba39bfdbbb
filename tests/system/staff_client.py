"""An experimenter who logs in over HTTP, with cookies and no browser."""

import re
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, HTTPSHandler, ProxyHandler, Request, build_opener


class StaffClient:
    def __init__(self, address, tls=None):
        self.address, self.cookies = address, HTTPCookieProcessor()
        self.opener = build_opener(ProxyHandler({}), HTTPSHandler(context=tls), self.cookies)

    def open(self, path, body=None, headers=None):
        request = Request(self.address + path, body, {"Origin": self.address} | (headers or {}))
        return self.opener.open(request, timeout=120)

    def text(self, path):
        with self.open(path) as response:
            return response.read().decode()

    def token(self, path):
        return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.text(path))[1]

    def log_in(self, name, password, headers=None):
        fields = {"csrfmiddlewaretoken": self.token("/admin/login/"), "username": name, "password": password}
        with self.open("/admin/login/", urlencode(fields).encode(), headers) as response:
            return "/login/" not in response.url
