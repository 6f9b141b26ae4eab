"""Pretrained networks from Hugging Face at one revision, or from a folder. Needs the `photos` extra.

Only JSON, vocabularies and safetensors are fetched: never code or pickles. They go into Hugging Face's
own cache, which Transformers shares.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from threading import Lock, Thread
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from tqdm import tqdm

from adaptviz.errors import InputError

Progress = Callable[[float], object]
"""Is told the share of a download that is done, from 0 to 1, always on the caller's own thread."""

CONFIG, WHOLE, INDEX = "config.json", "model.safetensors", "model.safetensors.index.json"
_TOKENIZER = "tokenizer.json"
_VOCABULARIES = (
    "vocab.txt",
    "vocab.json",
    "spm.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tokenizer.model",
)
_PROCESSORS = ("preprocessor_config.json", "processor_config.json")
_SETTINGS = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "generation_config.json",
)
_OWN_FILES_ONLY = {"trust_remote_code": False, "local_files_only": True}


class _Remote(NamedTuple):
    """A file as the hub describes it."""

    commit: str
    etag: str
    size: int


@dataclass(frozen=True)
class Pretrained:
    """Where a network's files are: a name on Hugging Face, or a folder. A server is asked only for what is not here.

    revision     a commit, tag or branch. By default the one in the cache, or else the newest.
    files        the files that it needs. By default its configuration, tokenizer, picture processor and weights.
    fingerprint  if given, `network` and `weights` refuse weights that have another.
    """

    name: str
    revision: str | None = None
    files: Sequence[str] = ()
    fingerprint: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "files", tuple(self.files))  # a card holds a list, which has no hash
        if any(".." in part or part.startswith(("/", "\\")) for part in (self.revision or "", *self.files)):
            raise InputError(f"A revision or file of {self.name} names a place outside it.")

    @classmethod
    def named(cls, source: str | Path) -> Self:
        """From `hf:NAME`, `hf:NAME@revision` or `hf:FOLDER`, with or without the `hf:`."""
        text = str(source).removeprefix("hf:").strip()
        if not text:
            raise InputError(
                "After hf: comes a name on Hugging Face or a folder, as in hf:distilbert/distilgpt2."
            )
        if text.startswith("~"):
            return cls(str(Path(text).expanduser()))
        name, _, revision = (text, "", "") if Path(text).is_dir() else text.partition("@")
        return cls(name, revision or None)

    def __str__(self) -> str:
        return f"{self.name}@{self.revision[:12]}" if self.revision else self.name

    def to_json(self) -> dict[str, Any]:
        """For a checkpoint's card. `Pretrained(**that)` restores it."""
        return {name: value for name, value in vars(self).items() if value}

    def pinned(self) -> Self:
        """The same files, named so that they are found from anywhere, also once the hub has newer ones."""
        if self._is_folder:
            return replace(self, name=str(Path(self.name).resolve()))
        return replace(self, revision=self.folder().name)

    def download_size(self) -> int:
        """The bytes of the files that are not here yet."""
        return sum(remote.size for remote in self._missing().values())

    def download(self, progress: Progress = lambda _: None) -> None:
        """Fetch what is missing. After a failure, call it again: it goes on where it was cut."""
        missing, done = self._missing(), 0
        total = sum(remote.size for remote in missing.values())
        for file, remote in missing.items():
            for received in self._fetch(file, remote):
                progress((done + received) / total)
            done += remote.size
        progress(1.0)

    def file(self, name: str) -> Path:
        """One of its files, fetched if it is not here."""
        if not self._local(name):
            remote = self._remote(name)
            if remote is None:
                raise InputError(f"{self} has no {name}.")
            list(self._fetch(name, remote))
        return self._local(name) or self._refuse_damaged(name)

    def read_json(self, name: str = CONFIG) -> dict[str, Any]:
        """One of its JSON files, by default its configuration."""
        content = self.file(name).read_bytes()
        try:
            return dict(json.loads(content))
        except (ValueError, TypeError):
            self._refuse_damaged(name)

    def config(self) -> Any:
        """Its configuration as Transformers reads it. This fetches no weights."""
        from transformers import AutoConfig

        folder = self.file(CONFIG).parent
        with self._loading("configuration"):
            return AutoConfig.from_pretrained(folder, **_OWN_FILES_ONLY)

    def folder(self) -> Path:
        """Where all its files are, once they have been fetched."""
        self.download()
        return self.file(self.files[0] if self.files else CONFIG).parent

    def weights(self) -> dict[str, Tensor]:
        """The tensors of its model.safetensors."""
        weights = load_file(self.file(WHOLE))
        self.check(weights)
        return weights

    def network(self, architecture: Any, **options: Any) -> Any:
        """Its network, frozen and in float32. `architecture` is a class of Transformers."""
        folder = self.folder()
        self._check_memory(sum(path.stat().st_size for path in folder.glob("model*.safetensors")))
        options |= _OWN_FILES_ONLY | {"dtype": torch.float32, "use_safetensors": True}
        with self._loading("network"), torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            network, report = architecture.from_pretrained(folder, output_loading_info=True, **options)
        if missing := report["missing_keys"]:  # Transformers would fill them with random numbers
            raise InputError(f"The weights of {self} are incomplete: {min(missing)} is missing.")
        self.check(network)
        return network.eval().requires_grad_(False)

    def tokenizer(self) -> Any:
        """Its tokenizer."""
        from transformers import AutoTokenizer

        folder = self.folder()
        if not any(map(self._local, (_TOKENIZER, *_VOCABULARIES))):  # Transformers would make an empty one
            raise InputError(f"{self} has no tokenizer files.")
        with self._loading("tokenizer"):
            return AutoTokenizer.from_pretrained(folder, **_OWN_FILES_ONLY)

    def image_processor(self) -> Any:
        """What sizes and normalises its pictures."""
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        folder = self.folder()
        if not any(map(self._local, _PROCESSORS)):
            raise InputError(f"{self} has no {_PROCESSORS[0]}, which says how to prepare a picture.")
        with self._loading("picture processor"):
            return AutoImageProcessor.from_pretrained(folder, **_OWN_FILES_ONLY)

    def check(self, weights: nn.Module | Mapping[str, Tensor]) -> None:
        """Refuse weights that are not those of `fingerprint`."""
        if self.fingerprint and (found := fingerprint(weights)) != self.fingerprint:
            raise InputError(
                f"This model was fitted on other weights than {self} has now (fingerprint {self.fingerprint}, not {found}). "
                "Give it the weights that it was fitted on, or fit it again."
            )

    def check_apart(self, output: str | Path) -> None:
        """Refuse to write `output` over one of its files."""
        files = config.parent.iterdir() if (config := self._local(CONFIG)) else []
        own = [path for path in files if path.name.startswith("model") or path.suffix != ".safetensors"]
        if Path(output).exists() and any(path.exists() and path.samefile(output) for path in own):
            raise InputError(f"Writing {output} would overwrite a file of {self}. Choose another name.")

    @property
    def _is_folder(self) -> bool:
        return Path(self.name).is_dir()

    def _local(self, file: str) -> Path | None:
        """The file, if it is on this machine and whole."""
        if find_spec("transformers") is None:
            raise InputError(
                'This model needs the photos extra. In the project\'s folder, run: pip install ".[photos]"'
            )
        if self._is_folder:
            path = Path(self.name, file)
            if path.is_file() and not _is_whole(path):
                self._refuse_damaged(file)
        else:
            from huggingface_hub import try_to_load_from_cache

            try:
                cached = try_to_load_from_cache(self.name, file, revision=self.revision)
            except ValueError as error:
                raise InputError(f"{self.name} is neither a folder nor a name on Hugging Face.") from error
            if not isinstance(cached, str):
                return None
            path = Path(cached)
        return path if path.is_file() and _is_whole(path) else None

    def _remote(self, file: str) -> _Remote | None:
        """None if it has no such file."""
        if self._is_folder:
            return None
        from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

        # All files come from one commit, even if the branch has moved on since the first was fetched.
        first = self._local(self.files[0] if self.files else CONFIG)
        try:
            found = get_hf_file_metadata(
                hf_hub_url(self.name, file, revision=first.parent.name if first else self.revision)
            )
        except Exception as error:  # its HTTP client's errors share no base class with its own
            if _status(error) == 404 and not isinstance(
                error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError
            ):
                return None
            raise InputError(f"Cannot download {self}: {_cause(error, file)}") from error
        if (
            not re.fullmatch(r"\w+ [\w.-]+", f"{found.commit_hash or ''} {found.etag or ''}")
            or found.size is None
        ):
            raise InputError(f"Cannot download {self}: {_cause(None, file)}")
        return _Remote(found.commit_hash, found.etag, found.size)

    def _missing(self) -> dict[str, _Remote]:
        """The files to fetch. The weights come last, so a cache that has them has all the rest."""
        needed = self.files or self._weight_files()
        missing = {}
        for file in needed:
            if not self._local(file):
                if (remote := self._remote(file)) is None:
                    raise InputError(f"{self} has no {file}.")
                missing[file] = remote
        self._check_memory(sum(remote.size for remote in missing.values()))
        if self.files or (not missing and any(map(self._local, (_TOKENIZER, *_VOCABULARIES, *_PROCESSORS)))):
            return missing
        small = self._offered(_TOKENIZER, *_PROCESSORS, *_SETTINGS)
        if _TOKENIZER not in small and not self._local(_TOKENIZER):
            small |= self._offered("merges.txt", *_VOCABULARIES)
        return small | missing

    def _offered(self, *files: str) -> dict[str, _Remote]:
        return {file: remote for file in files if not self._local(file) and (remote := self._remote(file))}

    def _weight_files(self) -> list[str]:
        self.file(CONFIG)
        if self._local(WHOLE) or (not self._local(INDEX) and self._remote(WHOLE)):
            return [WHOLE]
        if not self._local(INDEX) and not self._remote(INDEX):
            raise InputError(f"{self} has no safetensors weights, and other formats are not read.")
        shards = sorted(set(map(str, self.read_json(INDEX).get("weight_map", {}).values())))
        if not shards or not all(re.fullmatch(r"[\w.-]+\.safetensors", shard) for shard in shards):
            self._refuse_damaged(INDEX)
        return shards

    def _check_memory(self, stored: int) -> None:
        """Refuse weights of so many bytes, if they cannot fit once they are float32."""
        import psutil

        config = self.read_json() if self._local(CONFIG) else {}
        needed = stored * (2 if "16" in str(config.get("dtype") or config.get("torch_dtype")) else 1)
        if needed > (memory := psutil.virtual_memory().total):
            raise InputError(
                f"{self} needs {needed / 1e9:,.1f} GB of memory, and this machine has {memory / 1e9:,.1f} GB. Choose a smaller model."
            )

    def _fetch(self, file: str, remote: _Remote) -> Iterator[int]:
        """Download a file, and give the bytes that have come, a few times a second."""
        with _starting:
            key = (self.name, remote.commit, file)
            download = _downloads.get(key)
            if download is None or not download.is_alive():
                download = _downloads[key] = _Download(self, file, remote)
                download.start()
        while download.is_alive():
            yield download.received
            download.join(0.2)
        if download.error:
            raise InputError(f"Cannot download {self}: {_cause(download.error, file)}") from download.error

    def _refuse_damaged(self, file: str) -> NoReturn:
        raise InputError(f"The {file} of {self} is damaged or cut short.")

    @contextmanager
    def _loading(self, part: str) -> Iterator[None]:
        """Without Transformers' bar, so that a refusal is the only line."""
        from transformers.utils.logging import set_tqdm_hook

        users_hook = set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
        try:
            yield
        except Exception as error:  # the tokenizers library raises plain Exceptions
            if isinstance(error, MemoryError) or "allocate memory" in str(error):
                raise InputError(
                    f"{self} does not fit in this machine's free memory. Choose a smaller model."
                ) from error
            raise InputError(
                f"Cannot load the {part} of {self}: {' '.join(str(error).split())[:300]}"
            ) from error
        finally:
            set_tqdm_hook(users_hook)


