"""How a post feels: the default model, the paper's model, and the labelling of a table with either."""
