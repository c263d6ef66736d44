"""`leaks` on growth that is not objects. tests/programs/Unmanaged.cs measures what it piles up."""

import re

import pytest

from coreclr import proc
from runtimes import program
from storefront import Storefront
from test_html import make_page, visit

FILE = "unmanaged.heapdb"
NATIVE = ["--full", "--native"]
MIB = 1 << 20
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": MIB, "GiB": 1 << 30}


class Series:
    """One case, with a snapshot after each round of work."""

    def __init__(self, heapdb, process, options):
        self.heapdb, self.process = heapdb, process
        answers, resident = [], []
        for _ in range(4):
            answers.append(int(process.ask("work")))
            status = proc(process, "status").read_text()
            resident.append(int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * 1024)
            heapdb("collect", "-p", process.pid, "-o", FILE, *options)
        self.resident_gain = resident[-1] - resident[0]
        self.gain = answers[-1] - answers[0]
        self.text = heapdb("leaks", FILE).stdout
        self.entries = re.findall(r"^\d+\. .*\n(?:   .*\n)*", self.text, re.MULTILINE)

    def only_entry(self):
        assert len(self.entries) == 1, self.text
        return self.entries[0]

    def growth(self):
        """In the first headline."""
        number, unit = re.search(r"\+([\d.]+) (\w+)", self.entries[0]).groups()
        return float(number) * UNITS[unit]

    def part_now(self, part):
        self.heapdb("collect", "-p", self.process.pid, "-o", "now.heapdb", *NATIVE)
        query = f"SELECT resident_bytes FROM memory WHERE part = '{part}' ORDER BY snapshot_id DESC"
        return self.heapdb.value("now.heapdb", query + " LIMIT 1")


@pytest.fixture
def record(heapdb, target):
    def take(case, options=NATIVE, env=None):
        process = target("dotnet", "programs/Unmanaged.cs", args=[case], env=env)
        return Series(heapdb, process, options)

    return take


def test_dropped_compressors_are_named_and_are_no_row(heapdb, record):
    series = record("dropped-compressors")
    entry = series.only_entry()
    more = re.match(r"1\. .* undisposed .*ZLibStreamHandle .*, (\d+) more of them", entry)[1]
    # A stale word on the stack may reach the latest.
    assert int(more) == pytest.approx(series.gain, abs=2)
    assert series.growth() == pytest.approx(series.resident_gain, rel=0.15)
    assert "GZipStream" in entry and "without Dispose" in entry
    assert "does not explain" not in series.text and "No leak suspects" not in series.text
    result = heapdb("leaks", FILE, "--format", "json")
    assert result.stdout.strip() == "[]" and "ZLibStreamHandle" in result.stderr

    seen = visit(make_page(heapdb, FILE), 'seen.cards = texts("#leaks .suspect");')
    (card,) = seen["cards"]
    assert entry.splitlines()[0].removeprefix("1. ") in card and "without Dispose" in card


def test_kept_compressors_are_one_finding_with_their_holder(heapdb, record):
    series = record("kept-compressors")
    entry = series.only_entry()
    assert entry.startswith("1. static Unmanaged.Compressors.Open keeps growing")
    assert re.search(rf"{series.gain} more .*ZLibStreamHandle own", entry)
    (row,) = heapdb.rows("leaks", FILE)
    # zlib's window and tables alone take 256 KiB; the row has the objects only.
    assert row["bytes_delta"] < series.gain * 16 * 1024
    assert series.growth() > series.gain * 200 * 1024


@pytest.mark.slow
def test_censuses_name_the_wrappers_and_the_way_on(record):
    entry = record("dropped-compressors", ["--native"]).only_entry()
    assert "ZLibStreamHandle keeps growing" in entry and "with --full --native" in entry


def test_without_a_walk_malloc_is_named_with_the_option(record):
    series = record("names", [])
    entry = series.only_entry()
    assert entry.startswith("1. Memory from malloc keeps growing") and "--native" in entry
    assert series.growth() >= series.gain * 700


