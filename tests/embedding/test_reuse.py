import numpy as np

from hardwon.embedding.embedder import Encoder
from hardwon.embedding.reuse import CachingEncoder
from tests.embedders import WordEmbedder


def test_a_turn_embeds_each_text_once_and_the_expected_ones_in_the_first_call():
    calls = []
    turn = CachingEncoder(Encoder(WordEmbedder(before=calls.append)), expected=["a rule", "a message"])
    for texts in (["a message"], ["a rule", "a task", "a task"], ["a task", "a message"], []):
        assert np.array_equal(turn.encode(texts), Encoder(WordEmbedder()).encode(texts))
    assert calls == [["a message", "a rule"], ["a task"]]


def test_it_stops_keeping_texts_if_it_outlives_the_turn():
    turn = CachingEncoder(Encoder(WordEmbedder()))
    for number in range(300):
        turn.encode([str(number)])
    assert len(turn._known) < 100
