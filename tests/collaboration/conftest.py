import numpy as np
import polars as pl
import pytest

from groupwork import build_study
from groupwork.data.rubric import parse_rubric

CHAT = {
    "quality": ["low", "middle", "high"],
    "layers": {"move": {"kind": "event", "codes": {"ask": {}, "answer": {}, "other": {}}}},
}


@pytest.fixture(scope="session")
def chat_study():
    """Makes a study of three-student chats, in which an "ask" is mostly followed by an "answer".

    `condition(group, task)` gives each task's condition, and a "new" one has `effect` more asks. Groups and
    classes differ in how much they ask. The ratings are random.
    """

    def build(condition, groups=12, tasks=2, classes=None, effect=0.0, seed=0):
        random, events, ratings = np.random.default_rng(seed), [], []
        class_level = random.normal(0, 0.05, classes or 1)
        for group in range(groups):
            level = 0.3 + class_level[group % len(class_level)] + random.normal(0, 0.05)
            for task in range(tasks):
                key, value, code = (f"g{group}", f"t{task}"), condition(group, task), "other"
                ratings.append(
                    (*key, random.choice(CHAT["quality"]), value, classes and f"c{group % classes}")
                )
                for turn, draw in enumerate(random.random(40)):
                    asks = draw < level + effect * (value == "new")
                    code = "answer" if code == "ask" and draw < 0.8 else "ask" if asks else "other"
                    student = "ABC"[random.integers(3)]
                    events.append((*key, student, "move", code, turn * 5.0, turn * 5.0 + 3, "some words"))
        columns = ["group", "task", "student", "layer", "code", "start_s", "end_s", "text"]
        table = pl.DataFrame(ratings, ["group", "task", "quality", "condition", "class"], orient="row")
        return build_study(
            pl.DataFrame(events, columns, orient="row"),
            table if classes else table.drop("class"),
            rubric=parse_rubric(CHAT, "chat"),
        )

    return build
