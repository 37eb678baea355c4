"""Write simulated skin conductance for docs/affect.md. It is noise with steps, and no evidence of accuracy.

`raw/` gets an Empatica E4's `EDA.csv` for each of six people, and an observer's label for every 20 s.
"""

from pathlib import Path

import numpy as np

RATE_HZ = 4
STARTED_AT = 1_714_548_600  # 2024-05-01T09:30:00+02:00, as Unix time.
LABELS = ["calm", "tense"]
rng = np.random.default_rng(0)

observations = ["session,t_s,label"]
for person in [f"P{number}" for number in range(1, 7)]:
    # Each person has the states in another order, so that the clock cannot tell them.
    state_by_minute = rng.permutation([0, 1] * 6)
    state = state_by_minute.repeat(60 * RATE_HZ)
    conductance = rng.uniform(1, 1.5) * (2 + state + rng.normal(0, 0.05, len(state)))
    Path("raw", person).mkdir(parents=True, exist_ok=True)
    np.savetxt(Path("raw", person, "EDA.csv"), [STARTED_AT, RATE_HZ, *conductance], fmt="%.4f")
    for window, label in enumerate(state_by_minute.repeat(3), start=1):
        observations.append(f"{person},{20 * window},{LABELS[label]}")
Path("raw", "observer.csv").write_text("\n".join(observations))
