"""scikit-learn's side of the benchmark. Usage: sklearn_peer.py FOLDER SCALE RUNS WORKLOAD..."""

import json
import sys
import time
import warnings

import h5py
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier


def estimator(workload: str) -> BaseEstimator:
    return {
        "kmeans": KMeans(32, init="random", n_init=1, max_iter=10, tol=0, random_state=1),
        "logreg": LogisticRegression(max_iter=20, tol=0),
        "linreg": LinearRegression(),
        "pca": PCA(8),
        "gbt": HistGradientBoostingClassifier(max_iter=20, max_depth=5, max_leaf_nodes=None, early_stopping=False),
        "mlp": MLPClassifier((64,), batch_size=1024, max_iter=1),
    }[workload]


def main() -> None:
    folder, _scale, runs, *workloads = sys.argv[1:]
    warnings.simplefilter("ignore")  # no fit is meant to converge
    with h5py.File(f"{folder}/points.h5") as points:
        features, labels = points["features"][:], points["labels"][:]
    for workload in workloads:
        for _ in range(int(runs)):
            start = time.perf_counter()
            estimator(workload).fit(features, labels)
            seconds = time.perf_counter() - start
            print(json.dumps({"engine": "scikit-learn", "workload": workload, "seconds": seconds, "result": 0}))


if __name__ == "__main__":
    main()
