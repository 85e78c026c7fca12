#!/usr/bin/env python3
"""Makes the example inputs, beside this script or in the folder that is given. Needs NumPy and h5py."""

import sys
from pathlib import Path

import h5py
import numpy as np


def write_survey(folder: Path) -> None:
    """Kriging: a smooth field measured at 120 scattered places, to be estimated at 5 others."""
    generator = np.random.default_rng(1)
    places, targets = generator.random((120, 2)), generator.random((5, 2))

    def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        distance = np.sqrt(3) * np.linalg.norm(a[:, None] - b[None, :], axis=2) / 0.3
        return (1 + distance) * np.exp(-distance)  # Matern 3/2

    def field(at: np.ndarray) -> np.ndarray:
        return np.sin(5 * at[:, 0]) * np.cos(3 * at[:, 1])

    with h5py.File(folder / "survey.h5", "w") as file:
        file.create_dataset("K", data=covariance(places, places), compression="gzip", shuffle=True)
        file["y"] = field(places) + 0.01 * generator.standard_normal(len(places))
        file["k_targets"] = covariance(places, targets)
        file["truth"] = field(targets)


def write_wells(folder: Path) -> None:
    """Kriging from points: a made-up water level at 120 wells on a map, in metres, and 5 sites that want one."""
    generator = np.random.default_rng(3)
    corner = np.array([512000, 5403000])
    wells, sites = (corner + (1000 * generator.random((count, 2))).round(1) for count in (120, 5))

    def level(at: np.ndarray) -> np.ndarray:
        east, north = (at - corner).T
        return np.sin(east / 200) * np.cos(north / 330)

    for name, places, levels in (("wells", wells, level(wells) + 0.01 * generator.standard_normal(len(wells))),
                                 ("sites", sites, level(sites))):
        lines = [f"name,east,north,{'level' if name == 'wells' else 'truth'}"]
        lines += [f"{name[0].upper()}{number},{east:.1f},{north:.1f},{metres:.3f}"
                  for number, ((east, north), metres) in enumerate(zip(places, levels), 1)]
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")


def write_herd(folder: Path) -> None:
    """Genomic prediction: 60 made-up animals of three breeds with 200 markers, and their yields about the mean.

    `noise` is a yield's error variance over that of one marker's effect; it falls with the number of records."""
    generator = np.random.default_rng(4)
    animals, count, effect, error = 60, 200, 0.1, 0.8
    frequencies = generator.uniform(0.1, 0.9, (3, count))[np.arange(animals) % 3]
    markers = (generator.random((2, animals, count)) < frequencies).sum(axis=0)
    truth = (markers - markers.mean(axis=0)) @ (effect * generator.standard_normal(count))
    variances = error**2 / (1 + (4 * generator.random(animals)).astype(int))
    yields = truth + np.sqrt(variances) * generator.standard_normal(animals)
    lines = [",".join(["animal", *(f"snp{number + 1}" for number in range(count))])]
    lines += [",".join([f"cow{number}", *map(str, row)]) for number, row in enumerate(markers, 1)]
    (folder / "markers.csv").write_text("\n".join(lines) + "\n")
    lines = ["animal,yield,noise,truth"]
    lines += [f"cow{number},{observed:.3f},{variance / effect**2:.2f},{value:.3f}"
              for number, (observed, variance, value) in enumerate(zip(yields - yields.mean(), variances, truth), 1)]
    (folder / "yields.csv").write_text("\n".join(lines) + "\n")


def write_circuit(folder: Path) -> None:
    """A complex system: the admittance matrix of a 6-node RLC ladder at 1 kHz, and three ways to feed it."""
    nodes, omega = 6, 2 * np.pi * 1000
    series, shunt = 1 / (2 + 1j * omega * 1e-3), 1 / 50 + 1j * omega * 4.7e-6
    admittance = shunt * np.eye(nodes)
    for node in range(nodes - 1):
        admittance[node:node + 2, node:node + 2] += series * np.array([[1, -1], [-1, 1]])
    currents = np.zeros((nodes, 3), complex)
    currents[0, 0] = currents[-1, 1] = currents[0, 2] = 1
    currents[-1, 2] = 1j
    with h5py.File(folder / "circuit.h5", "w") as file:
        file["Y"] = admittance
        file["currents"] = currents


