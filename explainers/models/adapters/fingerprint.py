"""Telling one Python function from another across runs, without calling it."""

import contextlib
import dis
import functools
import hashlib
import logging
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from explainers.models.neural.tensors import as_floats, is_module

# Past these, a value gets one digest as a whole.
_MOST_PLACES, _MOST_ITEMS = 5000, 100
# A new password does not make another function, and not even its digest should be stored.
# scikit-learn's vectorisers keep an address in memory.
_IGNORED = re.compile(
    r"(api.?key|password|(access|auth|api|client)_(token|secret)|authorization|_stop_words_id)$",
    re.I,
)
_PLAIN = (str, bytes, int, float, type(None))

Parts = dict[Any, Any]


def fingerprint(function: Callable[..., Any]) -> dict[str, str]:
    """Digests of a function's code and of the values that it refers to, by their places.

    A place reads like "function.client.model". Objects are followed through their attributes, and
    the user's own functions and classes through their code. A library's count by their names.
    """
    found: dict[str, str] = {}
    followed: dict[int, str] = {}
    waiting: list[tuple[str, Any]] = [("function", function)]
    for place, value in waiting:
        if _IGNORED.search(place) or isinstance(value, logging.Logger):
            continue
        content, parts = value, Parts()
        if id(value) in followed:
            content = followed[id(value)]
        elif isinstance(value, FunctionType | type):
            content, parts = _of_code(value)
        elif len(waiting) < _MOST_PLACES:
            content, parts = _of_object(value)
        if parts and not isinstance(value, tuple):
            followed[id(value)] = place
        found[place] = _digest(content)
        waiting += [(f"{place}.{name}", part) for name, part in parts.items()]
    return found


def _of_code(value: FunctionType | type) -> tuple[object, Parts]:
    """What a function or a class is in itself, and what it refers to."""
    if isinstance(value, type):
        members = {
            name: getattr(member, "__func__", None) or getattr(member, "fget", member)
            for kind in reversed(value.__mro__)
            if _is_users_module(kind.__module__)
            for name, member in vars(kind).items()
            if not name.startswith("__") or isinstance(member, FunctionType)
        }
        return value.__qualname__, members
    parts = {"defaults": value.__defaults__, **(value.__kwdefaults__ or {})}
    for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
        # A variable that has no value yet raises.
        with contextlib.suppress(ValueError):
            parts[name] = cell.cell_contents
    if not _is_users_file(value.__code__.co_filename):
        return (value.__module__, value.__qualname__), parts
    codes = list(_with_inner(value.__code__))
    for step in (step for code in codes for step in dis.get_instructions(code)):
        if step.opname == "LOAD_GLOBAL" and step.argval in value.__globals__:
            parts[step.argval] = value.__globals__[step.argval]
    # As in `import settings`, and then `settings.MODEL`.
    attributes = sorted({name for code in codes for name in code.co_names})
    for name, part in list(parts.items()):
        if isinstance(part, ModuleType) and _is_users_module(part.__name__):
            parts |= {f"{name}.{at}": vars(part)[at] for at in attributes if at in vars(part)}
    return ascii(list(map(_instructions, codes))), parts


def _instructions(code: CodeType) -> object:
    """Without its file's name and its lines' numbers, so that a function can be moved."""
    constants = [
        sorted(map(ascii, each)) if isinstance(each, frozenset) else each
        for each in code.co_consts
        if not isinstance(each, CodeType)
    ]
    return code.co_code, code.co_names, constants


def _of_object(value: Any) -> tuple[object, Parts]:
    """What a value is in itself, and the parts that it holds."""
    if isinstance(value, MethodType):
        return "method", {"method": value.__func__, "self": value.__self__}
    if isinstance(value, functools.partial):
        arguments = {str(at): argument for at, argument in enumerate(value.args)}
        return "partial", {"function": value.func, **arguments, **value.keywords}
    if isinstance(value, dict | list | tuple):
        if len(value) > _MOST_ITEMS:
            return value, {}
        if isinstance(value, dict):
            return (
                (list(value), value) if all(isinstance(k, _PLAIN) for k in value) else (value, {})
            )
        is_plain = all(isinstance(each, _PLAIN) for each in value)
        return (value, {}) if is_plain else (len(value), dict(enumerate(value)))
    kind, attributes = type(value), dict(getattr(value, "__dict__", {}))
    is_users = _is_users_module(kind.__module__)
    if not attributes or isinstance(value, ModuleType | Enum) or _is_whole(value):
        return value, {"class": kind} if is_users else {}
    if not is_users and hasattr(value, "base_url"):
        # A service's client. The rest of it is sessions, versions and passwords.
        return (str(value.base_url), str(attributes.get("model"))), {"class": kind}
    return "object", {"class": kind, **attributes}


def _is_whole(value: object) -> bool:
    """An array, a frame or a network, whose attributes are only its inner workings."""
    return hasattr(type(value), "__array__") or is_module(value)


def _digest(value: Any) -> str:
    import joblib

    if isinstance(value, ModuleType):
        value = value.__name__
    elif isinstance(value, frozenset):
        # joblib puts only a set's items in a fixed order.
        value = set(value)
    elif is_module(value):
        value = repr(value), [_digest(weights) for weights in value.state_dict().values()]
    elif hasattr(type(value), "detach") and hasattr(type(value), "cpu"):
        # A tensor's pickle holds its address in memory.
        value = as_floats(value)
    try:
        return str(joblib.hash(value, "sha1"))[:16]
    # A lock, a connection or a file cannot be pickled, and each fails in a way of its own.
    except Exception:
        return hashlib.sha256(type(value).__qualname__.encode()).hexdigest()[:16]


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _is_users_module(name: str) -> bool:
    # In a worker, the user's main module lies under the name of a library's script.
    file = None if name == "__main__" else getattr(sys.modules.get(name), "__file__", None)
    return _is_users_file(file) if file else name not in sys.stdlib_module_names


@functools.cache
def _is_users_file(name: str) -> bool:
    """False for the standard library, installed packages and this one."""
    path = Path(name)
    is_installed = bool({"site-packages", "dist-packages"} & set(path.parts))
    libraries = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[2])
    return not (
        is_installed or name.startswith("<frozen") or any(map(path.is_relative_to, libraries))
    )
