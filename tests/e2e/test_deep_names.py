"""Classes whose names cannot be spelled out."""

import pytest

from coreclr import FILE, census, collect
from runtimes import BOTH, SOURCE


@pytest.mark.parametrize("runtime", BOTH)
def test_deep_generics_have_distinct_bounded_names_on_which_two_processes_agree(
    heapdb, target, runtime
):
    for _ in range(2):
        collect(heapdb, target(runtime, SOURCE / "tests/programs/Deep.cs"))
    for pattern, count in (("Deep.Nest<%", 4 * 200), ("Deep.Twice<%", 4 * 14)):
        first, second = (census(heapdb, snapshot, pattern) for snapshot in (1, 2))
        assert [instances for instances, _ in first.values()] == [1] * count
        assert set(first) == set(second)
    assert heapdb.value(FILE, "select max(length(class)) from classes") < 16384
    assert "Deep.Nest<" * 39 + "System.Int64" + ">" * 39 in census(heapdb, 1, "Deep.%")