def fingerprint(weights: nn.Module | Mapping[str, Tensor]) -> str:
    """Sixteen hex digits that change with any weight. Names are left out, as Transformers' versions change them."""
    tensors = weights.state_dict() if isinstance(weights, nn.Module) else weights
    digests = {
        hashlib.sha256(tensor.detach().cpu().float().contiguous().numpy().data).digest()
        for tensor in tensors.values()
        if isinstance(tensor, Tensor) and tensor.is_floating_point()
    }
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:16]


class _Download(Thread):
    """One file on its way. It outlives a caller that is interrupted, and the next caller joins it.

    `hf_hub_download` throws away a file that was cut, so the part that has come is kept here.
    """

    def __init__(self, source: Pretrained, file: str, remote: _Remote) -> None:
        super().__init__(daemon=True)
        self.source, self.file, self.remote = source, file, remote
        self.received = 0
        self.error: Exception | None = None

    def run(self) -> None:
        from huggingface_hub import constants
        from huggingface_hub.utils import WeakFileLock

        repository = "--".join(["models", *self.source.name.split("/")])
        cache, locks = (Path(constants.HF_HUB_CACHE, part, repository) for part in ("", ".locks"))
        target = cache / "snapshots" / self.remote.commit / self.file
        partial = cache / "blobs" / f"{self.remote.etag}.partial"
        branch = cache / "refs" / (self.source.revision or "main")
        try:
            for folder in (target.parent, partial.parent, branch.parent, locks):
                folder.mkdir(parents=True, exist_ok=True)
            with WeakFileLock(locks / f"{self.remote.etag}.lock"):
                if not (target.is_file() and _is_whole(target)):  # another process may have brought it
                    self._receive(partial)
                    target.resolve().unlink(missing_ok=True)
                    partial.replace(target)
            if branch.name != self.remote.commit:
                branch.write_text(self.remote.commit)
        except Exception as error:  # its HTTP client's errors share no base class with its own
            self.error = error

    def _receive(self, partial: Path) -> None:
        from huggingface_hub import hf_hub_url
        from huggingface_hub.file_download import http_get
        from huggingface_hub.utils import build_hf_headers

        download, (commit, etag, size) = self, self.remote

        class Bar(tqdm):  # type: ignore[type-arg]
            """The terminal's bar, for a file that takes a while."""

            def __init__(self, **options: Any) -> None:
                options.update(desc=f"{download.source.name} {download.file}", delay=0.5)
                super().__init__(**options)

            def update(self, n: float | None = 1) -> None:
                super().update(n or 0)
                download.received += int(n or 0)

        with partial.open("ab") as file:
            self.received = resumed = file.tell()
            url = hf_hub_url(self.source.name, self.file, revision=commit)
            http_get(
                url, file, resume_size=resumed, headers=build_hf_headers(), expected_size=size, tqdm_class=Bar
            )
        if resumed and len(etag) == 64:  # a large file's tag is its SHA-256
            with partial.open("rb") as whole:
                sound = hashlib.file_digest(whole, "sha256").hexdigest() == etag
            if not sound:
                partial.unlink()
                self._receive(partial)


