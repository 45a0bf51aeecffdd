"""The columns of the tables that the kernels share."""

# A taught outline point: a caliper's rows, the weighted colour outside, the colours' distance,
# and the pixels that `accept` has allowed inwards and outwards.
OUTSIDE, CONTRAST, SLACK, RIM_COLUMNS = 7, 8, 9, 11
# A shape: its thickness and length, how many turns to try, how far its outline may bend in pixels,
# and the colour around it.
THICKNESS, LENGTH, TURNS, BEND, AROUND, SHAPE_COLUMNS = 0, 1, 2, 3, 4, 7
# An object: its pose, the share of calipers that agree with it, the share of it that is there, its
# colours as gain · taught + offset, its error of hue, its own colour and that around it.
ROW, COLUMN, ANGLE, SCALE, AGREEMENT, PRESENT, GAIN, OFFSET, HUE = range(9)
COLOUR, SURROUND, STATE_COLUMNS = 9, 12, 15
# A found outline point: where it is, and its distance outwards from the taught one: whole, beyond
# the slack, and beyond the bend of its neighbourhood too.
DISTANCE, BROAD, LOCAL, FOUND_COLUMNS = 2, 3, 4, 5

MISSING_BELOW = 0.35  # of an object
PROBES = 128
