"""Write simulated phone recordings for docs/detectors.md. They are sine waves, and no evidence of accuracy.

`cued/` gets half a minute of each movement from four students, and `Eve.csv` a lesson of a fifth.
"""

from pathlib import Path

import numpy as np

RATE_HZ = 50
GRAVITY = np.array([0.0, 9.81, 0.0])
# Each movement's rhythm in hertz, and its swing on the three axes in m/s².
MOVEMENTS = {"nodding": (1.5, [0, 1, 2]), "clapping": (4.0, [3, 3, 0]), "other": (0.3, [0.3, 0.1, 0.3])}
rng = np.random.default_rng(0)


def acceleration(movement, seconds):
    hertz, swing = MOVEMENTS[movement]
    t_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    wave = np.sin(2 * np.pi * hertz * rng.uniform(0.95, 1.05) * t_s)
    return GRAVITY + np.outer(wave, swing) + rng.normal(0, 0.1, (len(t_s), 3))


def record(path, spans):
    readings = np.concatenate([acceleration(movement, seconds) for movement, seconds in spans])
    rows = np.column_stack([np.arange(len(readings)) / RATE_HZ, readings])
    np.savetxt(path, rows, fmt="%.3f", delimiter=",", header="t_s,x,y,z", comments="")


Path("cued").mkdir(exist_ok=True)
for student in ["ana", "ben", "cy", "dee"]:
    for movement in MOVEMENTS:
        record(f"cued/{student}_{movement}.csv", [(movement, 30)])
record(
    "Eve.csv",
    [("other", 40), ("nodding", 15), ("other", 50), ("clapping", 10), ("other", 20), ("nodding", 25)],
)
