import gc
import os
from pathlib import Path

import pytest

# Compiled programs are kept between test runs, but apart from the user's own.
_CACHE = Path(__file__).parents[1] / ".pytest_cache" / "programs"
os.environ.setdefault("RLCANON_TEST_CACHE", str(_CACHE))
os.environ["XDG_CACHE_HOME"] = os.environ["RLCANON_TEST_CACHE"]
# On a GPU, tests share it between processes, and compare with references in full float32.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_DEFAULT_MATMUL_PRECISION", "highest")
for variable in ("DISPLAY", "WAYLAND_DISPLAY"):
    os.environ.pop(variable, None)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def within_the_limit_of_memory_maps():
    """Every compiled kernel maps memory, and XLA aborts at Linux's limit of 65,530 maps."""
    yield
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 35_000:
        import jax

        jax.clear_caches()
        gc.collect()


@pytest.fixture
def rlcanon_command(capfd):
    """Runs the command in this process, and gives its status, output and errors."""
    from rlcanon.cli.main import main

    def run(*words):
        capfd.readouterr()
        status = main([str(word) for word in words])
        return status, *capfd.readouterr()

    return run
