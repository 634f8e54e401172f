"""python cv_path.py PEER FAMILY FEATURES SAMPLES L1_RATIO CORES, with files as for cv_glmnet.R.

Prints the seconds that adelie or scikit-survival takes for the path on all samples and in each
fold, one process to a core. In their favour, the folds are not scored, and each has its own grid.
"""

import importlib
import multiprocessing
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

peer, family, features_file, samples_file, l1_ratio, cores = sys.argv[1:]
library = importlib.import_module("adelie" if peer == "adelie" else "sksurv.linear_model")
folds, *outcome = np.loadtxt(samples_file).T
features = np.fromfile(features_file, np.float32).reshape(len(folds), -1)


def fit(fold):
    rows = folds != fold
    values, y = np.asfortranarray(features[rows], float), [column[rows] for column in outcome]
    values -= values.mean(axis=0)
    values /= values.std(axis=0) + 1e-12
    if peer == "scikit-survival":
        model = library.CoxnetSurvivalAnalysis(l1_ratio=float(l1_ratio), alpha_min_ratio=0.01)
        return len(model.fit(values, np.rec.fromarrays([y[1] == 1, y[0]])).alphas_)
    if family == "cox":
        glm = library.glm.cox(np.zeros(len(values)), *y, tie_method="breslow")
    else:
        glm = library.glm.gaussian((y[0] - y[0].mean()) / y[0].std())
    # By default it stops at 90% of the deviance, and glmnet at 99.9% or, for Cox, 99%.
    state = library.grpnet(
        values,
        glm,
        alpha=float(l1_ratio),
        intercept=family != "cox",
        adev_tol=0.99 if family == "cox" else 0.999,
        progress_bar=False,
    )
    return len(state.lmdas)


start = time.perf_counter()
with threadpool_limits(1), multiprocessing.get_context("fork").Pool(int(cores)) as pool:
    lengths = pool.map(fit, [-1, *np.unique(folds)], chunksize=1)
print("steps", *lengths)
print("result", time.perf_counter() - start)
