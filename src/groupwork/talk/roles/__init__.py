"""Learning people's roles, or any other state layer, from talk: one code for each student and time step."""
