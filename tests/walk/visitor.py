"""A visitor who operates every control of a page, and notes what goes wrong."""

import html
import itertools
import os
import re
import shutil
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from streamlit.proto.WidgetStates_pb2 import WidgetStates
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.element_tree import Block

from tests.walk.controls import controls_on

# The functions behind the download buttons, by their files' ids. conftest.py fills it.
DOWNLOADS = {}

IS_EVERYTHING = os.environ.get("WALK") == "everything"
REPRS = re.compile(
    r"<[\w.]+ object at 0x|<(?:class|function|bound method|NA)\b|\bnp\.\w+\(|\bdtype\b"
    r"|\b(?:array|Timestamp|frozenset|PosixPath|datetime\.\w+)\(|\b[A-Z]\w+\(\w+="
    r"|\b[A-Z]\w+Error\b|[\[({]'[^']*'[,:\])}]|\b(?:nan|NaT)\b|(?<=[\w:=,] )None\b(?! of)|^None$"
)
# What a user's own model raises is quoted on purpose, since it names the cause.
QUOTED_FAILURE = re.compile(r"(?s)The model failed on .* with \w+: .*")
# The controls with which a visitor asks for another data set, or another instance.
ASKS_FOR_DATA = re.compile(r"“Data set”|button “(Use |Show an example|Explain a prediction)")
ASKS_FOR_INSTANCE = re.compile(
    r"“(Choose an? |Search”|Previous”|Next”)|plotly_chart|dataframe|“Explain this shorter"
)


@dataclass
class Walk:
    """The faults that were found, each with the first steps that led to it, and what was done."""

    faults: dict[str, str] = field(default_factory=dict)
    operated: set[str] = field(default_factory=set)

    def report(self):
        return "\n\n".join(f"### {fault}\n{how}" for fault, how in self.faults.items())


@dataclass(frozen=True)
class Pace:
    """How the work is kept small, since most runs of a page explain something anew.

    With `together`, the fields of one card are set in one run: all to their first option, then all
    to their second. With `is_brief`, each control gets one option, and all cards share that run.
    """

    is_brief: bool = False
    together: bool = True

    def key(self, page, name, control):
        """What counts as the same control. Those that head every page are operated on one."""
        return name if _chooses(name, control) and not IS_EVERYTHING else f"{page}: {name}"

    def moves(self, control):
        return (
            control.moves[:1]
            if self.is_brief and control.kind != "tab_container"
            else control.moves
        )

    def groups(self, controls):
        groups = {}
        for name, control in controls.items():
            is_field = control.now and control.kind != "tab_container"
            if control.is_fold:
                key = "folds"
            elif self.together and is_field and not _chooses(name, control):
                key = "fields" if self.is_brief else control.place or name
            else:
                key = name
            groups.setdefault(key, []).append(name)
        return groups.values()


@dataclass(frozen=True)
class Spot:
    """A state to come back to. `path` has the steps that lead there from the page's first."""

    page: str
    link: dict
    controls: dict
    studies: dict
    path: tuple


