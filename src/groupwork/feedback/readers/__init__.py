"""Readers of survey exports, and of the pictures that they name.

To add a survey format, write a module that turns a sheet into a `columns.Survey`, and list its `LAYOUT` in
`survey.LAYOUTS`. Choosing the columns of comments, and everything after that, is shared.
"""
