"""From an encoder's name to its files on this machine, and the revision that they are."""

import hashlib
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from fitdoctor._core.exceptions import InputError, cause_of, printable
from fitdoctor._core.types import StrPath
from fitdoctor.embeddings.items import ItemKind, file_digest

# docs/encoders.md compares them with others.
DEFAULTS: dict[ItemKind, str] = {"text": "sentence-transformers/all-MiniLM-L6-v2", "image": "facebook/dinov2-small"}
WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
# Settings, vocabularies and weights. Code and pickles are neither downloaded nor read.
FILES = ("*.json", "*.txt", "*.model", "*.codes", *WEIGHTS, "*_Dense/model.safetensors", "*_Pooling/config.json")
OTHER_RUNTIMES = ("onnx/*", "openvino/*", "coreml/*")
HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
NO_EXTRA = 'Pretrained encoders need torch and transformers. Install them: pip install "fitdoctor[encoders]".'


class UnavailableError(InputError):
    """The libraries or the encoder are not on this machine, and cannot or may not be fetched."""


@dataclass(frozen=True)
class EncoderFiles:
    name: str  # on the hub, or the full path of a folder
    revision: str  # the hub's commit, or a digest of the folder's files
    folder: Path


def locate(encoder: StrPath, revision: str | None = None, *, download: bool = True) -> EncoderFiles:
    """`revision` overrules one that follows the name, as in name@revision."""
    if not isinstance(encoder, str | os.PathLike):
        raise InputError(f"encoder must be a name on the Hugging Face hub, or a folder, not {encoder!r}.")
    if not all(map(find_spec, ("torch", "transformers"))):
        raise UnavailableError(NO_EXTRA)
    if (folder := Path(encoder).expanduser()).is_dir():
        return _in_folder(folder.resolve(), revision)
    name, _, named_revision = os.fspath(encoder).partition("@")
    if not isinstance(encoder, str) or not HUB_NAME.fullmatch(name):
        raise InputError(f"There is no folder '{encoder}'. Name an encoder's folder, or a hub's model as owner/name.")
    folder = _on_hub(name, revision or named_revision or None, download)
    return EncoderFiles(name, folder.name, folder)


def weight_files(folder: Path) -> list[Path]:
    return sorted(file for pattern in WEIGHTS for file in folder.glob(pattern))


def _in_folder(folder: Path, revision: str | None) -> EncoderFiles:
    if not (folder / "config.json").is_file():
        raise InputError(f"'{folder}' holds no encoder: it has no config.json. Name a folder from save_pretrained.")
    if not weight_files(folder):
        raise _no_safetensors(folder)
    files = sorted({file for pattern in FILES for file in folder.glob(pattern) if file.is_file()})
    digest = hashlib.sha256(b"".join(map(file_digest, files))).hexdigest()[:40]
    if revision not in (None, digest):
        raise InputError(f"The encoder in '{folder}' has changed since the model was fitted. Restore it, or fit again.")
    return EncoderFiles(str(folder), digest, folder)


def _on_hub(name: str, revision: str | None, download: bool) -> Path:
    """What is here is used as it is, so that results stay the same and no network is needed."""
    import huggingface_hub as hub

    def snapshot(**options: bool) -> object:
        patterns = {"allow_patterns": list(FILES), "ignore_patterns": list(OTHER_RUNTIMES)}
        return hub.snapshot_download(name, revision=revision, **patterns, **options)  # type: ignore[call-overload]

    here = None
    with suppress(OSError, ValueError):
        here = folder if weight_files(folder := Path(str(snapshot(local_files_only=True)))) else None
    # Another program may have fetched the weights alone, without the files that say how to use them.
    if here and any((here / file).is_file() for file in ("modules.json", "preprocessor_config.json")):
        return here
    if not download:
        raise UnavailableError(f"The encoder {name} has not been downloaded.")
    try:
        with hub.utils.disable_progress_bars():  # type: ignore[attr-defined]
            files = snapshot(dry_run=True)
        assert isinstance(files, list)
        if not any(Path(file.filename).match(pattern) for file in files for pattern in WEIGHTS):
            raise _no_safetensors(name)
        if size := sum(file.file_size for file in files if file.will_download):
            source = f"{name} ({size / 1e6:,.0f} MB) from the Hugging Face hub"
            print(printable(f"Downloading {source} to {hub.constants.HF_HUB_CACHE}."), file=sys.stderr)
        return Path(str(snapshot()))
    except InputError:
        raise
    except Exception as error:  # the hub's client, its HTTP library and the disk each have their own
        if here:
            return here
        raise UnavailableError(
            f"Cannot download the encoder {name}{f'@{revision}' if revision else ''}: {cause_of(error)}. Check the "
            "name and the network, or copy the model to a folder here and name that: --set encoder=FOLDER (encoder=)."
        ) from error


def _no_safetensors(name: StrPath) -> InputError:
    return InputError(
        f"The encoder '{name}' has no model.safetensors, and weights in other formats could run any code. "
        "Choose another, or convert it with save_pretrained."
    )