class Visitor:
    """`arrive` takes a new visitor to where the walk starts. A step is a move for each name."""

    def __init__(self, walk, arrive):
        self.walk, self._arrive = walk, arrive
        self._start()

    def _start(self):
        self.app = AppTest.from_string("import app; app.main()", default_timeout=300)
        self.steps, self.controls, self.shown = [], {}, {}
        self._arrive(self)
        self._outset = self.page, dict(self.app.query_params), list(self.steps)

    @property
    def pages(self):
        return {about["page_name"]: key for key, about in self.app._registered_pages.items()}

    @property
    def page(self):
        at = self.app._finished_page_script_hash
        return next((title for title, key in self.pages.items() if key == at), "")

    def visit(self, page):
        """Go there from where the walk started."""
        first, link, steps = self._outset
        self.open(link, first)
        self.steps = list(steps)
        if page != first:
            self.go_to(page)
        self._visited, self._steps_to_page = page, list(self.steps)

    def open(self, link, page=None):
        self.app._page_hash, self.app.query_params = self.pages.get(page, ""), dict(link)
        self.shown = {}
        return self._run(f"open {page or 'the app'} with ?{urlencode(link)}")

    def go_to(self, page):
        """As the navigation bar does, which clears the URL."""
        self.app._page_hash, self.app.query_params = self.pages[page], {}
        return self._run(f"go to {page}")

    def operate(self, label, move=None):
        """The first control whose name holds this label."""
        name = next((name for name in self.controls if label in name), None)
        assert name, f"There is no {label} after {self.steps}.\n{self.walk.report()}"
        return self._do({name: move or self.controls[name].moves[0]})

    def spot(self, path=()):
        return Spot(self.page, dict(self.app.query_params), self.controls, _studies(), path)

    def explore(self, pace, path=()):
        """Operate each control that was not seen before, and then those that this brings up."""
        here = self.spot(path)
        keys = {name: pace.key(here.page, name, c) for name, c in here.controls.items() if c.moves}
        new = [name for name, key in keys.items() if key not in self.walk.operated]
        self.walk.operated |= set(keys.values())
        for group in pace.groups({name: self.controls[name] for name in new}):
            may_go_on = False
            for moves in itertools.zip_longest(*(pace.moves(here.controls[n]) for n in group)):
                step = {name: move for name, move in zip(group, moves, strict=True) if move}
                if not (may_go_on and step.keys() <= self.controls.keys()):
                    self.return_to(here)
                may_go_on = self._try(here, step, pace)

    def _try(self, here, step, pace):
        """Whether the next options can be set from where this ends."""
        data, n_known = self.shown.get("data set"), len(self.walk.operated)
        for name in step.keys() - self.controls.keys():
            self._note(f"{name} is gone on coming back to the same link ({here.page})")
            return False
        faults = dict(self.walk.faults)
        if self._do(step):
            if (self.page, self.shown.get("data set")) != (here.page, data) or _is_data(step):
                # That is another walk's ground.
                return False
            self.explore(pace, (*here.path, step))
            return len(self.walk.operated) == n_known
        if len(step) > 1:
            # Halving finds the control that is to blame, and lets no fault hide another.
            together, self.walk.faults, names = self.walk.faults, faults, list(step)
            for half in (names[: len(names) // 2], names[len(names) // 2 :]):
                self.return_to(here)
                self._try(here, {name: step[name] for name in half}, pace)
            self.walk.faults = together | self.walk.faults
        return False

    def return_to(self, to):
        """By the URL if that is enough, else by undoing, and at last as a new visitor."""

        def changed():
            return {
                name: control.now
                for name, control in to.controls.items()
                if name not in self.controls or self.controls[name].now != control.now
            }

        def undoing(is_wanted):
            moves = {n: now for n, now in changed().items() if now and n in self.controls}
            return self._states({n: now for n, now in moves.items() if is_wanted(to.controls[n])})

        now = self.page, self.app.query_params, _studies()
        if now == (to.page, to.link, to.studies) and not changed() and not self.app.exception:
            return
        _put_back(to.studies)
        self.steps = [*self._steps_to_page, *map(_said, to.path)]
        self.app._page_hash, self.app.query_params = self.pages[to.page], dict(to.link)
        self.shown = {}
        self._run(None, undoing(lambda control: control.is_fold))
        # A fold may have to be opened before its fields can be undone.
        for _ in range(2):
            if (states := undoing(lambda control: True)).widgets:
                self.shown = {}
                self._run(None, states)
        if changed():
            self._start()
            self.visit(self._visited)
            for step in to.path:
                self._do({name: move for name, move in step.items() if name in self.controls})

    def _do(self, step):
        for name, move in step.items():
            control = self.controls[name]
            if move.field == "download":
                return self._download(name, control.node.proto)
            if _is_data([name]):
                self.shown = {}
            elif _is_instance(name, control):
                self.shown = {"data set": self.shown.get("data set")}
        fragments = {getattr(self.controls[name].node, "_fragment_id", "") for name in step}
        return self._run(_said(step), self._states(step), min(fragments, default=""))

    def _download(self, name, proto):
        try:
            if proto.deferred_file_id and not DOWNLOADS[proto.deferred_file_id]():
                self._note(f"{name} gives an empty file")
        except Exception as error:
            self._note(f"{name} raises {error!r}", traceback.format_exc(-6))
        return True

    def _states(self, step):
        states = WidgetStates()
        for name, move in step.items():
            control = self.controls[name]
            if move.field == "file":
                states.widgets.append(control.node.set_value(move.value)._widget_state)
            else:
                value = {"data": move.value} if "array" in move.field else move.value
                states.widgets.add(id=control.id, **{move.field: value})
        return states

    def _run(self, said, states=None, fragment=""):
        """Whether the page was drawn to its end."""
        self.steps += [said] if said else []
        self.app._run(states, fragment_id=fragment)
        self.controls = controls_on(self.app._tree)
        for error in self.app.exception:
            trace = "\n".join(error.stack_trace[-6:])
            where = re.findall(r", in (\S+)", trace)[-1:]
            self._note(f"{error.proto.type} in {''.join(where)}: {error.message[:200]}", trace)
        for text in _texts(self.app._tree):
            if found := REPRS.search(QUOTED_FAILURE.sub("", text)):
                around = text[max(found.start() - 80, 0) : found.end() + 80]
                self._note(f"A Python repr on {self.page}: {found[0]}", around)
        for what, now in self._in_view().items():
            if self.shown.get(what) not in (None, now):
                self._note(
                    f"Nobody asked for another {what} ({self.page}, {said})",
                    f"It was {self.shown[what]!r}, and is {now!r}.",
                )
                self.shown = {}
            self.shown[what] = now
        return not self.app.exception

    def _in_view(self):
        """As the menus show it. A study's data set is its own."""
        found = {}
        for menu in self.app.selectbox if self.page != "Studies" else ():
            what = {"Data set": "data set", "Choose a": "instance"}.get(menu.label[:8])
            if what and menu.index is not None:
                found[what] = menu.options[menu.index].replace("training · ", "")
        return found

    def _note(self, fault, detail=""):
        steps = "\n".join(f"{n}. {step}" for n, step in enumerate(self.steps, start=1))
        self.walk.faults.setdefault(fault, f"{steps}\n```\n{detail}\n```")


def _chooses(name, control):
    return control.label == "Model" or _is_data([name]) or _is_instance(name, control)


def _is_data(names):
    return any(map(ASKS_FOR_DATA.search, names))


def _is_instance(name, control):
    is_filter = control.kind == "button_group" and "All" in control.node.options
    return is_filter or ASKS_FOR_INSTANCE.search(name)


def _studies_folder():
    return Path(os.environ["SIDELIGHT_HOME"], "studies")


def _studies():
    """The one part of the app's state that is neither in the URL nor in the session."""
    return {path: path.read_bytes() for path in _studies_folder().rglob("*") if path.is_file()}


def _put_back(studies):
    if _studies() != studies:
        shutil.rmtree(_studies_folder())
        for path, content in studies.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _said(step):
    return "; ".join(f"{name} {move.said}" for name, move in step.items())


def _texts(tree):
    """What a visitor can read, except for code."""
    for node in tree:
        if node.type in ("root", "code", "latex", "exception"):
            continue
        yield from map(str, getattr(node, "options", ()))
        for name in ("label", "help", "placeholder", "caption", "alt"):
            yield getattr(node.proto, name, "")
        if node.type == "html":
            body = re.sub(r"(?s)<(style|code|pre)\b.*?</\1>", "", node.proto.body)
            yield from map(html.unescape, re.split(r"<[^>]*>", body))
        elif node.type == "plotly_chart":
            yield from re.findall(r'"(?:text|name)": ?"(.*?)"', node.proto.spec)
        elif not isinstance(node, Block):
            yield re.sub(r"(?s)`.*?`", "", getattr(node.proto, "body", ""))
