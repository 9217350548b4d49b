"""How much of a label can be read linearly from features."""

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tcfdnet.errors import TcfdnetError

FOLDS = 4


def linear_probe(features: np.ndarray, labels: np.ndarray, walks: np.ndarray) -> float:
    """Cross-validated accuracy in percent. The rows of one walk stay on one side of each fold."""
    if len(set(labels)) < 2 or len(set(walks)) < 2 * FOLDS:
        raise TcfdnetError(f"A linear probe needs at least two people and {2 * FOLDS} walks.")
    classifier = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(0, 4, 5)))
    scores = cross_val_score(classifier, features, labels, groups=walks, cv=StratifiedGroupKFold(FOLDS))
    return round(100 * float(scores.mean()), 1)


def variance_share(features: np.ndarray, labels: np.ndarray) -> float:
    """The percentage of the features' variance that lies between the labels' means. Any gap may satisfy a probe."""
    within = sum(np.sum(labels == label) * features[labels == label].var(axis=0).sum() for label in np.unique(labels))
    return round(100 * float(1 - within / len(labels) / features.var(axis=0).sum()), 2)
