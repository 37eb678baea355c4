"""From a transcript to roles by the minute, moments worth hearing and one thing to say.

In order: `utterances` judges each utterance, with `off_topic` and `hostility`; `moments` and `roles` read
those judgements; `discussion` gathers them for one task; `advice` words them; `result` and `report`
show them.
"""
