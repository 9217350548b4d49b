"""The benchmarks' protocols and metrics, on arrays. Nothing here needs PyTorch.

evaluation = score(Embeddings(vectors, subjects, conditions, views), lidar, "walks")
evaluation.results["camera_to_lidar"]["Overall"]["rank1"]
"""

from tcfdnet.evaluation.embeddings import Embeddings
from tcfdnet.evaluation.protocols import OVERALL
from tcfdnet.evaluation.scores import CROSS_MODAL, DIRECTIONS, DirectionScores, Evaluation, score

__all__ = ["CROSS_MODAL", "DIRECTIONS", "OVERALL", "DirectionScores", "Embeddings", "Evaluation", "score"]
