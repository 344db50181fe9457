"""Tables, node and edge types, settings and errors. Internal."""

VERSION = "0.3.0"
