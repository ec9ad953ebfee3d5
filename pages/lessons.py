"""Lessons: a short course on the real engine."""

import streamlit as st

from explainers.core.paths import asset
from pages.widgets import show, url
from pages.widgets.lessons import course, step

url.enter("lessons")
show.styles()
st.html(f"<style>{asset('lessons.css')}</style>")
place = course.choose()
with st.container(key="lesson"):
    step.draw(place.lesson, place.step)
course.footer(place)
course.warm_up()
