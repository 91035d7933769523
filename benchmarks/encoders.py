"""What pretrained encoders cost and gain.

DATA is a CSV file with `text` and `label`, or an npz with `images` and `labels`.

python benchmarks/encoders.py compare DATA --rows 1000 --encoder NAME   cross-validated error, by penalty
python benchmarks/encoders.py speed DATA --rows 300       beside sentence-transformers, or transformers for images
python benchmarks/encoders.py diagnosis DATA --rows 3000  a repeated diagnosis, beside a table of the embeddings
python benchmarks/encoders.py memory --rows 20000         peak memory on that many files, small and large
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.model_selection import KFold, cross_val_predict

import fitdoctor
from fitdoctor.embeddings import DEFAULTS

PENALTIES = (10, 30, 100)
ROUNDS = 3
CLOCKS = ("CPU time", "Wall time")


def read(arguments):
    if arguments.data.suffix == ".npz":
        stored = np.load(arguments.data)
        rows = np.random.default_rng(0).permutation(len(stored["labels"]))[: arguments.rows]
        kind, X, y = "image", stored["images"][rows], stored["labels"][rows]
    else:
        table = pd.read_csv(arguments.data).drop_duplicates("text").sample(arguments.rows, random_state=0)
        kind, X, y = "text", table.text.tolist(), table.label.to_numpy(str)
    codes = np.unique(y, return_inverse=True)[1]
    return kind, X, codes % (arguments.classes or len(codes)), arguments.encoder or DEFAULTS[kind]


def compare(arguments):
    _, X, y, encoder = read(arguments)
    vectors, folds = fitdoctor.embed(X, encoder=encoder), KFold(4, shuffle=True, random_state=0)
    for l2 in PENALTIES:
        proba = cross_val_predict(fitdoctor.LinearClassifier(l2), vectors, y, cv=folds, method="predict_proba")
        error, brier = np.mean(proba.argmax(1) != y), np.square(proba - np.eye(proba.shape[1])[y]).sum(1).mean()
        print(f"l2={l2}: error {error:.1%} ±{1.96 * np.sqrt(error * (1 - error) / len(y)):.1%}, Brier {brier:.3f}")


def speed(arguments):
    import torch

    kind, X, _, encoder = read(arguments)
    if kind == "text":
        from sentence_transformers import SentenceTransformer

        theirs = SentenceTransformer(encoder).encode
    else:
        from transformers import AutoImageProcessor, AutoModel

        processor, model = AutoImageProcessor.from_pretrained(encoder), AutoModel.from_pretrained(encoder)

        @torch.inference_mode()
        def theirs(images):
            batches = ([Image.fromarray(each) for each in images[k : k + 16]] for k in range(0, len(images), 16))
            outputs = (model(**processor(batch, return_tensors="pt")).pooler_output for batch in batches)
            return np.vstack([output.flatten(1) for output in outputs])

    def ours(items):
        with tempfile.TemporaryDirectory() as empty:
            return fitdoctor.embed(items, encoder=encoder, cache=empty)

    print(f"The vectors differ by {np.abs(ours(X[:8]) - theirs(X[:8])).max():.1g} at most.")
    seconds = np.zeros((2, 2))
    for _ in range(ROUNDS):
        for side, encode in enumerate((ours, theirs)):
            started = time.process_time(), time.perf_counter()
            encode(X)
            seconds[:, side] += np.subtract((time.process_time(), time.perf_counter()), started)
    for clock, (rate, their_rate) in zip(CLOCKS, ROUNDS * len(X) / seconds, strict=True):
        print(
            f"{clock}: {rate:.1f} {kind}s a second, against {their_rate:.1f}: {rate / their_rate:.2f} times the speed"
        )


def measured(script):
    """CPU seconds, wall seconds and peak megabytes of a new process, with its workers."""
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", script]).pid, 0)
    assert not status
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - started, megabytes


def diagnosis(arguments):
    kind, X, y, encoder = read(arguments)
    model = f"fitdoctor.preset({kind!r}, 'classification', encoder={encoder!r})"
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := f"{folder}/rows.npz", items=X, table=fitdoctor.embed(X, encoder=encoder), y=y)
        seconds = {}
        for form, steps in (("items", ""), ("table", "[1:]")):
            seconds[form] = measured(
                f"import sys, numpy, fitdoctor; rows = numpy.load({file!r});"
                f"found = fitdoctor.diagnose(rows[{form!r}], rows['y'], {model}{steps}, n_jobs=1, "
                f"max_fits={arguments.max_fits});"
                "print(found.run.fits, 'fits, dev error', found.dev.value, '- torch imported:', 'torch' in sys.modules)"
            )[:2]
    for clock, items, table in zip(CLOCKS, seconds["items"], seconds["table"], strict=True):
        print(f"{clock}: {items:.1f} s, against {table:.1f} s: {items / table:.2f} times")


def memory(arguments):
    from transformers import ViTConfig, ViTModel

    with tempfile.TemporaryDirectory() as folder:
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
        ViTModel(ViTConfig(image_size=32, **sizes)).save_pretrained(encoder := Path(folder, "encoder"))
        (encoder / "preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor", "size": 32}')
        for side in (32, 512):
            (files := Path(folder, str(side))).mkdir()
            Image.radial_gradient("L").convert("RGB").resize((side, side)).save(first := Path(folder, "first.jpg"))
            content = first.read_bytes()
            for k in range(arguments.rows):  # bytes after its end make each file new to the cache
                (files / f"{k}.jpg").write_bytes(content + str(k).encode())
            paths = f"sorted(pathlib.Path({str(files)!r}).iterdir())"
            call = f"fitdoctor.embed({paths}, encoder={str(encoder)!r}, cache={str(files / 'cache')!r})"
            peak, pixels = measured(f"import fitdoctor, pathlib; {call}")[2], arguments.rows * side**2 * 3 / 2**20
            print(f"{arguments.rows:,} files of {side}×{side}, {pixels:,.0f} MB of pixels: {peak:,.0f} MB at the peak")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (compare, speed, diagnosis, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--classes", type=int, help="merge the labels into this many, for quicker fits")
    parser.add_argument("--max-fits", type=float, help="for a quicker diagnosis, in which fixed costs weigh more")
    parser.add_argument("--encoder")
    given = parser.parse_args()
    parts[given.part](given)
