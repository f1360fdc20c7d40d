"""Charts, each described once as data and drawn by the page or by matplotlib."""
