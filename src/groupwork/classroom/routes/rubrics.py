"""The teacher's rubrics: adding, editing, downloading and removing them."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Request, UploadFile
from pydantic import ValidationError
from starlette.responses import Response

from groupwork.classroom.preparation.plan import replace_planned_rubric
from groupwork.classroom.preparation.rubric_edits import (
    CodeRow,
    RatingRow,
    code_rows,
    edited_rubric,
    kept,
    rating_rows,
)
from groupwork.classroom.preparation.sample_groups import rate_samples
from groupwork.classroom.routes.dependencies import TheForm, TheRoom
from groupwork.classroom.routes.pages import download, go_to, page
from groupwork.classroom.routes.uploads import saved
from groupwork.classroom.store.database import NotFoundError
from groupwork.classroom.store.roster import clean_name
from groupwork.classroom.store.rubrics import all_rubrics, remove_rubric, store_rubric
from groupwork.data.errors import InputError, choose
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.formats.study.rubric_file import read_rubric, rubric_text

router = APIRouter(prefix="/rubrics")


def _rubric(room: TheRoom, rubric_id: str) -> Rubric:
    if rubric := all_rubrics(room.db).get(rubric_id):
        return rubric
    raise NotFoundError("rubric")


TheRubric = Annotated[Rubric, Depends(_rubric)]


@dataclass(frozen=True)
class Edit:
    """What the editor's form comes to: the new rubric, the layer that was edited, and its rows."""

    rubric: Rubric
    layer: str
    codes: list[CodeRow]


def _edit(base: TheRubric, form: TheForm) -> Edit:
    """Read the editor's form, whose rows' fields are named like `code.3.weight`."""
    rows: dict[str, dict[str, dict[str, str]]] = {"code": defaultdict(dict), "rating": defaultdict(dict)}
    for name, value in form.items():
        kind, *place = name.split(".")
        if kind in rows and len(place) == 2:
            rows[kind][place[0]][place[1]] = value
    try:
        codes = kept([CodeRow.model_validate(row) for row in rows["code"].values()], "role")
        ratings = kept([RatingRow.model_validate(row) for row in rows["rating"].values()], "rating")
    except ValidationError as error:
        raise InputError(f'"{error.errors()[0]["input"]}" is not a number. Type one such as 0.5.') from None
    layer = choose(form.get("layer", ""), base.layers, "a layer")
    name = clean_name(form.get("name", ""), "rubric's name")
    return Edit(edited_rubric(base, layer, name, codes, ratings), layer, codes)


TheEdit = Annotated[Edit, Depends(_edit)]


@router.post("")
def add_rubric(room: TheRoom, file: UploadFile) -> Response:
    with saved(room.scratch, [file]) as [path]:
        store_rubric(room.db, read_rubric(path))
    return go_to("/files")


@router.get("/{rubric_id}")
def editor(request: Request, rubric_id: str, rubric: TheRubric, layer: str = "") -> Response:
    layer = choose(layer, rubric.layers, "a layer") if layer else next(iter(rubric.layers))
    codes = code_rows(rubric, layer)
    return page(
        request,
        "rubric.html",
        rubric_id=rubric_id,
        rubric=rubric,
        built_in=rubric == builtin_rubric(),
        layer=layer,
        codes=codes,
        ratings=rating_rows(rubric, layer),
        blank_code=CodeRow(suggest=True),
        blank_rating=RatingRow(),
        samples=rate_samples(rubric, layer, codes, rubric.layers[layer]),
    )


@router.post("/{rubric_id}/samples")
def samples(request: Request, base: TheRubric, edit: TheEdit) -> Response:
    request.state.quiet = True
    rated = rate_samples(edit.rubric, edit.layer, edit.codes, base.layers[edit.layer])
    return page(request, "rubric_samples.html", samples=rated)


@router.post("/{rubric_id}")
def save(room: TheRoom, rubric_id: str, base: TheRubric, edit: TheEdit) -> Response:
    """Store the edit as a rubric of its own. The earlier version stays if an activity has used it."""
    if edit.rubric.name == builtin_rubric().name:
        raise InputError("The built-in rubric has that name. Give your copy another.")
    new_id = store_rubric(room.db, edit.rubric)
    if new_id != rubric_id and base != builtin_rubric():
        replace_planned_rubric(room.db, rubric_id, new_id)
        remove_rubric(room.db, rubric_id)
    return go_to(f"/files?edited={new_id}")


@router.get("/{rubric_id}/rubric.toml")
def rubric_file(rubric: TheRubric) -> Response:
    return download(rubric_text(rubric), "rubric.toml")


@router.post("/{rubric_id}/delete")
def remove(room: TheRoom, rubric_id: str) -> Response:
    remove_rubric(room.db, rubric_id)
    return go_to("/files")
