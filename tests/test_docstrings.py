"""Every public name has a numpydoc docstring, with an example that runs."""

import doctest
import inspect

import pytest

import fitdoctor
from fitdoctor import optim, steps

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (fitdoctor, optim, steps)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Examples\n--------" in inspect.cleandoc(PUBLIC[name].__doc__)
    if ">>> import torch" in PUBLIC[name].__doc__:
        pytest.importorskip("torch")
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"fitdoctor": fitdoctor}, name, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("name", [name for name, each in PUBLIC.items() if inspect.isfunction(each)])
def test_every_argument_is_described(name):
    described = inspect.getdoc(PUBLIC[name]).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    headings = [line.partition(" : ")[0] for line in described.splitlines() if not line.startswith(" ")]
    names = {each.strip(" *") for heading in headings for each in heading.split(",")}
    assert names == set(inspect.signature(PUBLIC[name]).parameters)
