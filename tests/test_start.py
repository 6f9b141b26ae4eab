"""start.py on a small project, with stand-ins for the package index, apt-get and the browser's download."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from serving import serving

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-ins are shell scripts")

PIP = """
import os, pathlib, sys, sysconfig, zipfile
if sys.argv[-1].endswith(".whl"):
    zipfile.ZipFile(sys.argv[-1]).extractall(sysconfig.get_path("purelib"))
elif "--editable" in sys.argv:
    print("installed", file=open("log", "a"))
    sys.exit(pathlib.Path("offline").exists())
"""
# As Debian ships it: no ensurepip, until a system package brings it.
ENSUREPIP = """
import pathlib, sysconfig, zipfile
zipfile.ZipFile("system-pip.whl").extractall(sysconfig.get_path("purelib"))
"""
BROWSING = "import contextlib\ndef chromium(): return contextlib.closing(open('chromium'))"
APT = """#!/bin/sh
case "$*" in *chromium) touch chromium;; *-venv) cp index/pip/pip-10.1-py3-none-any.whl system-pip.whl;; esac
"""


@pytest.fixture
def project(tmp_path):
    files = {
        "pyproject.toml": "",
        "ensurepip.py": ENSUREPIP,
        "adaptviz.py": "import sys; print('adaptviz', *sys.argv[1:])",
        "pytest.py": "import os, sys; print(os.environ['OMP_NUM_THREADS'], 'thread', *sys.argv[1:])",
        "playwright.py": "raise SystemExit('Download failed')",
        "tests/browsing.py": BROWSING,
        "bin/apt-get": APT,
        "index/pip/index.html": "".join(f'<a href="pip-{v}-py3-none-any.whl#sha256=0">' for v in (10.1, 9.9)),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "bin/apt-get").chmod(0o755)
    with zipfile.ZipFile(tmp_path / "index/pip/pip-10.1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("pip/__main__.py", PIP)
    shutil.copy(ROOT / "start.py", tmp_path)
    return tmp_path


@pytest.fixture
def start(project):
    with serving(project / "index") as url:

        def start(*arguments, user=1000, index=url):
            code = f"import os, runpy; os.geteuid = lambda: {user}; runpy.run_path('start.py', run_name='__main__')"
            settings = {"PATH": f"{project / 'bin'}:{os.defpath}", "PIP_INDEX_URL": index}
            command = [sys.executable, "-S", "-c", code, *arguments]
            done = subprocess.run(command, cwd=project, env=settings, capture_output=True, text=True)
            return done.returncode, done.stdout.strip(), done.stderr.strip().rpartition("\n")[2]

        start.no_index = f"{url}nothing"
        yield start


def test_it_installs_once_without_ensurepip_or_root(start, project):
    assert start("models")[:2] == (0, "adaptviz models")
    assert start("models") == (0, "adaptviz models", "")
    assert (project / "log").read_text() == "installed\n"


def test_without_an_index_pip_comes_from_the_system_or_is_asked_for(start):
    code, _, message = start(index=start.no_index)
    assert code == 1 and "sudo apt install python3." in message
    assert start(index=start.no_index, user=0)[:2] == (0, "adaptviz")


@pytest.mark.parametrize("left", ["no pip", "a dead link"])
def test_it_recovers_from_a_half_made_environment(start, project, left):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    if left == "a dead link":
        (project / ".venv/bin/python").unlink()
        (project / ".venv/bin/python").symlink_to("gone")
    assert start()[:2] == (0, "adaptviz")


def test_it_recovers_from_a_half_installed_package(start, project):
    (project / "offline").touch()
    assert "try again" in start()[2]
    packages = next(project.glob(".venv/lib/*/site-packages"))
    for name in ("half-1.dist-info/METADATA", "whole-1.dist-info/INSTALLER"):
        (packages / name).parent.mkdir()
        (packages / name).touch()
    (project / "offline").unlink()
    assert start()[:2] == (0, "adaptviz")
    assert [path.name for path in packages.glob("*.dist-info")] == ["whole-1.dist-info"]


def test_without_a_browser(start):
    code, ran, message = start("test", "-x")
    assert (code, ran) == (0, "1 thread -n 2 --dist loadgroup -x -m not browser")
    assert "skipped" in message and "apt install chromium" in message
    assert start("test", "--require-browser")[:2] == (1, "")
    assert start("test", "--require-browser", user=0)[:2] == (0, "1 thread -n 2 --dist loadgroup")
