"""Who may use the workbench. It can arm valves, so every request is checked."""

import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from flask import Flask, abort, redirect, request
from werkzeug import Response

PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
# A form cannot send a header. Another site's script needs CORS permission, which is never given.
CHANGE_HEADER = "X-Grainsort"


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


@dataclass(frozen=True)
class AccessPolicy:
    """Without a token, only loopback names are served. With one, so are addresses and `names`."""

    token: str | None = None
    names: tuple[str, ...] = ()

    def protect(self, app: Flask) -> None:
        app.before_request(self._check)
        app.after_request(_add_security_headers)

    def _check(self) -> Response | None:
        if not self._is_own(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "this is not one of the workbench's names; use the address that it printed")
        if not _from_own_page():
            abort(403, "another site's page may not use the workbench; open it in its own tab")
        if self.token is None:
            return None
        cookie = f"grainsort-{request.environ['SERVER_PORT']}"
        if request.path == "/" and self._is_token(request.args.get("token")):
            response = redirect("/")  # which takes the token out of the address bar
            response.set_cookie(cookie, self.token, httponly=True, samesite="Lax")
            return response
        bearer = request.authorization.token if request.authorization else None
        if not self._is_token(bearer or request.cookies.get(cookie)):
            abort(403, "the token is missing or old; open the address that `grainsort ui` printed")
        return None

    def _is_own(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot own an address."""
        if is_loopback(host):
            return True
        return self.token is not None and bool(_address(host) or host in map(str.lower, self.names))

    def _is_token(self, given: str | None) -> bool:
        if not given or not self.token:
            return False
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())


def _from_own_page() -> bool:
    if request.origin is not None and request.origin.partition("://")[2] != request.host:
        return False
    if request.method not in ("GET", "HEAD"):
        return CHANGE_HEADER in request.headers
    site = request.headers.get("Sec-Fetch-Site", "none")
    return site in ("none", "same-origin") or request.path == "/"  # a link may lead to the page


def _add_security_headers(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", PAGE_POLICY)
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers["Referrer-Policy"] = "same-origin"
    return response