def write_reactions(folder: Path) -> None:
    """A rank-deficient matrix: five reactions of steam reforming, of which only three are independent."""
    rows = {
        "CH4": (-1, 0, -1, -1, 0),
        "H2O": (-1, -1, -2, 0, 0),
        "CO": (1, -1, 0, 0, -2),
        "CO2": (0, 1, 1, 0, 1),
        "H2": (3, 1, 4, 2, 0),
        "C": (0, 0, 0, 1, 1),
    }
    lines = ["species,reforming,shift,overall,cracking,boudouard"]
    lines += [",".join([name, *map(str, row)]) for name, row in rows.items()]
    (folder / "reactions.csv").write_text("\n".join(lines) + "\n")


def write_beam(folder: Path) -> None:
    """Matrix Market: the bending stiffness of a clamped beam on 8 points, as its lower triangle."""
    order = 8
    entries = [(row + below, row, value) for row in range(1, order + 1)
               for below, value in enumerate((7 if row in (1, order) else 6, -4, 1)) if row + below <= order]
    lines = ["%%MatrixMarket matrix coordinate real symmetric", f"{order} {order} {len(entries)}"]
    lines += [" ".join(map(str, entry)) for entry in entries]
    (folder / "beam.mtx").write_text("\n".join(lines) + "\n")


def write_cantilever(folder: Path) -> None:
    """Vibration: the stiffness and the mass of a steel bar, 2 m long and 20 mm square, that is clamped at one end.

    Each of its 20 free nodes has a deflection and a slope, in SI units."""
    elements, h, rigidity, mass_per_metre = 20, 0.1, 210e9 * 0.02**4 / 12, 7850 * 0.02**2
    units = np.outer([1, h, 1, h], [1, h, 1, h])
    stiffness = rigidity / h**3 * units * [[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]
    mass = mass_per_metre * h / 420 * units * [[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]
    for name, element in (("stiffness", stiffness), ("mass", mass)):
        whole = np.zeros((2 * elements + 2,) * 2)
        for first in range(0, 2 * elements, 2):
            whole[first:first + 4, first:first + 4] += element
        free = np.tril(whole[2:, 2:])
        entries = [f"{row + 1} {column + 1} {free[row, column]:.14g}" for row, column in zip(*free.nonzero())]
        lines = ["%%MatrixMarket matrix coordinate real symmetric", f"{len(free)} {len(free)} {len(entries)}", *entries]
        (folder / f"{name}.mtx").write_text("\n".join(lines) + "\n")


def write_tide(folder: Path) -> None:
    """A signal: 30 days of a made-up hourly sea level, from the lunar, solar and daily tides and some noise."""
    hours = np.arange(720)
    tides = ((1.2, 12.4206, 0.4), (0.45, 12.0, 1.9), (0.25, 23.9345, 4.0))  # metres, hours, phase
    level = 3 + sum(height * np.cos(2 * np.pi * hours / period + phase) for height, period, phase in tides)
    level += 0.1 * np.random.default_rng(2).standard_normal(len(hours))
    lines = ["hour,level", *(f"{hour},{metres:.3f}" for hour, metres in zip(hours, level))]
    (folder / "tide.csv").write_text("\n".join(lines) + "\n")


def write_weather(folder: Path) -> None:
    """A Markov chain: the chances of tomorrow's weather, with a row for each of today's."""
    lines = ["today,sun,cloud,rain", "sun,0.7,0.2,0.1", "cloud,0.3,0.4,0.3", "rain,0.2,0.4,0.4"]
    (folder / "weather.csv").write_text("\n".join(lines) + "\n")


def write_economy(folder: Path) -> None:
    """A made-up input-output table of four sectors, and their final demand in another order."""
    purchases = {"111CA": (0.17, 0.0, 0.0, 0.3), "211": (0.01, 0.08, 0.12, 0.0), "22": (0.02, 0.01, 0.05, 0.02),
                 "311FT": (0.09, 0.0, 0.0, 0.18)}
    lines = [",".join(["", *purchases]), *(",".join([code, *map(str, row)]) for code, row in purchases.items())]
    (folder / "economy.csv").write_text("\n".join(lines) + "\n")
    lines = ["sector,households,exports", "311FT,610,80", "22,270,5", "111CA,85,55", "211,0,120"]
    (folder / "demand.csv").write_text("\n".join(lines) + "\n")


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for write in (write_survey, write_wells, write_herd, write_circuit, write_reactions, write_beam, write_cantilever,
                  write_tide, write_weather, write_economy):
        write(folder)


if __name__ == "__main__":
    main()
