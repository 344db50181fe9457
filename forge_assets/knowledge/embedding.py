"""Embeds text with all-MiniLM-L6-v2 on onnxruntime, and caches the vectors by text."""

import io
import logging
import os
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from forge_assets.model.errors import StoreError
from forge_assets.model.progress import tracked
from forge_assets.store.files import digest_of, write_atomically

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FOLDER_VARIABLE = "FORGE_ASSETS_MODEL_DIR"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_DIMENSIONS, _MAX_TOKENS, _MANY = 384, 256, 200
_MOST_THREADS = 4
_PROVIDERS = ["CPUExecutionProvider"]
_PATIENCE_SECONDS, _RETRY_AFTER_SECONDS = 4, 6 * 3600
Vectors = NDArray[np.float32]
_saving = threading.Lock()


class Embedder:
    def __init__(self, model: Path, tokenizer: Path, revision: str) -> None:
        self._revision = revision
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # the call below comes too late for it
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a text is too short to share out, so each has a thread
        with ThreadPoolExecutor(1) as aside:  # the model loads without holding up other threads
            loading = aside.submit(onnxruntime.InferenceSession, model, options, _PROVIDERS)
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._session = loading.result()
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def embed(self, text: str) -> Vectors:
        """One at a time: the model is quantised per batch, so a batch would change the result."""
        ids = np.array([self._tokenizer.encode(text[:4000]).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        mean: Vectors = self._session.run(None, inputs)[0][0].mean(axis=0)
        return (mean / np.linalg.norm(mean)).astype(np.float32)

    def embed_cached(self, texts: list[str], path: Path, spare: int = 0) -> Vectors:
        """The file keeps these, and up to `spare` others that it had."""
        keys = [digest_of([self._revision, text]) for text in texts]
        with _saving:
            known: dict[str, Vectors] = {}
            with (
                suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
                np.load(path) as saved,
            ):
                known = dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))
            missing = [pair for pair in zip(keys, texts, strict=True) if pair[0] not in known]
            shown = tracked(missing, "Embedding", announce=len(missing) >= _MANY)
            with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
                made = threads.map(self.embed, [text for _, text in missing])
                new = {key: vector for (key, _), vector in zip(shown, made, strict=True)}
            known |= new
            vectors = np.array([known[key] for key in keys], np.float32).reshape(-1, _DIMENSIONS)
            if new:
                kept = [*dict.fromkeys([*keys, *known])][: len({*keys}) + spare]
                rows = np.array([known[key] for key in kept])
                np.savez(buffer := io.BytesIO(), keys=np.array(kept), vectors=rows)
                with suppress(StoreError):  # a read-only project can still be searched
                    write_atomically(path, buffer.getvalue())
        return vectors


def embedded(texts: list[str], path: Path, spare: int) -> Vectors | str:
    """Their vectors, or why there is no model to make them."""
    model = load_embedder()
    return model if isinstance(model, str) else model.embed_cached(texts, path, spare)


def load_embedder() -> Embedder | str:
    """The model, or why it cannot be had."""
    return _load(os.environ.get(FOLDER_VARIABLE))


@cache
def _load(folder: str | None) -> Embedder | str:
    if find_spec("onnxruntime") is None:
        return "Only keywords are used, as onnxruntime is not installed. Intel Macs have none."
    try:
        model, words = (_in_folder(Path(folder), n) if folder else _fetched(n) for n in _FILES)
        return Embedder(model, words, digest_of(model.read_bytes()) if folder else REVISION)
    except Exception as error:  # three libraries, each with errors of its own
        where = f"loaded from {folder}" if folder else "downloaded"
        return (
            f"Only keywords are used, as {MODEL} could not be {where} "
            f"({type(error).__name__}). "
            f"{FOLDER_VARIABLE} may name a folder that holds {' and '.join(_FILES)}."
        )


def _in_folder(folder: Path, name: str) -> Path:
    nested = folder.expanduser() / name
    return nested if nested.exists() else folder.expanduser() / Path(name).name


def _fetched(name: str) -> Path:
    """The hub's library is slow to import, so its usual cache is tried without it."""
    caches = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"))
    home = Path(os.environ.get("HF_HOME", caches / "huggingface"))
    hub = Path(os.environ.get("HF_HUB_CACHE", home / "hub")).expanduser()
    cached = hub / f"models--{MODEL.replace('/', '--')}" / "snapshots" / REVISION / name
    if cached.is_file():
        return cached
    return _downloaded(name, (caches / "forge-assets" / "hub-failed").expanduser())


def _downloaded(name: str, failure: Path) -> Path:
    """`failure` is a file that dates the last try that failed."""
    if failure.exists() and time.time() - failure.stat().st_mtime < _RETRY_AFTER_SECONDS:
        raise TimeoutError
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    answered = threading.Event()

    def ask() -> None:
        with suppress(Exception):
            get_hf_file_metadata(hf_hub_url(MODEL, name, revision=REVISION), token=False)
            answered.set()

    # The library retries for minutes, and a name lookup has no time limit at all.
    (asking := threading.Thread(target=ask, daemon=True)).start()
    asking.join(_PATIENCE_SECONDS)
    try:
        if not answered.is_set():
            raise TimeoutError
        return Path(str(hf_hub_download(MODEL, name, revision=REVISION, token=False)))
    except Exception:
        with suppress(OSError):
            failure.parent.mkdir(parents=True, exist_ok=True)
            failure.touch()
        raise
