"""A random cookie tells browsers apart, so that uploads survive a reload and stay out of URLs."""

import secrets

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_NAME = "sidelight_visitor"
_BYTES = 32


class VisitorCookie:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    token = secrets.token_hex(_BYTES)
                    headers.append("set-cookie", f"{_NAME}={token}; Path=/; HttpOnly; SameSite=Lax")
                    # A proxy must not serve this response to the next visitor.
                    headers["cache-control"] = "private, no-store"
            await send(message)

        is_new = scope["type"] == "http" and _NAME not in HTTPConnection(scope).cookies
        await self._app(scope, receive, with_cookie if is_new else send)


def visitor() -> str | None:
    token = st.context.cookies.get(_NAME)
    return token if isinstance(token, str) and len(token) == 2 * _BYTES else None
