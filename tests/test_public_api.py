"""`help()` and an editor are enough to use every public function."""

import ast
import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

import groupwork
import groupwork.api


def public_functions():
    """Those of `groupwork`, and those in the `__all__` of any module of `groupwork.api`."""
    modules = [import_module(f"groupwork.api.{m.name}") for m in pkgutil.iter_modules(groupwork.api.__path__)]
    named = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (groupwork, *modules)
        for name in getattr(module, "__all__", ())
    }
    return {name: value for name, value in named.items() if inspect.isroutine(value)}


FUNCTIONS = public_functions()


def test_the_stub_lists_what_the_package_offers():
    stub = ast.parse(Path(groupwork.__file__).with_suffix(".pyi").read_text())
    listed = {
        alias.asname: getattr(import_module(statement.module), alias.name)
        for statement in stub.body
        for alias in statement.names
    }
    assert listed == {name: getattr(groupwork, name) for name in groupwork.__all__}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_has_typed_parameters_and_a_docstring_that_names_each(name):
    function = FUNCTIONS[name]
    signature, docstring = inspect.signature(function), inspect.getdoc(function) or ""
    assert "<locals>" not in function.__qualname__
    assert signature.return_annotation is not signature.empty
    assert "Example" in docstring
    for parameter in signature.parameters.values():
        assert re.search(rf"\b{parameter.name}\b", docstring), parameter.name
        if parameter.kind is parameter.VAR_KEYWORD:
            # Only a method's own settings, which differ by method and are checked against its fields.
            assert parameter.name == "settings"
        else:
            assert parameter.annotation not in (parameter.empty, Any), parameter.name
