"""Loads an encoder and runs it. A model file may name any encoder, so nothing in an encoder's files can name code."""

import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file
from transformers.utils import logging

from fitdoctor._core.exceptions import InputError, cause_of, listed
from fitdoctor._core.types import Array
from fitdoctor._data.images import READ_ERRORS, open_image
from fitdoctor.embeddings.items import Item, ItemKind
from fitdoctor.embeddings.pooling import Pooling, settings_in
from fitdoctor.embeddings.sources import EncoderFiles, weight_files

# Settings that would have transformers fetch a compiled kernel, import a file, or read other weights.
NAMES_CODE = re.compile(r"implementation|kernel_config|auto_map|transformers_weights|configuration_files")
UNUSED_WEIGHTS = re.compile(r"(^|\.)(pooler|decoder|mask_token|masked_spec_embed)\b")
# A CPU is quickest on batches that stay in its cache, and a GPU on larger ones.
TOKENS_PER_BATCH, IMAGES_PER_BATCH, GPU_FACTOR = 1024, 4, 16
USUAL_TOKENS = 512  # for a model that states no limit
CHARACTERS_PER_TOKEN = 100  # far more than any has, so cutting there only spares the tokenizer
DECODING_THREADS = 4  # each holds one image at its full size
DECODED_FACTOR = 2  # a JPEG is decoded at no less than this times the encoder's input, which resizing then hides


def encode(kind: ItemKind, encoder: EncoderFiles, items: Sequence[Item]) -> Sequence[Array | None]:
    """None stands for an image that cannot be read."""
    try:
        with _quietly():
            network = _load(kind, encoder)
            with torch.inference_mode():
                return list(network(items))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # transformers has many ways to refuse a model
        raise InputError(
            f"Cannot use '{encoder.name}' to encode {kind}s: {cause_of(error)}. "
            f"Name a model for {kind}s that transformers loads without remote code."
        ) from error


