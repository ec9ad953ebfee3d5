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
    under_prose = step.draw(place.lesson, place.position, place.step)
with under_prose:
    course.buttons(place)
course.references(place.lesson)
course.warm_up()
