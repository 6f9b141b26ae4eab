"""The `adaptviz` command."""

import sys
from collections.abc import Sequence
from io import TextIOWrapper

from adaptviz.cli.arguments import parse
from adaptviz.cli.outputs import check_outputs, guarding
from adaptviz.errors import InputError

_EXTRAS = {"lightning": "train", "numba": "train", "h5py": "train", "wandb": "wandb"}


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, TextIOWrapper):  # a pipe on Windows cannot take every character
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = parse(argv)
        check_outputs(args)
        args.argv = argv
        with guarding(args):
            args.run(args)
    except InputError as error:
        return _refuse(str(error))
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        return _refuse(
            f'This needs {error.name}. In the project\'s folder, run: pip install ".[{_EXTRAS[error.name]}]"'
        )
    except BrokenPipeError:
        return 1
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        return 130
    return 0


def _refuse(cause: str) -> int:
    print("adaptviz:", " ".join(cause.split()), file=sys.stderr)
    return 2
