"""Who may see the Studies page, which shows answers and writes files."""

import hmac
import ipaddress
import os
import threading
import time

import streamlit as st

PASSWORD_VARIABLE = "SIDELIGHT_ORGANISER_PASSWORD"

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
_PAUSE_SECONDS = 1.0
# All visitors' guesses queue here, so that more tabs do not mean more guesses.
_ONE_GUESS = threading.Lock()


def is_offered() -> bool:
    return bool(os.environ.get(PASSWORD_VARIABLE)) or _is_local()


def admit() -> None:
    """Stops the page for all but the organiser. A password that is set is always asked for."""
    password = os.environ.get(PASSWORD_VARIABLE)
    if not is_offered():
        st.stop()
    if not password or st.session_state.get("is organiser"):
        return
    with st.container(horizontal_alignment="center"), st.form("organiser", width=420):
        typed = st.text_input("The organiser’s password", type="password")
        if st.form_submit_button("Open Studies", type="primary"):
            with _ONE_GUESS:
                if hmac.compare_digest(*(s.encode(errors="replace") for s in (typed, password))):
                    st.session_state["is organiser"] = True
                    st.rerun()
                time.sleep(_PAUSE_SECONDS)
            st.error("That is not the password.")
    st.stop()


def _is_local() -> bool:
    """An app on loopback behind a proxy is as public as the proxy."""
    if any(name in st.context.headers for name in _PROXY_HEADERS):
        return False
    address = st.get_option("server.address") or ""
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
