"""Both agents read long arrays by other code than small objects."""
import pytest

from runtimes import CORECLR, MONO

FILE = "heap.heapdb"
# For each field of the holder: the fields of an element, and how often each is null.
ELEMENTS = {
    "Plain": {"": 3},
    "Grid": {"": 3},
    "Mixed": {".First": 3, ".Second": 7},
    "Pure": {".First": 3, ".Second": 7},
    "Nested": {".Left.First": 3, ".Left.Second": 7, ".Right.First": 3, ".Right.Second": 7},
}


@pytest.mark.parametrize("runtime", [*CORECLR, *MONO])
def test_each_element_of_a_long_array_has_its_own_references(heapdb, target, runtime):
    process = target(runtime, "programs/LongArrays.cs")
    heapdb("collect", "-p", process.pid, "-o", FILE, "--full")
    rows = heapdb.sql(
        FILE,
        "SELECT array.field || element.field AS path, text.size FROM objects holder"
        " JOIN refs array ON array.snapshot_id = 1 AND array.from_id = holder.object_id"
        " JOIN refs element ON element.snapshot_id = 1 AND element.from_id = array.to_id"
        " JOIN objects text ON text.snapshot_id = 1 AND text.object_id = element.to_id"
        " WHERE holder.class = 'LongArrays.Holder'",
    )
    # On both runtimes, a string takes 22 bytes beside its characters.
    assert sorted((row["path"], row["size"]) for row in rows) == sorted(
        (f"{array}[{i}]{field}", 22 + 2 * (i % 50 + 1))
        for array, fields in ELEMENTS.items()
        for field, gap_every in fields.items()
        for i in (*range(1000), *range(2000, 3000))
        if i % gap_every != 1
    )
