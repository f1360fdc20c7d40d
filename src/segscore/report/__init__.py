"""Tables, figures, HTML and methods text."""
