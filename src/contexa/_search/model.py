"""A model that turns a passage into a vector, run by ONNX Runtime."""

import functools
import hashlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from contexa.errors import BadInput, NotFound, needing_extra

with needing_extra("embeddings"):
    import numpy
    import onnxruntime
    from tokenizers import Tokenizer

if TYPE_CHECKING:
    from contexa._search.index import Vector

_TOKENS_A_PASSAGE = 128
_CHARACTERS_A_PASSAGE = 1500  # more than those tokens can hold, and so all that is worth cutting into tokens
_NAME_ON_THE_HUB = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_TOKENIZER = "tokenizer.json"
_NETWORKS = "onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"  # the quickest first


class Model:
    def __init__(self, network: Path, tokenizer: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a passage is too short for more to help
        try:
            self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(_TOKENS_A_PASSAGE)
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.dimensions: int = self.vector(["a"]).size
        except Exception as error:  # neither library's errors have a narrower base
            raise BadInput(
                f"{network} cannot be used for embeddings ({str(error)[:200]}). Download it again, or name another."
            ) from None
        with network.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(tokenizer.read_bytes())
        self.id = digest.hexdigest()

    def vector(self, passages: list[str]) -> "Vector":
        """The mean of the passages' vectors, which finds more answers than the nearest of them does."""
        return _of_length_1(numpy.sum([self._vector(passage) for passage in passages], axis=0))

    def _vector(self, passage: str) -> "Vector":
        """A quantised model's result depends on the rest of its batch, so each passage is run alone."""
        tokens = self._tokenizer.encode(passage[:_CHARACTERS_A_PASSAGE].encode(errors="replace").decode())
        given = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        output = self._session.run(None, {name: numpy.array([given[name]], numpy.int64) for name in self._inputs})[0]
        return _of_length_1(output.reshape(-1, output.shape[-1]).mean(axis=0))


def _of_length_1(vector: "Vector") -> "Vector":
    return numpy.asarray(vector / numpy.linalg.norm(vector), numpy.float32)


def load(name: str, projects: list[Path]) -> Model:
    """The model in a folder, which may be relative to a project, or the one with that name on Hugging Face."""
    folders = [project / os.path.expanduser(name) for project in projects]
    if folder := next(filter(os.path.isdir, folders), None):
        return _from_folder(folder)
    # A path that is mistyped, such as models/minilm, must not fetch a stranger's model of that name.
    if _NAME_ON_THE_HUB.fullmatch(name) and not any(os.path.isdir(folder.parent) for folder in folders):
        return _from_hub(name)
    raise NotFound(
        f"The embedding model {name!r} is missing, since {os.path.normpath(folders[0])} is not a folder. Name one, "
        "or a model on Hugging Face such as Xenova/all-MiniLM-L6-v2, or turn embeddings off."
    )


def _from_folder(folder: Path) -> Model:
    network = next((folder / file for file in _NETWORKS if (folder / file).is_file()), None)
    if not (network and (tokenizer := folder / _TOKENIZER).is_file()):
        raise NotFound(f"{folder} holds no embedding model. It needs {_TOKENIZER}, and model.onnx or onnx/model.onnx.")
    return _from_files(network, tokenizer, (network.stat().st_mtime_ns, tokenizer.stat().st_mtime_ns))


@functools.lru_cache(maxsize=2)
def _from_files(network: Path, tokenizer: Path, modified: tuple[int, int]) -> Model:
    """Load a model from its files.

    `modified` is only a part of the cache's key, so that files which have changed are read again.
    """
    return Model(network, tokenizer)


@functools.lru_cache(maxsize=2)
def _from_hub(name: str) -> Model:
    """Load a model by its name on Hugging Face. Once a model is downloaded, the hub is not asked again."""
    files = _hub_files(name, is_offline=True) or _hub_files(name, is_offline=False)
    if not files:
        raise _not_had(name, f"it lacks an ONNX file or {_TOKENIZER}", "Name one such as Xenova/all-MiniLM-L6-v2")
    return Model(*files)


def _hub_files(name: str, *, is_offline: bool) -> list[Path]:
    """The model's network and its tokenizer, or nothing if either is missing."""
    with needing_extra("embeddings"):
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    for network in _NETWORKS:
        try:
            return [Path(hf_hub_download(name, file, local_files_only=is_offline)) for file in (network, _TOKENIZER)]
        except LocalEntryNotFoundError:
            if not is_offline:
                reason = "the hub is out of reach or refuses it"
                raise _not_had(name, reason, "Check the name and the network") from None
        except EntryNotFoundError:
            continue  # the model may have its network under another name
        except (OSError, ValueError) as error:
            raise _not_had(name, " ".join(str(error).split())[:200], "Check the name") from None
    return []


def _not_had(name: str, reason: str, advice: str) -> NotFound:
    return NotFound(
        f"The embedding model {name!r} is not a folder, and could not be had from Hugging Face: {reason}. "
        f"{advice}, or turn embeddings off."
    )
