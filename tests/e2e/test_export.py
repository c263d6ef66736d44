"""Exported files, read back by other people's readers."""
import codecs
import gzip
import re
import resource
import signal
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from exchange import ORDER_BYTES, RECEIPT_BYTES, SAMPLE, class_counts, gcdump_report, with_names
from runtimes import BOTH, missing, program, sample_command

PROFILE_PROTO = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
ORDERS = ("static Shop.Program.Orders", "System.Collections.Generic.List<Shop.Order>", "Shop.Order[]", "Shop.Order")


@pytest.fixture
def recording(heapdb, target, request):
    process = target(getattr(request, "param", "dotnet"), SAMPLE)
    heapdb("collect", "-p", process.pid, "--full", "--gc", "-o", "app.heapdb")
    return "app.heapdb"


def read_folded(text):
    stacks = (line.rsplit(" ", 1) for line in text.splitlines())
    return {tuple(stack.split(";")): int(weight) for stack, weight in stacks}


def decode_pprof(path):
    """Through protoc and pprof's own schema: the strings, and a function that lists messages."""
    if not PROFILE_PROTO.exists():
        missing("pprof's profile.proto")
    text = subprocess.run(
        [program("protoc"), "-I", PROFILE_PROTO.parent, "--decode=perftools.profiles.Profile", PROFILE_PROTO],
        input=gzip.decompress(path.read_bytes()),
        capture_output=True,
        check=True,
    ).stdout.decode()
    assert not re.search(r"^ *\d+[: ]", text, re.M), "a field that the schema does not have"
    strings = [codecs.escape_decode(s)[0].decode() for s in re.findall(r'^string_table: "(.*)"$', text, re.M)]

    def messages(kind, *fields):
        for body in re.findall(rf"^{kind} {{\n(.*?)^}}", text, re.M | re.S):
            yield [[int(n) for n in re.findall(rf"\b{field}: (\d+)", body)] for field in fields]

    return strings, messages


def read_pprof_places(path):
    """The function, file and line of each location that has a line."""
    strings, messages = decode_pprof(path)
    functions = {id: [strings[at] for at in name + file] for (id,), name, file in messages("function", "id", "name", "filename")}
    return {(*functions[function], *line) for (function,), line in messages("location", "function_id", "line") if line}


def read_pprof(path):
    """The sample types, and the values of each stack of functions, over all of their lines."""
    strings, messages = decode_pprof(path)
    functions = {id: strings[name] for (id,), (name,) in messages("function", "id", "name")}
    places = {id: functions[function] for (id,), (function,) in messages("location", "id", "function_id")}
    types = [(strings[type], strings[unit]) for (type,), (unit,) in messages("sample_type", "type", "unit")]
    samples = {}
    for ids, values in messages("sample", "location_id", "value"):
        stack = tuple(places[id] for id in reversed(ids))
        samples[stack] = [sum(pair) for pair in zip(samples.get(stack, [0] * len(values)), values)]
    return types, samples


@pytest.mark.parametrize("recording", BOTH, indirect=True)
def test_dotnet_gcdump_reads_an_export_and_finds_the_same_heap(heapdb, recording, tmp_path):
    heapdb("export", recording, "--to", "gcdump", "-o", "app.gcdump")
    total, _, counts = gcdump_report(tmp_path / "app.gcdump")
    assert total == heapdb.value(recording, "SELECT total_bytes FROM snapshots")
    assert counts == class_counts(heapdb, recording)
    assert counts["Shop.Order"] == 1000 and counts["Shop.Größe"] == 1

    for query in (
        "SELECT object_id, address, class, size FROM objects",
        "SELECT object_id, generation, space FROM objects WHERE class = 'Shop.Order' OR size > 400000",
        "SELECT from_id, to_id FROM refs",
        "SELECT object_id, kind, name FROM roots ORDER BY 1, 2, 3",
        "SELECT pid, after_full_gc, has_all_roots FROM snapshots JOIN recordings USING (recording_id)",
    ):
        assert heapdb.sql("app.gcdump", query) == heapdb.sql(recording, query)


