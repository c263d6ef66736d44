"""What the tests of import, export and html share."""
import os
import re
import struct
import subprocess

from harness import PATIENCE
from runtimes import program

SAMPLE = "programs/Exchange.cs"
ORDER_BYTES, RECEIPT_BYTES = 24, 128


def gcdump(*arguments):
    """Runs dotnet-gcdump."""
    return subprocess.run(
        [program("dotnet-gcdump"), *map(str, arguments)],
        env={**os.environ, "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
        check=True,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    ).stdout


def gcdump_report(path):
    """The total bytes, the number of nodes, and the count of each type, less its size band."""
    text = gcdump("report", path)
    total, nodes = (int(n.replace(",", "")) for n in re.findall(r"([\d,]+)  GC Heap", text))
    counts = {}
    for count, name in re.findall(r"^ +[\d,]+ +([\d,]+)  (.+?)(?: \(Bytes > \w+\))?(?:  \[.*\])?$", text, re.M):
        counts[name] = counts.get(name, 0) + int(count.replace(",", ""))
    return total, nodes, counts


def class_counts(heapdb, snapshot):
    counts = {}
    for row in heapdb.rows("report", snapshot):
        counts[row["class"]] = counts.get(row["class"], 0) + row["live_count"]
    return counts


def with_names(heapdb, snapshot, output, names):
    """Makes a .gcdump of the snapshot in which some classes have other names."""

    def coded(name):
        units = struct.unpack(f"<{len(name.encode('utf-16-le')) // 2}H", name.encode("utf-16-le"))
        return struct.pack("<i", len(units)) + "".join(map(chr, units)).encode("utf-8", "surrogatepass")

    heapdb("export", snapshot, "--to", "gcdump", "-o", output)
    content = (heapdb.folder / output).read_bytes()
    for old, new in names.items():
        assert coded(old) in content
        content = content.replace(coded(old), coded(new))
    (heapdb.folder / output).write_bytes(content)
    return output
