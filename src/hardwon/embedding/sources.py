"""Find the model that a setting names, read how it is meant to be used, and name it by its content."""

import json
import re
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any, Literal

from hardwon.embedding.downloads import EIGHT_BIT, FULL_PRECISION, MINILM, cached_folder, first_file
from hardwon.records.errors import EmbedderError, LocalModelError

Pooling = Literal["mean", "cls", "max", "lasttoken"]

DEFAULT_NAME = "all-MiniLM-L6-v2"
CHOICES = {
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
}
_WEIGHTS = (FULL_PRECISION, "model.onnx", EIGHT_BIT, "model_quantized.onnx", "model.safetensors")
_SETTINGS = (
    *("config.json", "tokenizer.json", "tokenizer_config.json", "modules.json", "sentence_bert_config.json"),
    *("config_sentence_transformers.json", "1_Pooling/config.json", "README.md"),
)
_DEFAULTS_WEIGHTS = ("96bcd5f33933c857", "c48f203b970d23a1")
"""In full precision and in 8 bits. Their vectors differ so little that they can be compared."""
_DEFAULTS_WORDS = "0d5ba5f08bc36e95"
_POOLINGS: dict[str, Pooling] = {
    "mean_tokens": "mean",
    "cls_token": "cls",
    "max_tokens": "max",
    "lasttoken": "lasttoken",
}
_USUAL_TOKENS = 256
_MOST_TOKENS = 512
_SAMPLES, _SAMPLE_BYTES = 64, 16_384


@dataclass(frozen=True, slots=True)
class ModelFiles:
    name: str
    weights: Path
    tokenizer: Path
    pooling: Pooling = "mean"
    max_tokens: int = _USUAL_TOKENS
    query_prefix: str = ""
    passage_prefix: str = ""
    lower_case: bool = False


def find_model(source: str) -> ModelFiles:
    """`source` is a folder, a repository with an optional @revision, or one of CHOICES."""
    if source == MINILM.repository:
        return ModelFiles(DEFAULT_NAME, MINILM.file(EIGHT_BIT, FULL_PRECISION), MINILM.file("tokenizer.json"))
    folder = _folder_of(source) or _download(source)
    weights = first_file(folder, *_WEIGHTS)
    if weights is None or not (folder / "tokenizer.json").is_file():
        raise EmbedderError(
            f"The embedder {folder} must hold tokenizer.json, and onnx/model.onnx or model.safetensors."
        )
    try:
        return _configured(folder, weights)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise EmbedderError(f"The configuration of the embedder {folder} cannot be read: {error!r}.") from error


def repository_of(source: str) -> tuple[str, str]:
    """With its revision, which may be empty."""
    repository, _, revision = CHOICES.get(source, source).partition("@")
    return repository, revision


def is_here(source: str) -> bool:
    try:
        return bool(MINILM.here(EIGHT_BIT, FULL_PRECISION) if source == MINILM.repository else _folder_of(source))
    except LocalModelError:
        return False


def _folder_of(source: str) -> Path | None:
    """None if it has yet to be downloaded."""
    if source not in CHOICES and Path(source).expanduser().is_dir():
        return Path(source).expanduser()
    repository, revision = repository_of(source)
    cache = cached_folder(repository)
    # A branch stays at the commit that was first downloaded.
    commit = branch.read_text() if (branch := cache / "refs" / (revision or "main")).is_file() else revision
    snapshot = cache / "snapshots" / commit
    # A library that reads no pooling settings leaves them out of the cache, and the model card too.
    needed = (_WEIGHTS, ["tokenizer.json"], ["config.json"], ["README.md", "modules.json"])
    return snapshot if commit and all(first_file(snapshot, *names) for names in needed) else None


def _download(source: str) -> Path:
    from huggingface_hub import HfApi, snapshot_download

    repository, revision = repository_of(source)
    try:
        offered = {it.rfilename for it in HfApi().model_info(repository, revision=revision or None).siblings or ()}
        # The weights come last, so that a download which is cut short does not look whole.
        for names in (_SETTINGS, [name for name in _WEIGHTS if name in offered][:1]):
            folder = snapshot_download(repository, revision=revision or None, allow_patterns=[*names, "config.json"])
    except Exception as error:
        raise EmbedderError(
            f"The embedder {source!r} is not a folder, and could not be downloaded from Hugging Face "
            f"({type(error).__name__}). Check the name and the connection, or copy the model's files into a folder "
            "and set HARDWON_EMBEDDER to that."
        ) from error
    return Path(folder)


