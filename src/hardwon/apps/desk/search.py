"""Find the help articles that bear on a question, by meaning and by words."""

import math
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hardwon.apps.desk.phrases import sentences
from hardwon.apps.desk.shop import Article
from hardwon.embedding.embedder import Encoder, Vectors
from hardwon.english.words import terms

RELATED = 0.3
"""The score at which an article is worth showing to a model."""
ANSWERS = 0.6
"""The score at which it is worth sending to a customer unread."""
_WORDS_WEIGHT = 0.3
_EXCERPT = 1_200


@dataclass(frozen=True, slots=True)
class Hit:
    article: Article
    score: float
    excerpt: str
    """A short article whole; of a long one, the part from its best sentence on."""


class ArticleIndex:
    def __init__(self, articles: Sequence[Article]) -> None:
        self._articles = articles
        self._sentences = [sentences(article.text) or [article.text] for article in articles]
        self._terms = [set(terms(f"{article.title} {article.text}")) for article in articles]
        self._spread = Counter(term for found in self._terms for term in found)
        self._vectors: dict[str, list[Vectors]] = {}
        self._embedding = threading.Lock()

    def search(self, query: str, encoder: Encoder | None, *, limit: int = 3) -> list[Hit]:
        """The related articles, best first."""
        wanted = {term: self._rarity(term) for term in terms(query)}
        scores = np.array([sum(wanted[it] for it in found & wanted.keys()) for found in self._terms], float)
        scores /= sum(wanted.values()) or 1
        if encoder is not None and self._articles and query.strip():
            vector = encoder.encode([query])[0]
            cosines = [rows @ vector for rows in self._embedded(encoder)]
            # The first row is the whole article. One sentence may hold the answer, but alone it matches by chance too.
            meaning = np.array([(it[0] + it.max()) / 2 for it in cosines])
            scores = meaning + _WORDS_WEIGHT * scores
        best = [index for index in np.argsort(-scores, kind="stable")[:limit].tolist() if scores[index] >= RELATED]
        return [Hit(self._articles[index], float(scores[index]), self._excerpt(index, wanted)) for index in best]

    def _rarity(self, term: str) -> float:
        return math.log(1 + len(self._articles) / max(self._spread[term], 1))

    def _embedded(self, encoder: Encoder) -> list[Vectors]:
        with self._embedding:
            if encoder.name not in self._vectors:
                self._vectors[encoder.name] = [
                    encoder.encode([f"{article.title}. {article.text}", article.title, *parts])
                    for article, parts in zip(self._articles, self._sentences, strict=True)
                ]
            return self._vectors[encoder.name]

    def _excerpt(self, index: int, wanted: dict[str, float]) -> str:
        text, parts = self._articles[index].text, self._sentences[index]
        if len(text) <= _EXCERPT:
            return text
        best = max(range(len(parts)), key=lambda at: sum(wanted.get(term, 0) for term in set(terms(parts[at]))))
        excerpt = parts[best][:_EXCERPT]
        for part in parts[best + 1 :]:
            if len(excerpt) + len(part) >= _EXCERPT:
                break
            excerpt += f" {part}"
        return excerpt
