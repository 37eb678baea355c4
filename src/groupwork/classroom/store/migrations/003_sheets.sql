-- A box of a paper sheet is stored as a tap that has a length of its own.
ALTER TABLE taps ADD lasts_s REAL;