def test_what_malloc_holds_free_is_named_and_the_call_returns_it(record):
    series = record("freed-buffers")
    entry = series.only_entry()
    assert entry.startswith("1. Free memory that malloc holds keeps growing")
    assert series.growth() == pytest.approx(series.gain, rel=0.1)
    assert "malloc_trim(0)" in entry and "MALLOC_MMAP_THRESHOLD_=16384" in entry
    series.process.ask("trim")
    assert series.part_now("malloc free") < series.gain / 8


def test_the_setting_that_is_advised_for_malloc_works(record):
    series = record("freed-buffers", env={"MALLOC_MMAP_THRESHOLD_": "16384"})
    assert series.entries == [] and "No leak suspects" in series.text


def test_what_the_gc_holds_free_is_named_and_the_call_returns_it(record):
    series = record("batches")
    entry = series.only_entry()
    assert entry.startswith("1. GC free space keeps growing")
    assert series.growth() == pytest.approx(series.resident_gain, rel=0.1)
    assert "GCCollectionMode.Aggressive" in entry
    series.process.ask("decommit")
    assert series.part_now("gc free") < series.gain / 8


def test_generated_assemblies_are_counted(record):
    series = record("serializers")
    entry, *others = series.entries
    assert all("for the assemblies that pile up" in other for other in others), series.text
    assert re.match(rf"1\. The number of assemblies .*, {series.gain} more assemblies", entry)
    assert "their code and types take" in entry and "XmlSerializer" in entry


def test_certificates_that_a_validator_keeps(record):
    """https://github.com/OPCFoundation/UA-.NETStandard/issues/3339"""
    series = record("certificates")
    entry = series.only_entry()
    assert entry.startswith("1. static Unmanaged.Validator.Validated keeps growing")
    assert f"{series.gain:,} more X509Certificate2" in entry
    assert f"{series.gain:,} more SafeX509Handle own" in entry


def test_strings_that_are_copied_out_and_never_freed(record):
    """https://github.com/sharpdx/SharpDX/issues/850"""
    series = record("names")
    entry = series.only_entry()
    assert entry.startswith("1. Native memory with no owner keeps growing")
    count, size = (
        int(figure.replace(",", ""))
        for figure in re.search(r"([\d,]+) more chunks of ([\d,]+) B", entry).groups()
    )
    assert count == pytest.approx(series.gain, rel=0.01)
    # The runtime may leave room for three bytes of UTF-8 a character.
    assert 700 < size < 3 * 700 + 64


def test_a_thread_that_each_reconnect_leaves_behind(record):
    """https://github.com/ably/ably-dotnet/issues/313"""
    series = record("reconnects")
    assert series.entries[0].startswith("1. The number of threads keeps growing"), series.text
    more = int(re.search(r"(\d+) more threads", series.entries[0])[1])
    assert more == pytest.approx(series.gain, abs=2)


@pytest.mark.parametrize(
    ("case", "subject", "noun"),
    [("handles", "GC handles", "handles"), ("descriptors", "open files", "files")],
)
def test_counts_that_keep_rising_are_found_in_censuses(record, case, subject, noun):
    series = record(case, [])
    pattern = rf"1\. The number of {subject} keeps growing: ([\d,]+) more {noun}"
    more = int(re.match(pattern, series.only_entry())[1].replace(",", ""))
    assert more == pytest.approx(series.gain, abs=4)


@pytest.mark.slow
def test_powershell_at_work_has_no_finding(heapdb, spawn):
    script = (
        "while ([Console]::ReadLine()) {"
        " $null = 1..300 | ForEach-Object { @{ n = $_ } } | ConvertTo-Json | ConvertFrom-Json;"
        " [Console]::WriteLine(0) }"
    )
    environment = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    process = spawn([program("pwsh"), "-NoProfile", "-Command", script], environment)
    series = Series(heapdb, process, NATIVE)
    assert series.entries == [], series.text


@pytest.mark.slow
def test_a_warm_service_without_a_leak_has_no_finding(heapdb, spawn):
    service = Storefront(spawn, customers=32)
    service.record(heapdb, FILE, 5, "--native")
    text = heapdb("leaks", FILE).stdout
    assert "No leak suspects" in text, text
