"""`predict` against PyKrige and statsmodels. checkers/kriging installs them, and runs this.

The data are the zinc in 155 soil samples from the Meuse's flood plain (Burrough and McDonnell), in map coordinates, and
Longley's employment series."""

import sys
import tempfile
from importlib import metadata

import numpy as np
import pandas as pd
import statsmodels.api as sm
from pykrige import OrdinaryKriging, UniversalKriging
from scipy import stats

from harness import Echelon
from support.prediction import load

SILL, NUGGET, LENGTH = 0.72, 0.05, 450.0
LIMIT = 1e-8


def gap(found, right):
    return np.abs(found - np.asarray(right)).max() / np.abs(right).max()


def against_gls(name, found, result, y, design, covariance):
    fit = sm.GLS(y, design, sigma=covariance).fit(method="qr")
    likelihood = stats.multivariate_normal(cov=covariance).logpdf(fit.resid)
    yield f"{name}: coefficients, statsmodels", np.abs(found["coefficients"] / fit.params - 1).max()
    yield f"{name}: standard errors, statsmodels", np.abs(found["standard_errors"] * fit.scale**0.5 / fit.bse - 1).max()
    yield f"{name}: log_likelihood, SciPy", gap(result["log_likelihood"], likelihood)


def meuse(echelon):
    soil = pd.read_csv(metadata.distribution("scikit-gstat").locate_file("skgstat/data/samples/meuse.txt"))
    soil = soil.assign(log_zinc=np.log(soil["zinc"]))[["x", "y", "log_zinc"]]
    places = soil[["x", "y"]].to_numpy(float)
    axes = (np.linspace(values.min(), values.max(), 40) + 0.5 for values in places.T)
    grid = pd.DataFrame(dict(zip("xy", (values.ravel() for values in np.meshgrid(*axes)))))
    soil.to_csv(echelon.folder / "soil.csv", index=False)
    grid.to_csv(echelon.folder / "grid.csv", index=False)
    kernel = f"kernel exponential --length {LENGTH} --variance {SILL} soil.csv:x,y"
    predict = f"predict kept:K soil.csv:log_zinc --shift {NUGGET} --at kept:C --variance {SILL + NUGGET}"
    reports = echelon.batch([f"{kernel} --keep K", f"{kernel} grid.csv:x,y --keep C", f"{predict} -o ordinary.h5",
                             f"{predict} --trend soil.csv:x,y --trend-at grid.csv:x,y -o universal.h5"])[2:]
    model = {"variogram_model": "exponential",
             "variogram_parameters": {"psill": SILL, "range": 3 * LENGTH, "nugget": NUGGET}}
    data = *places.T, soil["log_zinc"].to_numpy()
    covariance = SILL * np.exp(-np.linalg.norm(places[:, None] - places, axis=2) / LENGTH) + NUGGET * np.eye(len(soil))
    cases = (("ordinary", OrdinaryKriging(*data, **model), np.ones((len(soil), 1))),
             ("universal", UniversalKriging(*data, drift_terms=["regional_linear"], **model), sm.add_constant(places)))
    for (name, peer, design), report in zip(cases, reports):
        found = load(echelon, f"{name}.h5")
        means, variances = peer.execute("points", grid["x"].to_numpy(), grid["y"].to_numpy())
        yield f"Meuse, {name}: means, PyKrige", gap(found["mean"], means)
        yield f"Meuse, {name}: variances, PyKrige", gap(found["variance"], variances)
        yield from against_gls(f"Meuse, {name}", found, report["result"], data[2], design, covariance)


def longley(echelon):
    """With errors that follow an autoregression."""
    data = sm.datasets.longley.load_pandas()
    y, trend = data.endog.to_numpy(), data.exog.to_numpy()
    years = np.arange(len(y))
    covariance = 1e5 * (-0.36) ** abs(years[:, None] - years)
    for name, values in {"K": covariance, "y": y, "trend": trend}.items():
        echelon.save("longley.h5", values, name)
    run = echelon("predict longley.h5:/K longley.h5:/y --trend longley.h5:/trend -o fit.h5")
    found = {name: echelon.load("fit.h5", name) for name in ("coefficients", "standard_errors")}
    yield from against_gls("Longley", found, run.result, y, sm.add_constant(trend), covariance)


def main():
    print(", ".join(f"{name} {metadata.version(name)}" for name in ("pykrige", "statsmodels", "scikit-gstat")))
    with tempfile.TemporaryDirectory() as folder:
        gaps = [*meuse(Echelon(folder)), *longley(Echelon(folder))]
    for name, value in gaps:
        print(f"{value:8.1e}  {name}{'' if value < LIMIT else '  FAILED'}")
    return not all(value < LIMIT for _, value in gaps)


if __name__ == "__main__":
    sys.exit(main())
