"""What the agents need from, and add to, the process that loads them."""
import subprocess

from runtimes import BUILD, SOURCE, program


def check_agent(*libraries):
    return subprocess.run([SOURCE / "packaging/check-agent", *libraries], capture_output=True, text=True)


def test_the_agents_need_only_an_old_libc_and_export_only_their_api():
    agents = [BUILD / ".libs/libheapdb-coreclr.so", *BUILD.glob(".libs/libmono-profiler-heapdb.so")]
    result = check_agent(*agents)
    assert result.returncode == 0, result.stderr


def test_the_check_catches_a_library_that_breaks_each_rule(tmp_path):
    source = "#include <math.h>\n#include <sys/random.h>\ndouble clash(double x) { return cos(x) + getrandom(&x, 1, 0); }"
    library = tmp_path / "libbad.so"
    subprocess.run([program("cc"), "-shared", "-fPIC", "-xc", "-", "-lm", "-o", library], input=source, text=True, check=True)
    result = check_agent(library)
    assert result.returncode == 1
    for complaint in ("getrandom@GLIBC_2.25", "libm.so.6", "lacks an entry point", "its API: clash"):
        assert complaint in result.stderr