def test_retained_sizes_go_out_by_dominator_path(heapdb, recording, tmp_path):
    folded = read_folded(heapdb("export", recording, "--to", "folded").stdout)
    assert folded[ORDERS] == 1000 * ORDER_BYTES
    assert folded[(*ORDERS, "System.Byte[]")] == 1000 * RECEIPT_BYTES
    assert folded["static Shop.Program.Chain", "Shop.Link"] == 500 * 24
    assert sum(folded.values()) == heapdb.value(recording, "SELECT total_bytes FROM snapshots")

    heapdb("export", recording, "--to", "pprof", "-o", "heap.pb.gz")
    types, samples = read_pprof(tmp_path / "heap.pb.gz")
    assert types == [("inuse_objects", "count"), ("inuse_space", "bytes")]
    assert samples[ORDERS] == [1000, 1000 * ORDER_BYTES]
    assert {stack: size for stack, (_, size) in samples.items()} == folded


@pytest.mark.parametrize("runtime", BOTH)
def test_allocations_go_out_by_stack(heapdb, runtime, tmp_path):
    heapdb("record", "--alloc=exact", "-o", "app.heapdb", "--", *sample_command(runtime, SAMPLE), input="more\n")
    heapdb("export", "app.heapdb", "--to", "pprof", "-o", "alloc.pb.gz")
    types, samples = read_pprof(tmp_path / "alloc.pb.gz")
    assert types == [("alloc_objects", "count"), ("alloc_space", "bytes")]
    orders = Counter()
    for stack, (count, size) in samples.items():
        if stack[-1] == "Shop.Order":
            assert stack[-3:-1] == ("Shop.Program.Main", "Shop.Program.AddOrders")
            orders.update(count=count, size=size)
    assert orders == {"count": 2000, "size": 2000 * ORDER_BYTES}

    folded = read_folded(heapdb("export", "app.heapdb", "--to", "folded", "--data", "allocations").stdout)
    assert folded == {stack: size for stack, (_, size) in samples.items()}
    assert sum(folded.values()) == heapdb.value("app.heapdb", "SELECT sum(bytes) FROM allocations")


def test_a_name_cannot_add_frames_or_lines_to_folded_stacks(heapdb, recording):
    dump = with_names(heapdb, recording, "a.gcdump", {"Shop.Link": "a;b 7\nc"})
    folded = read_folded(heapdb("export", dump, "--to", "folded").stdout)
    assert folded["static Shop.Program.Chain", r"a\x3bb 7\nc"] == 500 * 24


def test_stock_sqlite_reads_the_objects_of_an_export(heapdb, recording, tmp_path):
    heapdb("export", recording, "--to", "sqlite", "-o", "plain.db")
    with closing(sqlite3.connect(tmp_path / "plain.db")) as db:
        query = "SELECT count(*) FROM objects JOIN refs ON from_id = object_id WHERE class = 'Shop.Order'"
        assert db.execute(query).fetchall() == [(1000,)]
    assert "pipe" in heapdb.error("export", recording, "--to", "sqlite", "-o", "-", status=2)


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


def test_an_export_loses_nothing_and_leaves_no_half_file(heapdb, recording, tmp_path):
    before = (tmp_path / recording).read_bytes()
    (tmp_path / "link").symlink_to(recording)
    (tmp_path / "notes").write_text("mine")
    for to in ("gcdump", "pprof", "folded", "sqlite"):
        export = ("export", recording, "--to", to, "-o")
        assert "is the input" in heapdb.error(*export, "link", "--force")
        assert "--force" in heapdb.error(*export, "notes")
        assert "cannot write" in heapdb.error(*export, "no/such/folder")
        heapdb.error(*export, "notes", "--force", preexec_fn=limit_file_size)
    assert (tmp_path / recording).read_bytes() == before and (tmp_path / "notes").read_text() == "mine"
    assert {path.name for path in tmp_path.iterdir()} <= {recording, "link", "notes", "cache"}

    heapdb("export", recording, "--to", "folded", "-o", "notes", "--force")
    assert ORDERS in read_folded((tmp_path / "notes").read_text())
    assert (tmp_path / "notes").stat().st_mode & 0o777 == 0o600


def test_an_export_that_cannot_be_made_names_the_cure(heapdb, target):
    heapdb("collect", "-p", target("dotnet", SAMPLE).pid, "-o", "census.heapdb")
    assert "--to" in heapdb.error("export", "census.heapdb", status=2)
    assert "-o" in heapdb.error("export", "census.heapdb", "--to", "pprof", status=2)
    assert "--full" in heapdb.error("export", "census.heapdb", "--to", "gcdump", "-o", "x")
    assert "--full" in heapdb.error("export", "census.heapdb", "--to", "folded")
    assert "--alloc" in heapdb.error("export", "census.heapdb", "--to", "folded", "--data", "allocations")
