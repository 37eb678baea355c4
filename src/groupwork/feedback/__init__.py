"""Students' comments and their pictures: how they feel, what about, and what they ask for.

`readers/` turns a survey export into posts. `sentiment/` labels each post, and `tagging/` finds its themes,
requests and concerns. `result.py` joins these in one table, which `report/` turns into a page.
"""
