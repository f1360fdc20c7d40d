"""What each colour means, in the page and in every figure.

The first hues are Okabe and Ito's and Paul Tol's, which readers with any colour blindness can tell apart. Blue
is always the reference and what a prediction lacks; orange is always the prediction and its excess.
"""

REFERENCE = "#56B4E9"
PREDICTION = "#E69F00"
SHARED = "#BDBDBD"
# Signed distance, at even steps from far inside the reference to far outside it.
DISTANCE_RAMP = ("#1857D6", REFERENCE, "#F0F0F0", PREDICTION, "#C94400")
INK, FAINT, FAILURE = "#1F2933", "#7B8794", "#B3261E"
BACKDROP = "#12161B"

# No method is blue or orange, and each has a symbol too, for print in grey.
# Twelve colours and five symbols make sixty pairs before one comes again.
_METHODS = (
    *("#332288", "#44AA99", "#AA4499", "#999933", "#CC6677", "#117733", "#882255", "#555555"),
    *("#A98BF0", "#8C510A", "#6FCF4F", "#F5A3D7"),
)
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down")


def method_colour(position: int) -> str:
    return _METHODS[position % len(_METHODS)]


def method_symbol(position: int) -> str:
    return _SYMBOLS[position % len(_SYMBOLS)]