def _configured(folder: Path, weights: Path) -> ModelFiles:
    def read(name: str) -> Any:
        return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}

    tokenizer, config, sentences = folder / "tokenizer.json", read("config.json"), read("sentence_bert_config.json")
    modules = {it["type"].rpartition(".")[2] for it in read("modules.json")}
    if unknown := modules - {"Transformer", "Pooling", "Normalize"}:
        raise EmbedderError(
            f"The embedder {folder} has a {min(unknown)} module, which hardwon cannot run. Pass it as an object with "
            "`embed`."
        )
    if "Pooling" in modules and not read("1_Pooling/config.json"):
        raise EmbedderError(f"The embedder {folder} lacks 1_Pooling/config.json, which its modules.json asks for.")
    pooling = _pooling(read("1_Pooling/config.json"), folder)
    prefixes = _prefixes(read("config_sentence_transformers.json").get("prompts") or {}, config, folder)
    content = _fingerprint(weights)
    is_default = content in _DEFAULTS_WEIGHTS and _words_of(read("tokenizer.json")) == _DEFAULTS_WORDS
    limits = [sentences.get("max_seq_length")]
    if not is_default:
        limits += [read("tokenizer_config.json").get("model_max_length"), config.get("max_position_embeddings")]
    max_tokens = min((min(int(it), _MOST_TOKENS) for it in limits if it), default=_USUAL_TOKENS)
    usage = (pooling, max_tokens, *prefixes, bool(sentences.get("do_lower_case")))
    if is_default and usage == ("mean", _USUAL_TOKENS, "", "", False):
        return ModelFiles(DEFAULT_NAME, weights, tokenizer)
    digest = blake2b(repr((content, _fingerprint(tokenizer), usage)).encode(), digest_size=6).hexdigest()
    return ModelFiles(f"{str(config.get('model_type') or 'onnx')[:50]}-{digest}", weights, tokenizer, *usage)


def _words_of(tokenizer: dict[str, Any]) -> str:
    """Copies of a tokenizer differ in settings that are not used here."""
    return blake2b(repr(sorted(dict(tokenizer["model"]["vocab"]).items())).encode(), digest_size=8).hexdigest()


def _pooling(config: dict[str, Any], folder: Path) -> Pooling:
    chosen = [
        name.removeprefix("pooling_mode_") for name, on in config.items() if name.startswith("pooling_mode_") and on
    ]
    if (named := config.get("pooling_mode")) in _POOLINGS.values():
        chosen = [name for name, it in _POOLINGS.items() if it == named]
    if config and (len(chosen) != 1 or chosen[0] not in _POOLINGS):
        raise EmbedderError(
            f"The embedder {folder} pools in a way that hardwon does not know. It knows mean, CLS, max and last token."
        )
    return _POOLINGS[chosen[0]] if chosen else "mean"


def _prefixes(prompts: dict[str, str], config: dict[str, Any], folder: Path) -> tuple[str, str]:
    if any(prompts.values()):
        passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus")
        return prompts.get("query", ""), passage or ""
    # The E5 models state theirs only in the model card.
    card = (folder / "README.md").read_text("utf-8", "replace") if (folder / "README.md").is_file() else ""
    name = folder.parent.parent.name if folder.parent.name == "snapshots" else folder.name
    is_named = re.search(r"(?i)\be5-(?:small|base|large)\b(?!-instruct)", f"{config.get('_name_or_path')} {name}")
    is_shown = all(re.search(f"['\"]{it}: ", card) for it in ("query", "passage"))
    return ("query: ", "passage: ") if is_named or is_shown else ("", "")


def _fingerprint(file: Path) -> str:
    """Of samples from all over a large file, since training changes weights everywhere."""
    size = file.stat().st_size
    digest = blake2b(str(size).encode(), digest_size=8)
    with file.open("rb") as data:
        for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
            data.seek(start)
            digest.update(data.read(_SAMPLE_BYTES))
    return digest.hexdigest()
