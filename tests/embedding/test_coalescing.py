import inspect
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

from hardwon.embedding import onnx
from hardwon.embedding.coalescing import Coalescer


def test_threads_that_embed_at_once_each_get_their_own_vector(encoder):
    texts = [f"order {number} " + "is late " * number for number in range(24)]

    with ThreadPoolExecutor(12) as pool:
        together = np.concatenate(list(pool.map(lambda text: encoder.encode([text]), texts)))

    assert np.allclose(together, encoder.encode(texts), atol=1e-5)


def test_those_who_wait_share_a_call_and_one_bad_item_fails_only_its_caller():
    batches, go = [], threading.Event()

    def halve(numbers):
        go.wait()
        batches.append(len(numbers))
        return [12 // number for number in numbers]

    coalescer = Coalescer(halve)
    with ThreadPoolExecutor(5) as pool:
        results = [pool.submit(coalescer, number) for number in (1, 2, 0, 3, 4)]
        while len(coalescer._waiting) < 4:
            go.wait(0.001)
        go.set()

    assert batches[:2] == [1, 4]
    with pytest.raises(ZeroDivisionError):
        results.pop(2).result()
    assert [it.result() for it in results] == [12, 6, 4, 3]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_another_thread_embeds_can_embed(encoder):
    coalescer = onnx._load(encoder.embedder._source).embed_one
    child = multiprocessing.get_context("fork").Process(target=encoder.encode, args=[["in the child"]], daemon=True)
    with inspect.getclosurevars(onnx._load).nonlocals["loading"].lock, mock.patch.object(coalescer, "_busy", True):
        child.start()
    child.join(20)
    assert child.exitcode == 0
