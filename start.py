"""Sets up adaptviz in .venv, and runs it.

python3 start.py [ARGUMENTS]    the app, or any adaptviz command
python3 start.py test           the tests
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_TORCH = "torch==2.13.0+cpu"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def python(*arguments: str, quiet: bool = False) -> bool:
    return (
        subprocess.run(
            [PYTHON, *arguments], stdout=sys.stderr.fileno(), stderr=subprocess.DEVNULL if quiet else None
        ).returncode
        == 0
    )


def install(extra: str) -> None:
    """Does nothing if this extra is installed and pyproject.toml has not changed since."""
    done = (
        ROOT / ".venv" / f"{extra}-{hashlib.sha256((ROOT / 'pyproject.toml').read_bytes()).hexdigest()[:12]}"
    )
    if done.exists():
        return
    print("Setting up .venv. This takes a few minutes, once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    pip = ("-m", "pip", "install", "--quiet")
    # On Linux the usual PyTorch brings gigabytes of CUDA. If the CPU build cannot be had, it will do.
    if sys.platform == "linux" and not shutil.which("nvidia-smi") and not python(*pip, CPU_TORCH, quiet=True):
        python(*pip, "--no-deps", CPU_TORCH, "--index-url", CPU_INDEX)
    if not python(*pip, "--editable", f"{ROOT}[{extra}]"):
        sys.exit("The installation failed; pip's message is above.")
    done.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("adaptviz needs Python 3.11 or newer.")
    if arguments[:1] != ["test"]:
        install("photos")
        if arguments[:1] in (["train"], ["study"]):
            install("train")
        return subprocess.call([PYTHON, "-m", "adaptviz", *arguments])
    install("test")
    if not os.environ.get("CHROMIUM") and not any(
        map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    ):
        python("-m", "playwright", "install", "chromium")
    return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
