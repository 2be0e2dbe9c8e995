import os

import pytest
from hypothesis import settings

from hardwon.recall.embedder import Encoder
from hardwon.recall.onnx import OnnxEmbedder

os.environ["PYDANTIC_AI_NO_BANNER"] = "1"
settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def encoder():
    """The real default embedder."""
    return Encoder(OnnxEmbedder())
