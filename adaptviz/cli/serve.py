"""`adaptviz`: the app."""

import gc
import os
import threading
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adaptviz.cli.flags import within

UI = Path(__file__).parents[1] / "ui"


def app_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "--model",
        action="append",
        default=[],
        dest="app_models",
        metavar="MODEL",
        help="open the app with this model: file.py:factory, hf:NAME, a checkpoint or a name; may be repeated",
    )
    command.add_argument("--port", type=within(int, 1, 65535), help="default: 8501, or the next free one")
    command.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)"
    )
    command.add_argument("--no-browser", action="store_true", help="do not open a browser")
    command.set_defaults(run=serve)


def _load_first_page() -> None:
    """What imports make lives for good, so the garbage collector need not look through it."""
    from streamlit import runtime

    from adaptviz.ui import pages

    # Threads take turns. With the server up first, the browser can start while PyTorch loads.
    while not (runtime.exists() and runtime.get_instance().state != runtime.RuntimeState.INITIAL):
        time.sleep(0.01)
    try:
        pages.load()
    finally:
        gc.freeze()
        gc.enable()


def serve(args: Namespace) -> None:
    # Arrow's own allocator keeps what it frees, and oneDNN keeps code for every shape of photo.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
    # PyTorch's idle threads would otherwise spin, on the cores that the browser needs to paint the answer.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if args.app_models or args.app_files:
        from adaptviz.cli.app_inputs import read_inputs
        from adaptviz.ui.opened import COMMAND_LINE

        read_inputs(COMMAND_LINE, args.app_models, args.app_files)
    gc.disable()
    from streamlit.web import cli

    threading.Thread(target=_load_first_page, daemon=True).start()
    flags = {
        "server.address": args.host,
        "server.port": args.port,
        "server.headless": args.no_browser or None,
        "server.showEmailPrompt": False,
        "server.fileWatcherType": "none",
        "browser.gatherUsageStats": False,
    }
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    cli.main(
        [
            "run",
            str(UI / "main.py"),
            *(f"--{name}={value}" for name, value in flags.items() if value is not None),
        ]
    )
