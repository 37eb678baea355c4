"""Before a lesson: reading a class list, planning the groups, and editing a rubric."""