class _TextNetwork:
    def __init__(self, folder: Path) -> None:
        if not any(folder.glob("tokenizer*.json")) and not any(folder.glob("vocab.*")):
            raise ValueError("it has no tokenizer")
        model, _ = _model(folder)
        self._tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, config=model.config, trust_remote_code=False, local_files_only=True, padding_side="right"
        )
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        self._model = model.get_encoder() if model.config.is_encoder_decoder else model
        self._pooling = Pooling(folder, model.device)
        settings = settings_in(folder / "sentence_bert_config.json")
        positions = max(getattr(model.config, "max_position_embeddings", 0), 0) or USUAL_TOKENS
        self._length = settings.get("max_seq_length") or min(tokenizer.model_max_length, positions)
        self._lower = settings.get("do_lower_case", False)
        prompts = settings_in(folder / "config_sentence_transformers.json")
        self._prompt = prompts.get("prompts", {}).get(prompts.get("default_prompt_name")) or ""

    def __call__(self, items: Sequence[Item]) -> Array:
        texts = [self._prompt + str(item)[: CHARACTERS_PER_TOKEN * self._length] for item in items]
        texts = [text.lower() for text in texts] if self._lower else texts
        tokens = self._tokenizer(texts, truncation=True, max_length=self._length)
        lengths = np.maximum([len(each) for each in tokens["input_ids"]], 1)  # an empty text may have no token
        order, device, vectors, start = np.argsort(-lengths, kind="stable"), self._model.device, [], 0
        while start < len(order):
            length = int(lengths[order[start]])
            rows = order[start : start + max(1, _batch_size(TOKENS_PER_BATCH, device) // length)]
            batch = {name: [values[row] for row in rows] for name, values in tokens.items()}
            inputs = self._tokenizer.pad(batch, "max_length", length, return_tensors="pt").to(device)
            vectors.append(self._pooling(self._model(**inputs).last_hidden_state, inputs["attention_mask"]).cpu())
            start += len(rows)
        return torch.cat(vectors).numpy()[np.argsort(order)]


class _ImageNetwork:
    def __init__(self, folder: Path) -> None:
        if not any(folder.glob("*processor_config.json")):
            raise ValueError("it has no preprocessor_config.json")
        self._model, self._lacks_pooler = _model(folder)
        # Pillow resizes, so that vectors are the same with and without torchvision.
        self._processor = transformers.AutoImageProcessor.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True, backend="pil"
        )
        sides = dict(getattr(self._processor, "size", None) or {}).values()
        self._side = DECODED_FACTOR * max((side for side in sides if isinstance(side, int)), default=0)

    def __call__(self, items: Sequence[Item]) -> Iterator[Array | None]:
        size = _batch_size(IMAGES_PER_BATCH, self._model.device)
        with ThreadPoolExecutor(min(DECODING_THREADS, torch.get_num_threads())) as pool:
            for start in range(0, len(items), size):
                pixels = list(pool.map(self._pixels, items[start : start + size]))
                readable = [each for each in pixels if each is not None]
                alike = len({each.shape for each in readable}) == 1  # a few models keep each image's proportions
                batches = [readable] if alike else [[each] for each in readable]
                vectors = (vector for batch in batches for vector in self._vectors(batch))
                yield from (None if each is None else next(vectors) for each in pixels)

    def _pixels(self, item: Item) -> Array | None:
        assert item is not None
        try:
            image = open_image(item, self._side)
        except READ_ERRORS:
            return None
        return self._processor(image, return_tensors="np")["pixel_values"][0]

    def _vectors(self, pixels: Sequence[Array]) -> Array:
        forward = getattr(self._model, "get_image_features", self._model)  # CLIP and its kin also have a text side
        output = forward(pixel_values=torch.from_numpy(np.stack(pixels)).to(self._model.device, torch.float32))
        if (vectors := output.get("pooler_output")) is None or self._lacks_pooler:
            states = output.last_hidden_state
            vectors = states[:, 0] if states.ndim == 3 else states.mean((2, 3))  # the class token, or a feature map
        return vectors.flatten(1).cpu().numpy().copy()  # a view would keep every token alive


@lru_cache(2)  # one for texts and one for images
def _load(kind: ItemKind, encoder: EncoderFiles) -> _TextNetwork | _ImageNetwork:
    with torch.random.fork_rng([]):  # building layers draws from the user's generator
        return _TextNetwork(encoder.folder) if kind == "text" else _ImageNetwork(encoder.folder)


def _model(folder: Path) -> tuple[Any, bool]:
    """On the best device, and whether its pooler is untrained. transformers gets settings and tensors, and no path."""
    settings = json.loads(
        (folder / "config.json").read_bytes(),
        object_hook=lambda fields: {name: value for name, value in fields.items() if not NAMES_CODE.search(name)},
    )
    if "quantization_config" in json.dumps(settings):
        raise ValueError("its weights are quantised")
    if settings.get("model_type") not in transformers.CONFIG_MAPPING:
        raise ValueError(f"its type {settings.get('model_type')!r} is not part of transformers")
    config = transformers.CONFIG_MAPPING[settings["model_type"]].from_dict(settings)
    weights = {name: tensor for file in weight_files(folder) for name, tensor in load_file(file).items()}
    classes: Any = transformers.MODEL_MAPPING[type(config)]
    model, report = (classes[0] if isinstance(classes, tuple) else classes).from_pretrained(
        None, config=config, state_dict=weights, dtype=torch.float32, output_loading_info=True
    )
    if missing := sorted(name for name in report["missing_keys"] if not UNUSED_WEIGHTS.search(name)):
        raise ValueError(f"it lacks the weights {listed(missing[:3])}")
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    return model.to(device).eval(), any("pooler" in name for name in report["missing_keys"])


def _batch_size(on_one_core: int, device: torch.device) -> int:
    return on_one_core * (min(torch.get_num_threads(), GPU_FACTOR) if device.type == "cpu" else GPU_FACTOR)


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers reports each unused weight, such as a classifier's head, and draws a bar while it loads."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
