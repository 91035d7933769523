import pytest

from fitdoctor import steps


@pytest.mark.parametrize("name", ["MuteColumns", "Reweighted"])
def test_a_stored_class_is_defined_at_its_path(name):
    """Models that users saved name these classes by path, although they are not in the trusted list."""
    cls = getattr(steps, name)
    assert (cls.__module__, cls.__qualname__) == ("fitdoctor.models.adaptation", name)
