"""The teacher's opinion of stored samples."""

from collections.abc import Sequence

from huntaway.errors import Conflict
from huntaway.v1.common_pb2 import Probability
from huntaway.v1.trainer_pb2 import PredictSamplesRequest
from huntaway_annotator.backend import CALL_SECONDS, Backend


def predict(backend: Backend, task: str, sample_ids: Sequence[int]) -> dict[int, Sequence[Probability]]:
    """The likeliest classes, by sample id. Nothing for a sample that awaits its embedding, or a model."""
    try:
        with backend.trainer() as trainer:
            answer = trainer.PredictSamples(
                PredictSamplesRequest(task=task, sample_ids=sample_ids), timeout=CALL_SECONDS
            )
    except Conflict:
        return {}
    return {each.sample_id: each.probabilities for each in answer.predictions if each.probabilities}
