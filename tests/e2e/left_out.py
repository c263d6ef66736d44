"""Ends a run that skipped tests with one line: what they lack, and how to get it."""

import re

CONDA = "put micromamba or conda on PATH"
SDK = f"install the .NET 10 SDK, or {CONDA}"
ARM64 = (
    "apt-get install qemu-user-static gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
    " libstdc++6-arm64-cross"
)
# The first pattern that is found in what a test lacks gives the cure.
CURES = {
    r"arm64|aarch64": ARM64,
    r"^(dotnet[89]|mono612|pwsh|geckodriver|glibc.*)$": CONDA,
    r"^dotnet": SDK,
    r"^(clickhouse|chrom|firefox)": "use a release whose apt has these, such as Debian 12",
    r"\broot\b|mount|namespace|control group": "run as root, outside a container",
    r"writes cores": "sysctl kernel.core_pattern=core",
    r"": "install the packages that packaging/setup.sh lists",
}


def closing_line(reasons):
    lacks_by_cure = {}
    for reason in sorted(set(reasons)):
        lack = re.sub(r"^Skipped: (needs )?| is missing; see tests/run$", "", reason)
        cure = next(cure for pattern, cure in CURES.items() if re.search(pattern, lack))
        lacks_by_cure.setdefault(cure, []).append(lack)
    advice = "; ".join(f"{', '.join(lacks)} ({cure})" for cure, lacks in lacks_by_cure.items())
    tests = "1 test" if len(reasons) == 1 else f"{len(reasons)} tests"
    return f"Left out {tests}. Missing: {advice}. Then run tests/run again."


class LeftOut:
    """The pytest plugin."""

    def __init__(self):
        self.reasons = []

    def pytest_runtest_logreport(self, report):
        if report.skipped and not hasattr(report, "wasxfail"):
            _file, _line, reason = report.longrepr
            self.reasons.append(reason)

    pytest_collectreport = pytest_runtest_logreport

    def pytest_unconfigure(self):
        """Comes after pytest's own summary."""
        if self.reasons:
            print(closing_line(self.reasons))
