import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork.data.left_out import Involvement, left_out_reasons


@pytest.mark.parametrize(
    ("parts", "reasons"),
    [
        ([1, 1, 1, 0.5], [None] * 4),
        ([1, 1, 1, 0.2], [None, None, None, "quiet"]),
        ([1, 0], [None, "silent"]),
        ([1, 0, 0, 0], [None] * 4),  # That would be most of the group.
        ([0.3, 0.4, 0.3, 0], [None] * 4),  # The others hardly work together either.
        ([0], [None]),
        ([], []),
    ],
)
def test_who_is_named(parts, reasons):
    assert left_out_reasons([Involvement(part) for part in parts], least_part=0.5) == reasons


@given(st.lists(st.builds(Involvement, st.floats(0, 1), st.booleans()), max_size=8))
def test_at_most_half_are_named_and_none_on_thin_evidence(group):
    named = [student for student, why in zip(group, left_out_reasons(group), strict=True) if why]
    assert 2 * len(named) <= len(group)
    assert all(student.well_observed and student.part < max(s.part for s in group) for student in named)
