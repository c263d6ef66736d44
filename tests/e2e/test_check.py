"""`heapdb check`: budgets, and the guards that keep it from a wrong verdict."""
import shutil
import subprocess

import pytest

from harness import HEAPDB
from runtimes import BOTH, SOURCE, program

FILE = "shop.heapdb"
ALIVE_AFTER_A_ROUND = 600  # 500 leaked orders, and the 100 that the sample keeps on purpose


@pytest.fixture
def shop(heapdb, target):
    """Gives a function that works one round and then takes a snapshot."""

    def start(kind, runtime="dotnet"):
        process = target(runtime, "Leaks.cs", args=[kind])

        def work(*options):
            process.ask("work")
            heapdb("collect", "-p", process.pid, "-o", FILE, *options)

        return work

    return start


@pytest.mark.parametrize("runtime", BOTH)
def test_a_breach_exits_3_with_its_root_path(heapdb, shop, runtime):
    work = shop("dictionary", runtime)
    work("--full", "--gc", "--label", "warm")
    heapdb("check", FILE, "--max-count", f"Shop.Order={ALIVE_AFTER_A_ROUND}", "--max-bytes", "50MB")
    result = heapdb("check", FILE, "--max-count", f"Shop.Order={ALIVE_AFTER_A_ROUND - 1}", status=3)
    assert "BREACH" in result.stdout and "static Shop.Cache.Entries" in result.stdout

    work("--full", "--gc", "--label", "done")
    work("--full", "--gc")
    budgets = ["--max-bytes", "Shop.Order=1KB", "--max-growth", "100KB", "--max-growth", "Shop.Order=90%", "--no-leaks"]
    rows = heapdb.rows("check", FILE, "--from", "warm", "--to", "done", *budgets, status=3)
    assert [row["is_breached"] for row in rows] == [1, 1, 0, 1]
    assert {row["root_name"] for row in rows if row["is_breached"]} == {"Shop.Cache.Entries"}
    heapdb("check", FILE, "--max-growth", "Shop.Order=90%", status=3)


def test_churn_passes_and_garbage_gives_no_verdict(heapdb, shop):
    work = shop("churn")
    work("--gc")
    assert "too few" in heapdb.error("check", FILE, "--max-growth", "1MB")
    assert "too few" in heapdb.error("check", FILE, "--no-leaks")
    work("--label", "dirty")
    for budget in ["--max-count", "Shop.Order=100"], ["--max-growth", "Shop.Order=0"], ["--no-leaks"]:
        assert "may still hold garbage" in heapdb.error("check", FILE, *budget)
    assert "garbage included" in heapdb("check", FILE, "--max-count", "Shop.Order=9999").stdout
    work("--gc")
    assert "too few" in heapdb.error("check", FILE, "--no-leaks")
    work("--gc")
    result = heapdb("check", FILE, "--no-leaks", "--max-count", "Shop.Order=100", "--max-growth", "Shop.*=0")
    assert result.stdout.count("ok ") == 3 and "without the 1 of 4" in result.stderr
    assert "may still hold garbage" in heapdb.error("check", FILE, "--to", "dirty", "--max-bytes", "1KB")
    assert "may still hold garbage" in heapdb.error("check", FILE, "--from", "dirty", "--max-growth", "1KB")
    assert "full snapshots" in heapdb("check", FILE, "--max-count", "Shop.Order=99", status=3).stdout


def test_a_mistake_never_passes(heapdb, shop):
    shop("churn")("--gc")
    assert "--allow-missing" in heapdb.error("check", FILE, "--max-count", "Shop.Ordre=0")
    heapdb("check", FILE, "--max-count", "Shop.Ordre=0", "--allow-missing")
    assert "nothing to check" in heapdb.error("check", FILE, status=2)
    for budget in "Shop.Order", "Shop.Order=", "=0", "Shop.Order=-1", "Shop.Order=5%":
        assert "takes a budget like" in heapdb.error("check", FILE, "--max-count", budget, status=2)
    assert "no snapshot 'done'" in heapdb.error("check", FILE, "--to", "done", "--max-bytes", "1GB")
    shop("churn")("--gc")
    assert "several processes" in heapdb.error("check", FILE, "--max-bytes", "1GB")


def test_the_sample_gates_dotnet_test(heapdb):
    program("dotnet")
    shutil.copytree(SOURCE / "samples/gate", heapdb.folder / "gate", ignore=shutil.ignore_patterns("bin", "obj"))
    shutil.copy(SOURCE / "samples/Heapdb.cs", heapdb.folder)
    (heapdb.folder / "gate").chmod(0o755)  # a tarball's sources may be read-only

    def run(leaks):
        environment = {**heapdb.environment, "HEAPDB": str(HEAPDB), "SHOP_LEAK": leaks}
        return subprocess.run(
            ["gate/run"], cwd=heapdb.folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    sound, leaking = run("0"), run("1")
    assert sound.returncode == 0, sound.stdout + sound.stderr
    assert leaking.returncode == 3, leaking.stdout + leaking.stderr
    assert "Shop.Order has 20,010 live objects" in leaking.stdout
    assert "static Shop.Checkout.Open" in leaking.stdout
