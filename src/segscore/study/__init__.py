"""The protocol, pairing, running cases, and storing and loading their rows."""
