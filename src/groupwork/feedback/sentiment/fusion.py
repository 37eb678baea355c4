"""The paper's method as an estimator, and two simpler ways to fuse the same features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError, choose
from groupwork.data.extras import require
from groupwork.feedback.posts import Post
from groupwork.feedback.sentiment.model import SENTIMENTS, SentimentModel, Sentiments, modality_masks
from groupwork.feedback.sentiment.picture_encoders import DETR, MAX_REGIONS, encode_regions, encode_scenes
from groupwork.feedback.text import split_hashtags
from groupwork.learning.cache import Vectors
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.folds import validation_split

torch = require("torch", "language")

from groupwork.feedback.sentiment.fusion_network import FusionNetwork, cross_entropy, joint_loss  # noqa: E402
from groupwork.learning.methods import trainer  # noqa: E402

PARTS = ("hashtags", "gate", "objects", "scene", "shared", "private")
MAX_HASHTAGS = 30


@dataclass(eq=False, kw_only=True)
class Fusion(SentimentModel):
    """A shared regression on low-rank tensor fusion, and private Dirichlet heads joined by Dempster's rule.

    The label comes from the private heads; with those switched off, from the regression.

    Attributes:
        detector: The object detector that finds a picture's key regions.
        regions: How many key regions are used.
        rank: The rank of the tensor fusion.
        width: The width of the hidden layers.
        beta: The weight of the private tasks' loss beside the shared task's.
        epochs: The most epochs; training stops earlier once the validation loss no longer falls.
        without: Which of `PARTS` to switch off.
    """

    method: ClassVar[str] = "fusion"
    join: ClassVar[str] = "paper"

    detector: str = DETR
    regions: int = 4
    rank: int = 4
    width: int = 64
    beta: float = 1.0
    epochs: int = 30
    without: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.without = tuple(choose(part, PARTS, "a part of the model") for part in self.without)
        if not 1 <= self.regions <= MAX_REGIONS:
            raise InputError(
                f"The number of key regions must be from 1 to {MAX_REGIONS}, not {self.regions}."
            )
        for both in ({"shared", "private"}, {"objects", "scene"}):
            if both <= set(self.without):
                raise InputError(f"The model needs {' or '.join(sorted(both))}. Switch off only one of them.")

    @property
    def reads_text(self) -> bool:
        return "body_mean" in self.scaling_

    @property
    def reads_pictures(self) -> bool:
        return "scene_mean" in self.scaling_ or "regions_mean" in self.scaling_

    @property
    def _regression_targets(self) -> Floats:
        """(labels, scale): what the shared task regresses on. Labels without an order get an axis each."""
        names = list(self.labels_)
        if set(names) <= set(SENTIMENTS):
            return np.array([[SENTIMENTS.index(name) - 1.0] for name in names])
        if all(name.lstrip("-").isdecimal() for name in names):
            values = np.array(names, float)[:, None]
            return (values - values.min()) / max(np.ptp(values), 1) * 2 - 1  # type: ignore[no-any-return]
        return np.eye(len(names))

    def _fit_posts(self, posts: list[Post], y: Ints, groups: Inputs) -> None:
        self.scaling_: Arrays = {}
        tags, *inputs = self._inputs(posts, fitting=True)
        train, validation = validation_split(groups, self.seed, 10)
        columns = [*inputs, y, self._regression_targets[y]]

        def loss(network: FusionNetwork, *batch: Any) -> Any:
            *features, truth, target = batch
            outputs = self._forward(network, tags, *features)
            if self.join == "paper":
                return joint_loss(outputs, truth, target, self.beta, self.without)
            # Each modality's own head is trained too, so that disagreement means something.
            has_text, has_picture = features[-1].T
            text_loss = cross_entropy(outputs.text, truth) * has_text
            picture_loss = cross_entropy(outputs.picture, truth) * has_picture
            return (cross_entropy(outputs.probabilities, truth) + (text_loss + picture_loss) * 0.3).mean()

        self.network_ = trainer.fit_network(
            self._build,
            loss,
            trainer.minibatches(*(column[train] for column in columns), size=min(64, len(train) // 8 + 1)),
            trainer.Schedule(self.epochs, "adamw", 2e-3, weight_decay=0.1, stop_after=4),
            self.seed,
            trainer.in_order(*(column[validation] for column in columns)),
        ).network

    def _predict_posts(self, posts: list[Post]) -> Sentiments:
        tags, *inputs = self._inputs(posts)
        flat = trainer.outputs(
            lambda *batch: torch.cat(self._forward(self.network_, tags, *batch), 1), *inputs
        )
        joint, text, picture, score = np.split(flat, len(self.labels_) * np.arange(1, 4), axis=1)
        nan_if_absent = np.where(inputs[-1], 1, np.nan)
        if self.join == "paper" and "private" in self.without:
            joint = softmax(-2 * np.square(score[:, None] - self._regression_targets).sum(-1), axis=1)
            nan_if_absent[:] = np.nan
        joint = joint / joint.sum(axis=1, keepdims=True)
        return Sentiments(
            joint.argmax(axis=1), joint, text * nan_if_absent[:, :1], picture * nan_if_absent[:, 1:]
        )

    @staticmethod
    def _forward(network: FusionNetwork, tags: Vectors, body: Any, tag_rows: Any, *rest: Any) -> Any:
        """Run the network on a batch, after looking up its hashtags' encodings."""
        most = max(1, int((tag_rows > 0).any(0).sum()))
        return network(body, torch.from_numpy(tags[tag_rows[:, :most].cpu().numpy()]).to(body.device), *rest)

    def _inputs(self, posts: list[Post], fitting: bool = False) -> list[Any]:
        """The network's inputs, standardised, and zero where a post lacks a part.

        The first is a table of hashtag encodings, whose row 0 is padding. The rest have a row for each post:
        its body, its hashtags' rows in that table, its scene, its regions, and which modalities it has.
        With `fitting`, the scaling is learned from these posts.
        """
        has_text, has_picture = modality_masks(posts)
        split = [split_hashtags(post.text) for post in posts]
        names: dict[str, int] = {}
        tag_rows = np.zeros((len(posts), MAX_HASHTAGS), np.int64)
        for i, (_, own) in enumerate(split if "hashtags" not in self.without else ()):
            for j, tag in enumerate(own[:MAX_HASHTAGS]):
                tag_rows[i, j] = names.setdefault(tag, len(names) + 1)
        paths = [post.image for post in posts if post.image]
        encodings: dict[str, Vectors] = {}
        if has_text.any():
            encodings["body"] = self._encode_texts([split[i][0] for i in np.flatnonzero(has_text)])
        if names:
            encodings["tags"] = self._encode_texts(list(names))
        if paths and "scene" not in self.without:
            encodings["scene"] = encode_scenes(paths, self._checked_encoder(self.picture_encoder))
        if paths and "objects" not in self.without:
            encodings["regions"] = encode_regions(paths, self._checked_encoder(self.detector))[
                :, : self.regions
            ]
        for name, vectors in encodings.items() if fitting else ():
            flat = vectors.reshape(-1, vectors.shape[-1])
            self.scaling_[f"{name}_mean"] = flat.mean(axis=0)
            # Encodings of length about 4 keep the first layers out of saturation.
            self.scaling_[f"{name}_scale"] = np.array(
                [max(np.linalg.norm(flat.std(axis=0)) / 4, 1e-3)], np.float32
            )

        def standardised(name: str, rows: Any, *shape: int) -> Vectors:
            whole = np.zeros((len(rows), *shape), np.float32)
            if name in encodings and f"{name}_mean" in self.scaling_:
                whole[rows] = (encodings[name] - self.scaling_[f"{name}_mean"]) / self.scaling_[
                    f"{name}_scale"
                ]
            return whole

        text, scene, region = self._widths
        return [
            standardised("tags", np.arange(len(names) + 1) > 0, text),
            standardised("body", has_text, text),
            tag_rows,
            standardised("scene", has_picture, scene),
            standardised("regions", has_picture, self.regions, region),
            np.column_stack([has_text, has_picture]).astype(np.float32),
        ]

    @property
    def _widths(self) -> list[int]:
        """The widths of the text, scene and region encodings; 1 for a part that the model lacks."""
        return [len(self.scaling_.get(f"{name}_mean", [0])) for name in ("body", "scene", "regions")]

    def _build(self) -> FusionNetwork:
        labels, scale = self._regression_targets.shape
        return FusionNetwork(self._widths, labels, scale, self.width, self.rank, self.join, self.without)

    def _weights(self) -> Arrays:
        return trainer.weights_of(self.network_) | self.scaling_

    def _load_weights(self, arrays: Arrays) -> None:
        self.scaling_ = {name: array for name, array in arrays.items() if name.endswith(("_mean", "_scale"))}
        self.network_ = trainer.load_weights(self._build(), arrays)


@dataclass(eq=False, kw_only=True)
class Concatenation(Fusion):
    """Early fusion: an MLP on the text and picture features side by side."""

    method: ClassVar[str] = "concatenate"
    join: ClassVar[str] = "concatenate"


@dataclass(eq=False, kw_only=True)
class Average(Fusion):
    """Late fusion: the mean of a text classifier's and a picture classifier's probabilities."""

    method: ClassVar[str] = "average"
    join: ClassVar[str] = "average"
