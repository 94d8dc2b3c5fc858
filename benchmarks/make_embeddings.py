"""Makes the embeddings that large_k.py and million.py cluster, as float32 .npy files. It needs Debian's wordnet-base.

python benchmarks/make_embeddings.py DIR
"""

import argparse
from pathlib import Path

import faiss
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from tokenizers import Tokenizer

WORDNET = Path("/usr/share/wordnet")
SENTENCE_MODEL = "Xenova/all-MiniLM-L6-v2"
TOKENS = 24
BATCH = 256


def of_length_one(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def wordnet() -> np.ndarray:
    """WordNet's 117,659 glosses, cut to 24 tokens, through the quantised MiniLM and mean-pooled."""
    files = [WORDNET / f"data.{part}" for part in ("noun", "verb", "adj", "adv")]
    lines = [line for file in files for line in file.read_text().splitlines() if not line.startswith(" ")]
    glosses = [line.partition("|")[2].strip() for line in lines]
    tokenizer = Tokenizer.from_file(hf_hub_download(SENTENCE_MODEL, "tokenizer.json"))
    tokenizer.enable_truncation(TOKENS)
    tokenizer.enable_padding()
    model = onnxruntime.InferenceSession(hf_hub_download(SENTENCE_MODEL, "onnx/model_quantized.onnx"))
    vectors = np.empty((len(glosses), 384), np.float32)
    by_length = np.argsort([len(gloss) for gloss in glosses], kind="stable")  # spares padding
    for start in range(0, len(glosses), BATCH):
        rows = by_length[start : start + BATCH]
        encoded = tokenizer.encode_batch([glosses[row] for row in rows])
        ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])
        states = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})[0]
        vectors[rows] = (states * mask[:, :, None].astype(np.float32)).sum(axis=1)
    return of_length_one(vectors)


def word_pieces() -> np.ndarray:
    """The 119,547 × 768 input embeddings of multilingual BERT."""
    with safe_open(hf_hub_download("google-bert/bert-base-multilingual-cased", "model.safetensors"), "np") as weights:
        return weights.get_tensor("bert.embeddings.word_embeddings.weight")


def blends(vectors: np.ndarray, count: int) -> np.ndarray:
    """Generated rows with the shape of real ones: each is a random blend of a row and three of its 16 neighbours."""
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(vectors.shape[1]), vectors.shape[1], 256)
    index.train(vectors)
    index.add(vectors)
    index.nprobe = 4
    neighbours = index.search(vectors, 17)[1]
    random, parts = np.random.default_rng(0), []
    for rows in np.array_split(random.integers(len(vectors), size=count), 100):
        members = np.column_stack([rows, neighbours[rows[:, None], random.integers(1, 17, (len(rows), 3))]])
        shares = random.dirichlet(np.ones(4), len(rows)).astype(np.float32)
        parts.append(of_length_one(np.einsum("im,imj->ij", shares, vectors[members])))
    return np.concatenate(parts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    np.save(folder / "wordnet.npy", glosses := wordnet())
    np.save(folder / "blends_1M.npy", blends(glosses, 1_000_000))
    np.save(folder / "word_pieces.npy", word_pieces())
