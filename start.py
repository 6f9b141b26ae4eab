"""Sets up adaptviz in .venv, and runs it. Stopped at any point, it goes on from there the next time.

python3 start.py [ARGUMENTS]                     the app, or any adaptviz command
python3 start.py test [--require-browser] [...]  the tests; other arguments go to pytest
"""

from __future__ import annotations

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_TORCH = "torch==2.13.0+cpu"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
NO_BROWSER = (
    "no Chromium starts here. Install it (on Debian: sudo apt install chromium), or set CHROMIUM to its path."
)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str | Path, quiet: bool = False) -> bool:
    """Standard output is kept for the adaptviz command, whose JSON may be piped."""
    output = subprocess.DEVNULL if quiet else 2
    try:
        return subprocess.call(command, stdout=output, stderr=output, cwd=ROOT) == 0
    except OSError:
        return False


def install_system_package(name: str) -> bool:
    """Only as root, as in a container: nobody is asked for a password."""
    if not shutil.which("apt-get") or os.geteuid() != 0:
        return False
    say(f"Installing the system's {name} package.")
    succeeds("apt-get", "update", "-qq", quiet=True)
    install = ("apt-get", "install", "-y", "-qq", "--no-install-recommends", name)
    return succeeds("env", "DEBIAN_FRONTEND=noninteractive", *install, quiet=True)


def has_pip() -> bool:
    return succeeds(PYTHON, "-m", "pip", "install", "--help", quiet=True)


def ensure_pip() -> bool:
    return succeeds(PYTHON, "-m", "ensurepip", quiet=True) and has_pip()


def download_pip() -> bool:
    """Debian's Python has no ensurepip. A wheel of pip can install itself."""
    page = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple").rstrip("/") + "/pip/"
    try:
        with urllib.request.urlopen(page, timeout=30) as response:
            links = re.findall(r'href="([^"]*pip-([\d.]+)-py3-none-any\.whl)', response.read().decode())
        link, version = max(links, key=lambda found: [int(part) for part in found[1].split(".")])
        with tempfile.TemporaryDirectory() as folder:
            wheel = Path(folder) / f"pip-{version}-py3-none-any.whl"
            with urllib.request.urlopen(urllib.parse.urljoin(page, link), timeout=30) as response:
                wheel.write_bytes(response.read())
            return succeeds(
                PYTHON, wheel / "pip", "install", "--quiet", "--no-index", "--ignore-installed", wheel
            )
    except (OSError, ValueError):
        return False


def make_environment() -> None:
    """Leaves a .venv with a working pip, whatever an earlier attempt left."""
    # pip writes INSTALLER last. Without it, a package would pass as installed with files missing.
    packages = "Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"
    for record in VENV.glob(f"{packages}/*.dist-info"):
        if not (record / "INSTALLER").exists():
            shutil.rmtree(record)
    if has_pip():
        return
    if not succeeds(PYTHON, "-c", "", quiet=True):
        venv.create(VENV, clear=True, symlinks=os.name != "nt")
    package = f"python3.{sys.version_info.minor}-venv"
    if not (ensure_pip() or download_pip() or (install_system_package(package) and ensure_pip())):
        sys.exit(
            f"This Python has no pip, and none could be downloaded. On Debian: sudo apt install {package}"
        )


def install(extra: str) -> None:
    """Does nothing if this extra is installed, and neither pyproject.toml nor the folder has changed since."""
    settings = (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    done = VENV / f"{extra}-{hashlib.sha256(settings).hexdigest()[:12]}"
    if done.exists() and PYTHON.exists():
        return
    say("Setting up .venv. This takes a few minutes, once.")
    make_environment()
    pip = (PYTHON, "-m", "pip", "install", "--quiet")
    # On Linux the usual PyTorch brings gigabytes of CUDA. If the CPU build cannot be had, it will do.
    if (
        sys.platform == "linux"
        and not shutil.which("nvidia-smi")
        and not succeeds(*pip, CPU_TORCH, quiet=True)
    ):
        succeeds(*pip, "--no-deps", CPU_TORCH, "--index-url", CPU_INDEX)
    if not succeeds(*pip, "--editable", f"{ROOT}[{extra}]"):
        sys.exit("The installation failed; pip's message is above. Run the same command to try again.")
    done.touch()


def browser_starts() -> bool:
    """A browser that is there may still lack the system's libraries."""
    return succeeds(PYTHON, "-c", "from tests.browsing import chromium\nwith chromium(): pass", quiet=True)


def get_browser() -> bool:
    if browser_starts():
        return True
    say("Getting Chromium for the browser tests.")
    if (
        succeeds(PYTHON, "-m", "playwright", "install", "--only-shell", "chromium", quiet=True)
        and browser_starts()
    ):
        return True
    return install_system_package("chromium") and browser_starts()


def test(arguments: list[str]) -> int:
    install("test")
    # Small tensors gain little from a second thread, so two workers of one thread each finish sooner.
    command = [str(PYTHON), "-m", "pytest", "-n", "2", "--dist", "loadgroup"]
    command += [word for word in arguments if word != "--require-browser"]
    if get_browser():
        return subprocess.call(command, cwd=ROOT, env=os.environ | ONE_THREAD)
    if "--require-browser" in arguments:
        sys.exit(f"The browser tests cannot run: {NO_BROWSER}")
    code = subprocess.call([*command, "-m", "not browser"], cwd=ROOT, env=os.environ | ONE_THREAD)
    say(f"The browser tests were skipped: {NO_BROWSER}")
    return code


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("adaptviz needs Python 3.11 or newer.")
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        sys.exit("PyTorch has no build for Intel Macs. On Apple silicon, use a Python built for arm64.")
    if arguments[:1] == ["test"]:
        return test(arguments[1:])
    install("photos")
    if arguments[:1] in (["train"], ["study"]):
        install("train")
    return subprocess.call([PYTHON, "-m", "adaptviz", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