_downloads: dict[tuple[str, str, str], _Download] = {}
_starting = Lock()


def _is_whole(path: Path) -> bool:
    """A safetensors file says how long it is. Others are taken on trust."""
    if path.suffix != ".safetensors":
        return True
    try:
        with safe_open(path, "numpy"):
            return True
    except SafetensorError:
        return False


def _status(error: Exception | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _cause(error: Exception | None, file: str) -> str:
    from huggingface_hub import constants, errors

    if isinstance(error, errors.GatedRepoError):
        return (
            "it is gated. Accept its terms on its Hugging Face page, and set HF_TOKEN to your access token."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return "it has no such revision."
    if isinstance(error, errors.RepositoryNotFoundError):
        return "Hugging Face has no public model of that name. Check its spelling, or set HF_TOKEN for a private one."
    if _status(error) in (401, 403):
        return f"{constants.ENDPOINT} refuses it. Check its spelling, and HF_TOKEN if it is private or gated."
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set. Unset it and try again."
    if isinstance(error, OSError) and error.strerror and not isinstance(error, ConnectionError):
        return (
            f"{constants.HF_HUB_CACHE} cannot be written ({error.strerror}). HF_HOME chooses another place."
        )
    return f"{constants.ENDPOINT} did not send {file}. Check your connection and try again."


def resnet_key(key: str) -> str:
    """A key of torchvision's or timm's ResNet, as Transformers' own ResNet names it."""
    part = {"conv": "convolution", "bn": "normalization", "0": "convolution", "1": "normalization"}
    key = re.sub(r"^(conv|bn)1\.", lambda m: f"embedder.embedder.{part[m[1]]}.", key)
    key = re.sub(r"^layer(\d)\.", lambda m: f"encoder.stages.{int(m[1]) - 1}.layers.", key)
    key = re.sub(r"\.(conv|bn)(\d)\.", lambda m: f".layer.{int(m[2]) - 1}.{part[m[1]]}.", key)
    return re.sub(r"\.downsample\.(\d)\.", lambda m: f".shortcut.{part[m[1]]}.", key)


def imagenet_input(image: Image.Image, size: tuple[int, int]) -> Tensor:
    """[1, 3, height, width], normalised as ImageNet networks expect."""
    pixels = torch.from_numpy(np.array(image.resize(size, Image.Resampling.BILINEAR))) / 255
    return ((pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225]))[
        None
    ].permute(0, 3, 1, 2)
