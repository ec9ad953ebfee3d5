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
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from explainers.models.neural.tensors import as_floats, is_module

_DEEPEST, _MOST_ITEMS = 6, 100
# A new password does not make another function, and not even its digest should be stored.
_SECRET = re.compile(r"(api_?key|secret|password|(access|auth|api)_token|authorization)$", re.I)

Parts = dict[Any, Any]


def fingerprint(function: Callable[..., Any]) -> dict[str, str]:
    """Digests of a function's code and of the values that it refers to, by their places.

    A place reads like "function.client.model". The user's own functions, classes and objects are
    followed. A library's functions count by name, and its objects by their attributes' contents.
    """
    found: dict[str, str] = {}
    followed: set[object] = set()
    waiting: list[tuple[str, Any, int]] = [("function", function, _DEEPEST)]
    for place, value, depth in waiting:
        if _SECRET.search(place) or isinstance(value, logging.Logger):
            continue
        content, parts = value, Parts()
        if isinstance(value, FunctionType | type):
            content = value.__qualname__
            if value not in followed:
                followed.add(value)
                (content, parts), depth = _of_code(value), _DEEPEST
        elif depth:
            content, parts, depth = _of_object(value, depth)
        found[place] = _digest(content)
        waiting += [(f"{place}.{name}", part, depth - 1) for name, part in parts.items()]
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


def _of_object(value: Any, depth: int) -> tuple[object, Parts, int]:
    """What a value is in itself, the parts that it holds, and how deep to follow those."""
    if isinstance(value, MethodType):
        return "method", {"method": value.__func__, "self": value.__self__}, depth
    if isinstance(value, functools.partial):
        arguments = {str(at): argument for at, argument in enumerate(value.args)}
        return "partial", {"function": value.func, **arguments, **value.keywords}, depth
    if isinstance(value, dict | list | tuple):
        items = value if isinstance(value, dict) else dict(enumerate(value))
        is_record = all(isinstance(key, str) for key in items)
        if len(items) <= _MOST_ITEMS and (is_record or any(map(callable, items.values()))):
            return list(items), items, depth
        return value, {}, depth
    kind, attributes = type(value), dict(getattr(value, "__dict__", {}))
    if not attributes or isinstance(value, ModuleType) or _is_whole(value):
        return value, {"class": kind} if _is_users_module(kind.__module__) else {}, depth
    if _is_users_module(kind.__module__):
        return "object", {"class": kind, **attributes}, depth
    if hasattr(value, "base_url"):
        # A service's client. The rest of it is sessions, versions and passwords.
        return (kind.__qualname__, str(value.base_url), str(attributes.get("model"))), {}, depth
    return kind.__qualname__, attributes, 1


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
    file = getattr(sys.modules.get(name), "__file__", None)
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
