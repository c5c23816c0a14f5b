"""llama.cpp on a GGUF file, with the tokens of a text in text.npy beside it.

A row's name ends in its task. `prompt` reads 256 tokens, `decode` one after 64 and `late` one after
2,048, and each gives the logits that follow. `perplexity` gives the mean surprise at each token.
"""

from pathlib import Path

import llama_setup
import numpy as np
from numpy.typing import NDArray
from peer import Prepared

CAPACITY = 4096
BATCH = 512
TASKS = {"prompt": (0, 256), "decode": (64, 1), "late": (2048, 1)}  # The start and the count.


class Session:
    def __init__(self, file: Path, threads: int) -> None:
        self._llama = llama = llama_setup.bindings(file.parent)
        self._silence = llama.llama_log_callback(lambda level, text, data: None)
        llama.llama_log_set(self._silence, None)
        llama.llama_backend_init()
        model = llama.llama_model_load_from_file(bytes(file), llama.llama_model_default_params())
        settings = llama.llama_context_default_params()
        settings.n_ctx = CAPACITY
        settings.n_threads = settings.n_threads_batch = threads
        self._context = llama.llama_init_from_model(model, settings)
        self._memory = llama.llama_get_memory(self._context)
        self._vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))
        self._batch = llama.llama_batch_init(BATCH, 0, 1)
        self._filled: object = None

    def read(self, start: int, tokens: list[int], every: bool = False) -> NDArray[np.float32]:
        """Returns the logits after the last token, or after every one."""
        batch = self._batch
        # Python must not be timed at filling the same batch again.
        if self._filled != (start, tokens, every):
            self._filled = (start, tokens, every)
            batch.n_tokens = len(tokens)
            for i, token in enumerate(tokens):
                batch.token[i], batch.pos[i] = token, start + i
                batch.n_seq_id[i], batch.seq_id[i][0] = 1, 0
                batch.logits[i] = every or i + 1 == len(tokens)
        self._llama.llama_memory_seq_rm(self._memory, 0, start, -1)
        if self._llama.llama_decode(self._context, batch):
            raise RuntimeError("llama_decode has failed")
        shape = (len(tokens), self._vocabulary) if every else (self._vocabulary,)
        return np.ctypeslib.as_array(self._llama.llama_get_logits(self._context), shape)

    def mean_surprise(self, text: list[int]) -> NDArray[np.float32]:
        total = 0.0
        for start in range(0, len(text) - 1, BATCH):
            following = text[start + 1 : start + 1 + BATCH]
            logits = self.read(start, text[start : start + len(following)], every=True)
            for row, token in zip(logits, following, strict=True):
                total += float(np.log(np.exp(row - row.max()).sum()) + row.max() - row[token])
        return np.array([total / (len(text) - 1)], np.float32)


def prepare(row: str, file: Path, threads: int) -> Prepared:
    text = np.load(file.with_name("text.npy")).tolist()
    session = Session(file, threads)
    version = f"llama.cpp of {llama_setup.PACKAGE}"
    task = row.rpartition("_")[2]
    if task == "perplexity":
        return Prepared(version, lambda: session.mean_surprise(text))
    start, count = TASKS[task]
    for first in range(0, start, BATCH):
        session.read(first, text[first : min(first + BATCH, start)])
    fresh = text[start : start + count]
    return Prepared(version, lambda: session.read(start, fresh))
